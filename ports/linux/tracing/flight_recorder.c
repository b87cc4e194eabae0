#include "ports/linux/tracing/flight_recorder.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "decode/base/clock.h"
#include "decode/demux/deformatter.h"

enum { KEPT_FINDINGS = 1024, KEPT_MOVES = 16 };

/*
 * In multiples of the room between bursts: that of a burst, one ring's clip, and all clips. A crash
 * or a request, which cannot come again, gets its clips even when late calls have taken all that.
 */
enum { BURST_ROOM = 4, CLIP_ROOM = 2, ROOM_FOR_CLIPS = 20, ROOM_FOR_LAST_CLIPS = 28 };

struct clip {
	struct clip *next;
	int32_t cpu;
	uint32_t position, size;
	uint8_t bytes[];
};

struct recorded_ring {
	__u64 released; /* by the reader, which takes this for the ring's tail */
	__u64 *tail;    /* the kernel's */
	uint64_t counted_until, burst_from, clipped_until;
	uint64_t head; /* as last seen */
	struct {
		uint64_t from, ns; /* where the head was, and when it was seen to have moved on */
	} moves[KEPT_MOVES];
	unsigned move_count;
	/* Trace that is yet to be counted, and that the ring may go over. The reader frees it. */
	struct clip *_Atomic rescued;
	uint64_t rescued_until;
};

struct flight_recorder {
	struct hardware *hardware;
	const struct trace_mode *mode;
	enum recorder_state state;
	atomic_size_t clipped_bytes;

	bool has_gap;
	uint64_t count;
	struct trace_finding kept[KEPT_FINDINGS];

	struct recorded_ring rings[]; /* by CPU */
};

struct flight_recorder *flight_recorder_new(struct hardware *hardware,
					    const struct trace_mode *mode)
{
	size_t cpus = (size_t)hardware->plan->topology->cpu_count;
	struct flight_recorder *recorder =
		calloc(1, sizeof(*recorder) + cpus * sizeof(struct recorded_ring));

	if (recorder) {
		recorder->hardware = hardware;
		recorder->mode = mode;
	}
	return recorder;
}

void flight_recorder_free(struct flight_recorder *recorder)
{
	if (!recorder)
		return;
	FOR_EACH_CPU(cpu, recorder->hardware->plan)
		free(recorder->rings[cpu].rescued);
	free(recorder);
}

static uint32_t usual_room(const struct flight_recorder *recorder)
{
	return (uint32_t)plan_recorder_bytes(recorder->hardware->buffer_size);
}

/* Returns NULL unless the CPU is traced. A ring that is new gets its tail taken over. */
static struct perf_ring *aux_of(struct flight_recorder *recorder, int32_t cpu)
{
	struct perf_ring *aux = recorder->mode->aux(recorder->hardware, cpu);
	struct recorded_ring *ring = &recorder->rings[cpu];

	if (aux->size && aux->tail != &ring->released) {
		free(ring->rescued);
		*ring = (struct recorded_ring){
			aux->position, aux->tail,     aux->position,
			aux->position, aux->position, .head = aux->position
		};
		aux->tail = &ring->released;
	}
	return aux->size ? aux : NULL;
}

static bool is_before(uint64_t position, uint64_t other)
{
	return (int32_t)(position - other) < 0;
}

/* Returns NULL if there are no such bytes, or memory is short. Either thread may call this. */
static struct clip *copy_out(const struct flight_recorder *recorder, int32_t cpu, uint64_t from,
			     uint32_t size)
{
	const struct perf_ring *aux = recorder->mode->aux(recorder->hardware, cpu);
	struct perf_ring reader = { .bytes = aux->bytes, .size = aux->size, .position = from };
	struct clip *clip = size && size <= aux->size ? malloc(sizeof(*clip) + size) : NULL;

	if (clip) {
		*clip = (struct clip){ NULL, cpu, (uint32_t)from, size };
		perf_ring_copy(&reader, clip->bytes, size);
	}
	return clip;
}

