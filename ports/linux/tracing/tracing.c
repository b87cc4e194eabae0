#include "ports/linux/tracing/tracing.h"

#include <inttypes.h>
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/model/registers.h"
#include "ports/linux/board/trace_users.h"

#define SMALLEST_BUFFER (16 * KIB)

/* With too little memory for an ETR's buffer, the kernel silently takes a buffer this small. */
#define SMALLEST_ETR_FALLBACK MIB

/* Until it is measured: a return's address every few cycles. */
enum { USUAL_PEAK_BYTES_PER_US = 1000 };

/* Much more than tracers add to a sink while they are being stopped. */
#define TELLING_CAPTURE (4 * KIB)

/* How long the target may run traced, with no trace, before that is worth a warning. */
#define SUSPICIOUS_SILENCE_NS (10 * NS_PER_MS)

/*
 * Nothing promises that an ETR's write pointer moves while it captures. Whole CPUs rely on that
 * only once the pointer has been seen near the size of the capture that followed.
 */
static void check_fill_pointer(struct tracing *tracing, const struct traced_cpu *drained,
			       uint64_t size)
{
	bool has_moved = drained->fill_at_pause >= size / 2 && drained->fill_at_pause <= size;

	if (!drained->may_show_fill || size < TELLING_CAPTURE || size >= drained->room / 2)
		return;
	FOR_EACH_CPU(cpu, tracing->plan) {
		if (tracing->hardware.cpus[cpu].sink == drained->sink) {
			tracing->hardware.cpus[cpu].shows_fill = has_moved;
			tracing->hardware.cpus[cpu].may_show_fill = !has_moved;
		}
	}
}

/* An ETR's registers describe its buffer once it has run. Threads drain it whenever they stop. */
static void measure_sink(struct tracing *tracing, const struct sink *sink)
{
	uint64_t size = sink->kind == SINK_ETR ? sink_etr_size(sink) : 0;
	bool is_flat = size && sink_etr_shows_fill(sink);

	if (size && size < tracing->hardware.buffer_size)
		event_consumer_warn(tracing->consumer, ERROR_LIVE_SOURCE,
				    "the kernel gave %s %" PRIu64 " KiB, and not %" PRIu64
				    " KiB; for more, raise cma=",
				    sink->name, size / KIB, tracing->hardware.buffer_size / KIB);
	FOR_EACH_CPU(cpu, tracing->plan) {
		struct traced_cpu *traced = &tracing->hardware.cpus[cpu];

		if (traced->sink != sink)
			continue;
		traced->is_measured = true;
		traced->shows_fill = is_flat && tracing->plan->follows_threads;
		traced->may_show_fill = is_flat && !tracing->plan->follows_threads;
		if (size)
			traced->room = min64(size, tracing->hardware.buffer_size);
	}
}

static void deliver_chunk(struct tracing *tracing, struct chunk *chunk, uint64_t time)
{
	const struct traced_cpu *traced = &tracing->hardware.cpus[chunk->cpu];
	struct burst *burst = &tracing->burst;

	check_fill_pointer(tracing, traced, chunk->size);
	if (!traced->is_measured)
		measure_sink(tracing, traced->sink);
	/* Under a hold, whole CPUs are traced only while they are free. */
	chunk->held_ns = max64(tracing->held_ns, tracing->plan->settings.is_lossless &&
							 !tracing->plan->follows_threads);
	tracing->held_ns = 0;
	tracing->consumer->deliver(tracing->consumer,
				   &(struct event){ EVENT_CHUNK, time, .chunk = *chunk });
	tracing->bytes_read += chunk->size;
	burst->bytes += chunk->size;
	burst->fill_percent =
		(unsigned)max64(burst->fill_percent, min64(chunk->size * 100 / traced->room, 99));
}

