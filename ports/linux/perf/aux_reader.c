#include "ports/linux/perf/aux_reader.h"

#include "decode/base/bytes.h"
#include "ports/linux/perf/perf_state.h"
#include "ports/linux/perf/stack_sampler.h"

/* Enabling an event returns success whatever happens, and the kernel gives no reason afterwards. */
#define WHY_NO_START                                                                          \
	"another perf or coretap has the tracer or the sink, a debugger or the firmware has " \
	"claimed "                                                                            \
	"one, or the tracer lacks what was asked of it, such as a counter for -T"

enum { TRBE_PADDING = 0x70 };

/*
 * Passes bytes that no record announced: a TRBE's padding, or trace whose record was dropped.
 * Returns how many were trace.
 */
static uint32_t skip_to(const struct hardware *hardware, struct perf_ring *aux, uint64_t position)
{
	/* The flight recorder may have gone round the ring meanwhile. */
	if (hardware->is_recorded && (int32_t)(position - aux->position) > (int32_t)aux->size)
		aux->position = position - aux->size;

	uint32_t size = perf_ring_distance(aux, position);

	while (size && *perf_ring_take(aux, 1).pieces[0] == TRBE_PADDING)
		size--;
	if (size)
		perf_ring_take(aux, size - 1);
	return size;
}

/* NULL unless threads' events on several CPUs may share the CPU's sink at once. */
static struct shared_sink *shared_sink_of(const struct hardware *hardware, int32_t cpu)
{
	const struct sink *sink = hardware->cpus[cpu].sink;
	int32_t first = 0;

	if (!hardware->plan->follows_threads || sink->kind == SINK_TRBE || hardware->is_in_turns)
		return NULL;
	while (hardware->cpus[first].sink != sink)
		first++;
	return &perf_cpu(hardware, first)->shared;
}

/* An empty, truncated record is how the kernel reports both a failed start and a full ring. */
static unsigned faults_of_empty(const struct perf_ring *ring, const struct aux_record *aux)
{
	uint32_t in_use = (uint32_t)(aux->offset - *ring->tail);

	if (!(aux->flags & AUX_TRUNCATED))
		return 0;
	/* A TRBE needs a free page. */
	return FAULT_TRUNCATED | (in_use + page_size() < ring->size ? FAULT_NO_START : 0);
}

static unsigned faults_of_flags(uint64_t flags)
{
	return (flags & AUX_TRUNCATED ? FAULT_TRUNCATED : 0u) |
	       (flags & AUX_COLLISION ? FAULT_COLLISION : 0u) |
	       (flags & AUX_PARTIAL ? FAULT_PARTIAL : 0u);
}

static struct chunk take_chunk(struct perf_ring *ring, const struct record *record,
			       const struct aux_record *aux)
{
	struct ring_span span = perf_ring_take(ring, (uint32_t)aux->size);

	return (struct chunk){ .cpu = record->cpu,
			       .pid = record->pid,
			       .tid = record->tid,
			       .is_formatted = !(aux->flags & AUX_RAW),
			       .size = aux->size,
			       .pieces = { span.pieces[0], span.pieces[1] },
			       .first_piece_size = span.first_size };
}

static struct trace_finding take_aux(struct hardware *hardware, const struct record *record)
{
	struct aux_record aux = record_aux(record);
	struct perf_cpu *own = perf_cpu(hardware, record->cpu);
	struct shared_sink *shared = shared_sink_of(hardware, record->cpu);
	enum sink_kind kind = hardware->cpus[record->cpu].sink->kind;
	struct trace_finding finding = {
		.cpu = record->cpu,
		.time = record->time,
		.faults = faults_of_flags(aux.flags),
		.cause = WHY_NO_START,
		.stops_when_full = kind == SINK_TRBE,
		.position = (uint32_t)aux.offset,
	};

	if (aux.size)
		finding.unclaimed_bytes = skip_to(hardware, &own->aux, aux.offset);
	if (!aux.size) {
		finding.faults = faults_of_empty(&own->aux, &aux);
	} else if (perf_ring_distance(&own->aux, aux.offset + aux.size) != aux.size) {
		finding.missing_bytes = aux.size;
	} else {
		finding.chunk = take_chunk(&own->aux, record, &aux);
		if (shared)
			finding.faults |= shared_sink_drain(shared, &finding.chunk, record->time,
							    kind == SINK_ETB10);
	}
	return finding;
}

/* The record that a tracer has started names the thread that the tracer started with. */
static struct trace_finding take_start(struct hardware *hardware, const struct record *record)
{
	struct shared_sink *shared = shared_sink_of(hardware, record->cpu);
	unsigned faults =
		shared ? shared_sink_start(shared, record->cpu, record->tid, record->time) : 0;
	struct event event = { EVENT_SWITCH, record->time,
			       .task = { .pid = record->pid,
					 .tid = record->tid,
					 .cpu = record->cpu,
					 .is_cpu_wide = !hardware->plan->follows_threads } };

	/* A thread that has the sink to itself starts the next chunk. */
	if (hardware->plan->follows_threads && !faults)
		hardware->cpus[record->cpu].begin_time = record->time;
	hardware->consumer->deliver(hardware->consumer, &event);
	return (struct trace_finding){
		.cpu = record->cpu, .time = record->time, .faults = faults, .is_start = true
	};
}

/*
 * The kernel publishes an AUX record before it moves the ring's head. So bytes before the head that
 * is read here, which have no record by the end of the collection, will never get one.
 */
void aux_reader_begin(struct hardware *hardware)
{
	FOR_EACH_CPU(cpu, hardware->plan) {
		struct perf_cpu *own = perf_cpu(hardware, cpu);

		if (own->aux.size)
			own->aux_head = perf_ring_head(&own->aux);
	}
}

struct trace_finding aux_reader_take(struct hardware *hardware, const struct record *record)
{
	bool is_traced = record->cpu >= 0 && record->cpu < hardware->plan->topology->cpu_count &&
			 perf_cpu(hardware, record->cpu)->aux.size;

	if (record->type == RECORD_AUX && is_traced)
		return take_aux(hardware, record);
	if (record->type == RECORD_AUX)
		return (struct trace_finding){ .missing_bytes = record_aux(record).size };
	if (record->type == RECORD_ITRACE_START && is_traced)
		return take_start(hardware, record);
	if (record->type == RECORD_SAMPLE)
		stack_sampler_deliver(hardware->plan, record, hardware->consumer);
	if (record->type == RECORD_SWITCH && !(record->misc & MISC_SWITCH_OUT))
		return (struct trace_finding){ .tid = record->tid };
	return (struct trace_finding){ .is_sleep = record->type == RECORD_SWITCH &&
						   !(record->misc & MISC_SWITCH_PREEMPT) };
}

struct trace_finding aux_reader_end(struct hardware *hardware, int32_t cpu)
{
	const struct perf_state *state = hardware->mode_state;
	struct perf_cpu *own = perf_cpu(hardware, cpu);
	struct trace_finding finding = { .cpu = cpu };

	if (!own->aux.size)
		return finding;
	finding.unclaimed_bytes = skip_to(hardware, &own->aux, own->aux_head);
	perf_ring_release(&own->aux);
	if (!state->is_on)
		shared_sink_stop(&own->shared);
	return finding;
}