/* Returns whether all the ring's trace that is yet to be counted has been copied out of it. */
static bool rescue(struct flight_recorder *recorder, int32_t cpu, uint64_t released)
{
	struct recorded_ring *ring = &recorder->rings[cpu];

	if (ring->rescued_until != ring->counted_until && !ring->rescued) {
		struct clip *clip = copy_out(recorder, cpu, released,
					     (uint32_t)(ring->counted_until - released));

		ring->rescued = clip;
		ring->rescued_until = clip ? ring->counted_until : ring->rescued_until;
	}
	return ring->rescued_until == ring->counted_until;
}

void flight_recorder_set(struct flight_recorder *recorder, enum recorder_state state)
{
	FOR_EACH_CPU(cpu, recorder->hardware->plan) {
		const struct perf_ring *aux = aux_of(recorder, cpu);
		struct recorded_ring *ring = &recorder->rings[cpu];

		if (aux)
			ring->burst_from = perf_ring_head(aux);
		if (recorder->state == RECORDER_OFF)
			ring->counted_until = ring->burst_from;
	}
	recorder->state = state;
	flight_recorder_make_room(recorder, false);
}

void flight_recorder_make_room(struct flight_recorder *recorder, bool is_tracing)
{
	uint32_t room =
		usual_room(recorder) * (recorder->state == RECORDER_IN_BURST ? BURST_ROOM : 1);

	FOR_EACH_CPU(cpu, recorder->hardware->plan) {
		const struct perf_ring *aux = aux_of(recorder, cpu);
		struct recorded_ring *ring = &recorder->rings[cpu];

		if (!aux)
			continue;

		uint64_t head = perf_ring_head(aux), tail = head + room - aux->size;
		uint64_t released = __atomic_load_n(&ring->released, __ATOMIC_ACQUIRE);
		/* A small sink wraps, and stops its tracer, long before the ring is full. */
		bool was_full =
			aux->size - (uint32_t)(head - *ring->tail) <= page_size() ||
			(uint32_t)(head - ring->head) >= recorder->hardware->cpus[cpu].room / 2;

		if (!is_before(released, ring->counted_until))
			ring->counted_until = released;
		if (recorder->state == RECORDER_OFF ||
		    (ring->counted_until != released && is_before(released, tail) &&
		     !rescue(recorder, cpu, released)))
			tail = released;
		__atomic_store_n(ring->tail, tail, __ATOMIC_RELEASE);
		if (head != ring->head) {
			ring->moves[ring->move_count % KEPT_MOVES].from = ring->head;
			ring->moves[ring->move_count++ % KEPT_MOVES].ns = monotonic_ns();
		}
		ring->head = head;
		if (was_full && is_tracing && recorder->state == RECORDER_ON)
			event_ring_enable(recorder->mode->ring(recorder->hardware, cpu), false);
	}
}

static struct clip *add_clip(struct flight_recorder *recorder, int32_t cpu, uint64_t from,
			     struct clip *next)
{
	struct clip *clip =
		copy_out(recorder, cpu, from, (uint32_t)(recorder->rings[cpu].head - from));

	if (!clip)
		return next;
	clip->next = next;
	recorder->clipped_bytes += clip->size;
	return clip;
}

struct clip *flight_recorder_clip_burst(struct flight_recorder *recorder)
{
	struct clip *clips = NULL;

	flight_recorder_make_room(recorder, false);
	FOR_EACH_CPU(cpu, recorder->hardware->plan)
		if (aux_of(recorder, cpu))
			clips = add_clip(recorder, cpu, recorder->rings[cpu].burst_from, clips);
	return clips;
}

/* Where the trace begins that the ring has got in the last `age_ns`, as far as a clip may reach. */
static uint64_t start_of_clip(const struct flight_recorder *recorder,
			      const struct recorded_ring *ring, uint64_t age_ns)
{
	uint64_t from = ring->head, now = monotonic_ns();
	uint64_t oldest = ring->head - (uint64_t)CLIP_ROOM * usual_room(recorder);

	for (unsigned back = 1; back <= ring->move_count; back++) {
		unsigned at = (ring->move_count - back) % KEPT_MOVES;

		if (back > KEPT_MOVES)
			return oldest;
		if (now - ring->moves[at].ns > age_ns)
			break;
		from = ring->moves[at].from;
	}
	return is_before(from, oldest) ? oldest : from;
}