static void warn_of_failed_start(struct tracing *tracing, int32_t cpu, const char *cause)
{
	const char *sink = tracing->hardware.cpus[cpu].sink->name;
	char users[TRACE_USERS_BYTES];

	if (!tracing->hardware.is_started) {
		event_consumer_warn(tracing->consumer, ERROR_LIVE_SOURCE,
				    "CPU %d did not start tracing into %s: %s", cpu, sink, cause);
		return;
	}
	if (!tracing->has_sought_users && trace_users_describe(users))
		event_consumer_warn(tracing->consumer, ERROR_BUSY, "%s", users);
	tracing->has_sought_users = true;
	event_consumer_warn(tracing->consumer, ERROR_LIVE_SOURCE,
			    "tracing into %s did not start (%s); trying again", sink, cause);
}

static void judge_finding(struct tracing *tracing, struct trace_finding *finding)
{
	switch (completeness_judge(&tracing->completeness, finding, tracing->consumer)) {
	case VERDICT_DECODE:
		deliver_chunk(tracing, &finding->chunk, finding->time);
		break;
	case VERDICT_FAILED_START:
		warn_of_failed_start(tracing, finding->cpu, finding->cause);
		break;
	case VERDICT_NOTHING:
		break;
	}
}

static void date_chunk(struct tracing *tracing, struct trace_finding *finding)
{
	struct traced_cpu *cpus = tracing->hardware.cpus;

	finding->chunk.begin_time = cpus[finding->cpu].begin_time;
	finding->chunk.is_timed = tracing->sideband->has_events;
	FOR_EACH_CPU(cpu, tracing->plan)
		if (cpus[cpu].sink == cpus[finding->cpu].sink)
			cpus[cpu].begin_time = finding->time;
}

/* The flight recorder's sink is meant to overflow, so none of its faults counts as loss. */
static void take_finding(struct tracing *tracing, struct trace_finding *finding)
{
	if (finding->chunk.size)
		date_chunk(tracing, finding);
	if (tracing->hardware.is_recorded &&
	    (tracing->hardware.is_started || finding->chunk.size)) {
		flight_recorder_keep(tracing->recorder, finding);
		return;
	}

	void *copy = tracing->recorder && finding->chunk.size
			     ? flight_recorder_secure(tracing->recorder, finding)
			     : NULL;

	judge_finding(tracing, finding);
	free(copy);
}

void tracing_count_clips(struct tracing *tracing, struct clip *clips)
{
	struct trace_finding finding;

	completeness_add_gap(&tracing->completeness);
	for (uint64_t at = 0; flight_recorder_recall(tracing->recorder, clips, 0, &at, &finding);) {
		if (finding.chunk.follows_gap)
			completeness_add_gap(&tracing->completeness);
		finding.chunk.is_recorded = true;
		finding.unclaimed_bytes = 0;
		judge_finding(tracing, &finding);
	}
	completeness_add_gap(&tracing->completeness);
	flight_recorder_drop(tracing->recorder, clips);
}

void tracing_show_clips(struct tracing *tracing, struct clip *clips, uint64_t since)
{
	struct trace_finding finding;

	for (uint64_t at = 0;
	     flight_recorder_recall(tracing->recorder, clips, since, &at, &finding);) {
		finding.chunk.is_for_trigger = true;
		finding.chunk.is_continuous = !finding.chunk.follows_gap;
		if (!(finding.faults & FAULT_STALE))
			tracing->consumer->deliver(tracing->consumer,
						   &(struct event){ EVENT_CHUNK, finding.time,
								    .chunk = finding.chunk });
	}
	tracing->consumer->deliver(tracing->consumer, &(struct event){ .type = EVENT_BARRIER });
	flight_recorder_drop(tracing->recorder, clips);
}

static void take_refusal(struct tracing *tracing, int32_t cpu, const char *cause)
{
	take_finding(tracing, &(struct trace_finding){
				      .cpu = cpu, .faults = FAULT_NO_START, .cause = cause });
}

static void date_next_chunks(struct tracing *tracing, uint64_t time)
{
	FOR_EACH_CPU(cpu, tracing->plan) {
		struct traced_cpu *traced = &tracing->hardware.cpus[cpu];

		traced->begin_time = max64(traced->begin_time, time);
	}
}

/* A chunk has been read by now, and the follower is told of all but its last byte. */
static void on_finding(struct record_queue *queue, struct trace_finding *finding)
{
	struct tracing *tracing = CONTAINER_OF(queue, struct tracing, records);

	if (tracing->follower && (finding->is_start || finding->chunk.size))
		tracing->follower->reach(tracing->follower,
					 tracing_position(tracing, true) - !finding->is_start);
	if (tracing->awaits_start && finding->is_start)
		date_next_chunks(tracing, finding->time);
	tracing->awaits_start &= !finding->is_start && !finding->chunk.size;
	fairness_judge(&tracing->fairness, finding);
	take_finding(tracing, finding);
}

int tracing_open(struct tracing *tracing, const struct trace_mode *mode, struct sideband *sideband,
		 struct error *error)
{
	const struct plan *plan = sideband->plan;

	*tracing = (struct tracing){
		.plan = plan,
		.mode = mode,
		.sideband = sideband,
		.consumer = sideband->consumer,
		.hardware = { .plan = plan,
			      .target = sideband->target,
			      .consumer = sideband->consumer,
			      .cpus = calloc((size_t)plan->topology->cpu_count,
					     sizeof(struct traced_cpu)),
			      .buffer_size = plan->settings.buffer_size,
			      .lone_cpu = NO_CPU,
			      .is_in_turns = plan->samples_in_turns },
		.records = { sideband, mode, &tracing->hardware, .on_finding = on_finding },
		.peak_bytes_per_us = USUAL_PEAK_BYTES_PER_US,
	};
	if (!tracing->hardware.cpus || record_queue_init(&tracing->records) ||
	    (plan_has_recorder(plan) &&
	     !(tracing->recorder = flight_recorder_new(&tracing->hardware, mode))))
		return fail(error, "out of memory");
	if (mode->open(&tracing->hardware, error))
		return -1;
	/* A mode that opens no perf events can do without the sideband's too. */
	if (!mode->ring && !perf_permits(true, false))
		sideband_forgo_events(sideband);
	return 0;
}

int tracing_close(struct tracing *tracing, struct error *error)
{
	if (!tracing->hardware.cpus)
		return 0;
	FOR_EACH_CPU(cpu, tracing->plan)
		tracing_remove_cpu(tracing, cpu);

	int result = tracing->mode->close(&tracing->hardware, error);

	idle_guard_release(&tracing->idle_guard);
	record_queue_fini(&tracing->records);
	flight_recorder_free(tracing->recorder);
	free(tracing->hardware.cpus);
	tracing->hardware.cpus = NULL;
	return result;
}

static int check_unlocked(const struct tracing *tracing, int32_t cpu, struct error *error)
{
	if (!topology_is_locked(tracing->plan->topology, cpu))
		return 0;
	return fail(error,
		    "CPU %d's tracer is locked: non-invasive debug (NIDEN) is off, by a fuse or by "
		    "the firmware; leave it out with -C",
		    cpu);
}

static uint64_t assured_room(const struct tracing *tracing, const struct sink *sink)
{
	if (sink->kind == SINK_ETR)
		return min64(tracing->hardware.buffer_size, SMALLEST_ETR_FALLBACK);
	return sink->capacity ? min64(tracing->hardware.buffer_size, sink->capacity)
			      : tracing->hardware.buffer_size;
}

int tracing_add_cpu(struct tracing *tracing, int32_t cpu, struct error *error)
{
	struct traced_cpu *traced = &tracing->hardware.cpus[cpu];
	struct event described = { .type = EVENT_TRACER };
	struct event routed = { .type = EVENT_ROUTE, .route.cpu = cpu };
	struct tracer *tracer = &described.tracer;

	traced->sink = plan_sink_for(tracing->plan, cpu);
	if (!traced->sink)
		return fail(error, "it has no tracer, or does not reach the sink");
	traced->room = assured_room(tracing, traced->sink);
	if (topology_describe(tracing->plan->topology, cpu, tracer, error) ||
	    check_unlocked(tracing, cpu, error) ||
	    (!tracing->plan->follows_threads &&
	     idle_guard_hold(&tracing->idle_guard, traced->sink, error)) ||
	    tracing->mode->add_cpu(&tracing->hardware, tracer, &routed.route.id, error)) {
		traced->sink = NULL;
		return -1;
	}
	traced->room =
		assured_room(tracing, traced->sink); /* the mode may have shrunk the buffer */
	traced->needs_switches = !tracing->plan->mode->reports_switches &&
				 !(tracer_is_etm4(tracer) && (tracer->config & CONFIG_CONTEXT_ID));
	tracing->consumer->deliver(tracing->consumer, &described);
	tracing->consumer->deliver(tracing->consumer, &routed);
	return 0;
}