struct clip *flight_recorder_clip(struct flight_recorder *recorder, uint64_t age_ns,
				  struct clip *earlier)
{
	struct clip *clips = earlier;
	size_t room = age_ns == UINT64_MAX ? ROOM_FOR_LAST_CLIPS : ROOM_FOR_CLIPS;

	flight_recorder_make_room(recorder, false);
	FOR_EACH_CPU(cpu, recorder->hardware->plan) {
		struct recorded_ring *ring = &recorder->rings[cpu];

		if (!aux_of(recorder, cpu) || recorder->clipped_bytes > room * usual_room(recorder))
			continue;

		uint64_t from = start_of_clip(recorder, ring, age_ns);

		if (earlier && is_before(from, ring->clipped_until))
			from = ring->clipped_until;
		clips = add_clip(recorder, cpu, from, clips);
		ring->clipped_until = ring->head;
	}
	return clips;
}

bool flight_recorder_is_behind(const struct flight_recorder *recorder)
{
	return recorder->clipped_bytes > (size_t)ROOM_FOR_CLIPS / 2 * usual_room(recorder);
}

void flight_recorder_drop(struct flight_recorder *recorder, struct clip *clips)
{
	for (struct clip *clip; (clip = clips); free(clip)) {
		clips = clip->next;
		recorder->clipped_bytes -= clip->size;
	}
}

void flight_recorder_add_gap(struct flight_recorder *recorder)
{
	recorder->has_gap = true;
}

static void free_rescued_before(struct flight_recorder *recorder,
				const struct trace_finding *finding)
{
	struct recorded_ring *ring = &recorder->rings[finding->cpu];
	struct clip *rescued = ring->rescued;

	if (!rescued || is_before(finding->position, (uint64_t)rescued->position + rescued->size))
		return;
	ring->rescued = NULL;
	free(rescued);
}

/* A sink that had too much has lost its oldest trace, and the kernel then stops its tracer. */
void flight_recorder_keep(struct flight_recorder *recorder, const struct trace_finding *finding)
{
	recorder->has_gap |= finding->faults || finding->unclaimed_bytes || finding->missing_bytes;
	if (!finding->chunk.size)
		return;
	free_rescued_before(recorder, finding);

	struct trace_finding *kept = &recorder->kept[recorder->count++ % KEPT_FINDINGS];

	*kept = *finding;
	kept->chunk.follows_gap = recorder->has_gap;
	recorder->has_gap = finding->faults & (FAULT_TRUNCATED | FAULT_STALE);
}

static bool find_bytes(const struct clip *clip, struct trace_finding *finding)
{
	struct chunk *chunk = &finding->chunk;

	for (; clip; clip = clip->next) {
		uint32_t end = finding->position + (uint32_t)chunk->size - clip->position;

		if (clip->cpu != finding->cpu || end > clip->size || end < FRAME_SIZE)
			continue;
		chunk->follows_gap |= end < chunk->size;
		chunk->size = end < chunk->size ? end - end % FRAME_SIZE : chunk->size;
		chunk->pieces[0] = clip->bytes + end - chunk->size;
		chunk->pieces[1] = NULL;
		return true;
	}
	return false;
}

/* The ring goes over a chunk only after its rescue, so without one the copy is sound. */
void *flight_recorder_secure(struct flight_recorder *recorder, struct trace_finding *finding)
{
	struct clip *copy =
		copy_out(recorder, finding->cpu, finding->position, (uint32_t)finding->chunk.size);

	free_rescued_before(recorder, finding);
	atomic_thread_fence(memory_order_acquire);
	if (!find_bytes(recorder->rings[finding->cpu].rescued, finding))
		find_bytes(copy, finding);
	return copy;
}

bool flight_recorder_recall(const struct flight_recorder *recorder, const struct clip *clips,
			    uint64_t since, uint64_t *cursor, struct trace_finding *finding)
{
	bool has_skipped = !*cursor;

	*cursor = max64(*cursor, recorder->count - min64(recorder->count, KEPT_FINDINGS));
	for (; *cursor < recorder->count; has_skipped = true) {
		const struct trace_finding *kept = &recorder->kept[(*cursor)++ % KEPT_FINDINGS];

		if (kept->time < since)
			continue;
		*finding = *kept;
		finding->chunk.follows_gap |= has_skipped;
		if (find_bytes(clips, finding))
			return true;
	}
	return false;
}