void tracing_remove_cpu(struct tracing *tracing, int32_t cpu)
{
	if (tracing->hardware.cpus[cpu].sink && tracing->mode->remove_cpu)
		tracing->mode->remove_cpu(&tracing->hardware, cpu);
	tracing->hardware.cpus[cpu] = (struct traced_cpu){ 0 };
}

bool tracing_shrink_buffers(struct tracing *tracing)
{
	if (!(tracing->hardware.is_size_refused || tracing->hardware.has_large_rings) ||
	    tracing->hardware.buffer_size <= max64(SMALLEST_BUFFER, page_size()))
		return false;
	tracing->hardware.is_size_refused = tracing->hardware.has_large_rings = false;
	tracing->hardware.buffer_size /= 2;
	return true;
}

static void date_burst(struct hardware *hardware)
{
	struct tracing *tracing = CONTAINER_OF(hardware, struct tracing, hardware);

	tracing->resume_time = record_queue_catch_time(&tracing->records);
}

void tracing_resume(struct tracing *tracing)
{
	completeness_restart(&tracing->completeness);
	if (tracing->hardware.has_unread_sinks)
		tracing_collect(tracing);
	tracing->hardware.on_first_tracer = date_burst;
	tracing->mode->resume(&tracing->hardware);
	tracing->hardware.on_first_tracer = NULL;
	FOR_EACH_CPU(cpu, tracing->plan)
		if (tracing->hardware.cpus[cpu].start_error)
			take_refusal(tracing, cpu,
				     strerror(tracing->hardware.cpus[cpu].start_error));
}

bool tracing_pause(struct tracing *tracing)
{
	FOR_EACH_CPU(cpu, tracing->plan)
		if (tracing->hardware.cpus[cpu].may_show_fill)
			tracing->hardware.cpus[cpu].fill_at_pause =
				sink_etr_fill(tracing->hardware.cpus[cpu].sink);
	return tracing->mode->pause(&tracing->hardware);
}

void tracing_switch_aside(struct tracing *tracing, bool is_on)
{
	if (is_on)
		tracing->mode->resume(&tracing->hardware);
	else
		tracing->mode->pause(&tracing->hardware);
}

void tracing_switch_cpu_aside(struct tracing *tracing, int32_t cpu, bool is_on)
{
	struct event_ring *ring = tracing->mode->ring(&tracing->hardware, cpu);

	if (is_on)
		event_ring_enable(ring, true);
	else
		event_ring_disable(ring);
}

void tracing_resume_aside(struct tracing *tracing)
{
	completeness_restart(&tracing->completeness);
	tracing_switch_aside(tracing, true);
}

bool tracing_must_restart(const struct tracing *tracing)
{
	return tracing->completeness.needs_restart || tracing->completeness.has_failed_start;
}

uint64_t tracing_take_time_on(struct tracing *tracing, uint64_t wall_ns)
{
	const struct plan *plan = tracing->plan;

	return tracing->mode->take_time_on && !plan->has_processes
		       ? tracing->mode->take_time_on(&tracing->hardware)
		       : wall_ns;
}

static void end_collection(struct tracing *tracing, int32_t cpu)
{
	struct trace_finding finding = tracing->mode->end_collection(&tracing->hardware, cpu);

	if (finding.chunk.size)
		finding.time = record_queue_date_trace(&tracing->records);
	take_finding(tracing, &finding);
}

void tracing_fetch(struct tracing *tracing)
{
	tracing->bytes_before_fetch = tracing->bytes_read;
	if (tracing->mode->begin_collection)
		tracing->mode->begin_collection(&tracing->hardware);
	record_queue_fetch(&tracing->records);
}

void tracing_deliver(struct tracing *tracing)
{
	record_queue_release(&tracing->records);
	FOR_EACH_CPU(cpu, tracing->plan)
		if (tracing->hardware.cpus[cpu].sink)
			end_collection(tracing, cpu);
	tracing->hardware.has_unread_sinks = false;
	if (tracing->bytes_read != tracing->bytes_before_fetch)
		tracing->consumer->deliver(tracing->consumer,
					   &(struct event){ .type = EVENT_BARRIER });
}

void tracing_collect(struct tracing *tracing)
{
	tracing_fetch(tracing);
	tracing_deliver(tracing);
}

uint32_t tracing_unread_bytes(const struct tracing *tracing)
{
	const struct trace_mode *mode = tracing->mode;

	return mode->unread_bytes ? mode->unread_bytes(&tracing->hardware) : 0;
}

int tracing_confirm_start(struct tracing *tracing, struct error *error)
{
	tracing_collect(tracing);
	if (tracing->completeness.has_failed_start)
		return fail_as(error, ERROR_BUSY,
			       "tracing did not start; `coretap probe` shows what is in use");
	tracing->hardware.is_started = true;
	return 0;
}

void tracing_mark_gap(struct tracing *tracing)
{
	completeness_add_gap(&tracing->completeness);
	date_next_chunks(tracing, tracing->resume_time);
}

void tracing_mark_gap_here(struct tracing *tracing)
{
	completeness_add_gap(&tracing->completeness);
	fairness_begin_burst(&tracing->fairness);
	if (tracing->recorder)
		flight_recorder_add_gap(tracing->recorder);
	tracing->awaits_start = true;
}

uint32_t tracing_position(const struct tracing *tracing, bool of_reader)
{
	return tracing->mode->position(&tracing->hardware, of_reader);
}

void tracing_wake_cpus(const struct tracing *tracing, struct idle_guard *guard)
{
	if (tracing->plan->has_processes || !idle_guard_wake_all(guard))
		return;
	FOR_EACH_CPU(cpu, tracing->plan)
		if (tracing->hardware.cpus[cpu].sink)
			sideband_await_cpu(tracing->sideband, cpu);
}

static void watch_for_silence(struct tracing *tracing, uint64_t ran_ns)
{
	const char *const *filters = tracing->plan->settings.filters;
	bool was_suspicious = tracing->silent_ns >= SUSPICIOUS_SILENCE_NS;

	if (tracing->bytes_read || (filters && *filters))
		return;
	tracing->silent_ns += ran_ns;
	if (!was_suspicious && tracing->silent_ns >= SUSPICIOUS_SILENCE_NS)
		event_consumer_warn(
			tracing->consumer, ERROR_LIVE_SOURCE,
			"tracing is on, and no trace has come; unless the traced code is "
			"idle, `coretap probe --self-test` will say why");
}

struct burst tracing_end_burst(struct tracing *tracing, uint64_t length_ns, uint64_t ran_ns)
{
	struct burst burst = tracing->burst;

	watch_for_silence(tracing, ran_ns);
	tracing->burst = (struct burst){ 0 };
	burst.length_ns = length_ns;
	completeness_end_burst(&tracing->completeness, &burst);
	return burst;
}

static bool must_rewind(const struct tracing *tracing, int32_t cpu)
{
	return tracing->mode->trbe_position &&
	       tracing->mode->trbe_position(&tracing->hardware, cpu) >=
		       tracing->hardware.buffer_size / 4;
}

bool tracing_must_rewind(const struct tracing *tracing)
{
	FOR_EACH_CPU(cpu, tracing->plan)
		if (must_rewind(tracing, cpu))
			return true;
	return false;
}

bool tracing_has_unread(struct tracing *tracing)
{
	FOR_EACH_CPU(cpu, tracing->plan) {
		const struct event_ring *ring = tracing->mode->ring(&tracing->hardware, cpu);

		if (ring->page && perf_ring_in_use(&ring->data))
			return true;
	}
	return tracing_unread_bytes(tracing);
}

void tracing_rewind(struct tracing *tracing)
{
	struct error error;

	FOR_EACH_CPU(cpu, tracing->plan)
		if (must_rewind(tracing, cpu) &&
		    tracing->mode->rewind(&tracing->hardware, cpu, &error))
			take_refusal(tracing, cpu, error.text);
}
