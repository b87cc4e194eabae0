/*
 * Tracing through the cs_etm PMU: an event and an AUX ring for each CPU. A TRBE writes into its
 * ring directly. A shared sink's trace, from every CPU, goes to the ring of the last to stop.
 */
#include "ports/linux/perf/perf_mode.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "decode/model/registers.h"
#include "ports/linux/perf/aux_reader.h"
#include "ports/linux/perf/calibration.h"
#include "ports/linux/perf/perf_state.h"
#include "ports/linux/perf/pmu.h"
#include "ports/linux/perf/stack_sampler.h"

static int map_aux(struct hardware *hardware, int32_t cpu, struct error *error)
{
	struct perf_cpu *own = perf_cpu(hardware, cpu);
	struct perf_event_mmap_page *page = own->events.page;
	size_t size = (size_t)hardware->buffer_size;

	page->aux_offset = page_size() + own->events.data.size;
	page->aux_size = size;

	void *bytes = kernel.map_event(own->events.fds[0], size, (size_t)page->aux_offset, true);

	if (bytes) {
		own->aux = perf_aux_ring(page, bytes, (uint32_t)size);
		return 0;
	}
	hardware->is_size_refused = errno == ENOMEM || errno == EPERM;
	return fail(
		error, "cannot map an AUX ring of %zu KiB for CPU %d and %s: %s; %s", size / KIB,
		cpu, hardware->cpus[cpu].sink->name, strerror(errno),
		errno == EPERM
			? "raise kernel.perf_event_mlock_kb or ulimit -l"
			: "the kernel says this also when the tracer has no path to the sink (is "
			  "a funnel or replicator driver missing?), when trace IDs have run out, "
			  "and when the sink has no DMA memory (raise cma=) or no perf support "
			  "(try --source sysfs)");
}

static int set_filters(struct hardware *hardware, const struct tracer *tracer, struct error *error)
{
	const struct filters *filters = &((struct perf_state *)hardware->mode_state)->filters;
	/* The ETMv3 driver takes filters, and ignores them. */
	unsigned most = tracer_is_etm4(tracer) ? tracer_field(tracer, TRCIDR4_NUMACPAIRS) : 0;

	if (filters->count > most)
		return fail(error, "CPU %d can filter %u address ranges, and not %u", tracer->cpu,
			    most, filters->count);
	if (filters->count &&
	    event_ring_control(&perf_cpu(hardware, tracer->cpu)->events, PERF_EVENT_IOC_SET_FILTER,
			       (uintptr_t)filters->text))
		return fail(error, "the kernel refuses the address filters: %m");
	return 0;
}

static void unmap_aux(struct perf_cpu *own)
{
	if (own->aux.size)
		munmap(own->aux.bytes, own->aux.size);
	own->aux = (struct perf_ring){ 0 };
}

static void perf_remove_cpu(struct hardware *hardware, int32_t cpu)
{
	unmap_aux(perf_cpu(hardware, cpu));
	event_ring_close(&perf_cpu(hardware, cpu)->events);
	perf_cpu(hardware, cpu)->time_on_ns = 0;
}

/* A command's first burst is begun by the kernel, at its exec. */
static bool awaits_exec(const struct hardware *hardware)
{
	return !hardware->is_started && hardware->target->is_command &&
	       !hardware->plan->settings.is_lossless && !hardware->plan->samples_in_turns;
}

/*
 * Under a budget, bursts go on while the decoder is behind, and their records must wait. So the
 * ring is larger then, if the kernel has memory to lock. Copies of stacks need a larger one still.
 */
static int open_events(struct hardware *hardware, struct perf_event_attr *attr, int32_t cpu,
		       struct error *error)
{
	static const struct process_set everyone;
	const struct plan *plan = hardware->plan;
	const struct process_set *processes =
		plan->follows_threads ? &hardware->target->processes : &everyone;
	struct perf_event_attr samplers[SAMPLER_KINDS];
	struct event_ring *ring = &perf_cpu(hardware, cpu)->events;
	size_t size = plan_ring_size(plan);
	size_t larger = plan_is_budgeted(plan) ? 4 * size : 0;
	struct perf_event_attr *copier = &samplers[SAMPLER_OF_COPIES];

	for (enum sampler_kind kind = 0; kind < SAMPLER_KINDS; kind++)
		samplers[kind] = stack_sampler_event(plan, kind, hardware->cpus[cpu].room);
	if (copier->sample_period)
		larger = 64 * LONGEST_STACK_COPY;
	if (larger && hardware->buffer_size >= MIB &&
	    !event_ring_open(ring, attr, samplers, processes, cpu, larger, &(struct error){ 0 })) {
		hardware->has_large_rings = true;
		return 0;
	}
	/* A small ring holds only a few copies. */
	copier->sample_period *= samplers[SAMPLER_OF_CHAINS].sample_period ? 0 : 10;
	return event_ring_open(ring, attr, samplers, processes, cpu, size, error);
}

static int perf_add_cpu(struct hardware *hardware, struct tracer *tracer, uint8_t *id,
			struct error *error)
{
	const struct plan *plan = hardware->plan;
	int32_t cpu = tracer->cpu;
	const struct sink *sink = hardware->cpus[cpu].sink;
	/*
	 * The kernel may leave out the context IDs, as it does while a container's thread runs. So
	 * the event records which thread it starts with, and each switch after that. A thread's
	 * event needs the switches too: the kernel hands a running event on to a related thread.
	 * A TRBE stops at each watermark, and so gets none before its ring's end.
	 */
	union pmu_event event = { .attr = {
					  .disabled = true,
					  .enable_on_exec = awaits_exec(hardware),
					  .context_switch = true,
					  .wakeup_watermark = (uint32_t)plan_ring_size(plan) / 4,
					  .aux_watermark = (uint32_t)hardware->buffer_size /
							   (sink->kind == SINK_TRBE ? 1 : 4),
				  } };

	if (plan_has_recorder(plan) && sink->kind != SINK_TRBE)
		event.attr.aux_watermark = (uint32_t)plan_recorder_bytes(hardware->buffer_size) / 4;
	/* Newer kernels may pick another, and say so in a record when the tracer starts. */
	*id = legacy_trace_id(cpu);
	perf_cpu(hardware, cpu)->tracer = *tracer;
	if (!pmu_configure(&event, tracer, sink, plan, error) &&
	    !open_events(hardware, &event.attr, cpu, error) && !map_aux(hardware, cpu, error) &&
	    !set_filters(hardware, tracer, error))
		return 0;
	perf_remove_cpu(hardware, cpu);
	return -1;
}

/*
 * CPUs stop in the order in which they started, so that each is traced for as long. They take turns
 * to be last, since the last drains a shared sink with its interrupts off. An ETB10 is the
 * exception: it copies into the ring of the event that started first, so that one must stop last.
 */
static void switch_events(struct hardware *hardware, bool is_on, bool with_samples)
{
	struct perf_state *state = hardware->mode_state;
	int32_t count = hardware->plan->topology->cpu_count;
	enum sampler_kind sampler = (hardware->stack_needs->copies ? SAMPLER_OF_COPIES : 0) |
				    (hardware->spares_timer ? SAMPLER_AT_SWITCHES : 0);
	bool is_reversed = false;

	FOR_EACH_CPU(cpu, hardware->plan)
		is_reversed |= !is_on && hardware->cpus[cpu].sink &&
			       hardware->cpus[cpu].sink->kind == SINK_ETB10;
	for (int32_t turn = 0; turn < count; turn++) {
		int32_t cpu = (state->first_cpu + (is_reversed ? count - 1 - turn : turn)) % count;

		if (hardware->lone_cpu != NO_CPU && hardware->lone_cpu != cpu)
			continue;
		if (with_samples)
			event_ring_choose_sampler(&state->cpus[cpu].events, sampler);
		if (is_on)
			event_ring_enable(&state->cpus[cpu].events, with_samples);
		else
			event_ring_disable(&state->cpus[cpu].events);
		if (is_on && state->cpus[cpu].events.count)
			hardware_has_started(hardware);
	}
	state->first_cpu = (state->first_cpu + !is_on) % count;
}

static void switch_on(struct hardware *hardware, bool with_samples)
{
	((struct perf_state *)hardware->mode_state)->is_on = true;
	if (!awaits_exec(hardware))
		switch_events(hardware, true, with_samples);
}

static void perf_resume(struct hardware *hardware)
{
	switch_on(hardware, true);
}

static void perf_record(struct hardware *hardware)
{
	switch_on(hardware, false);
}

static struct perf_ring *perf_aux_of(struct hardware *hardware, int32_t cpu)
{
	return &perf_cpu(hardware, cpu)->aux;
}

/* The most bytes that any AUX ring holds, unread or not yet released. */
static uint32_t most_unread(const struct hardware *hardware)
{
	uint64_t most = 0;

	FOR_EACH_CPU(cpu, hardware->plan) {
		const struct perf_ring *aux = &perf_cpu(hardware, cpu)->aux;

		if (aux->size)
			most = max64(most, perf_ring_in_use(aux));
	}
	return (uint32_t)most;
}

static bool perf_pause(struct hardware *hardware)
{
	struct perf_state *state = hardware->mode_state;
	const struct process_set *processes = &hardware->target->processes;

	state->is_on = false;
	switch_events(hardware, false, false);
	/* By now a command has been executed. */
	if (!state->has_paused && processes->count &&
	    stack_sampler_needs_copies(processes->roots[0]))
		hardware->stack_needs->copies = true;
	state->has_paused = true;
	/* The room for a burst is what is free when it starts. */
	return most_unread(hardware) <= hardware->buffer_size / 2;
}

static uint64_t perf_take_time_on(struct hardware *hardware)
{
	uint64_t sum = 0, count = 0;

	FOR_EACH_CPU(cpu, hardware->plan) {
		struct perf_cpu *own = perf_cpu(hardware, cpu);
		uint64_t before = own->time_on_ns, age = 0;

		if (!own->aux.size)
			continue;
		for (size_t i = 0; i < own->events.count; i++)
			age += kernel.event_age(own->events.fds[i]);
		own->time_on_ns = max64(before, age);
		sum += own->time_on_ns - before;
		count++;
	}
	return hardware->plan->follows_threads ? sum : sum / max64(count, 1);
}

static uint32_t perf_position(const struct hardware *hardware, bool of_reader)
{
	uint64_t sum = 0;

	FOR_EACH_CPU(cpu, hardware->plan) {
		const struct perf_ring *aux = &perf_cpu(hardware, cpu)->aux;

		if (aux->size)
			sum += of_reader ? aux->position : perf_ring_head(aux);
	}
	return (uint32_t)sum;
}

static void perf_stop_samples(struct hardware *hardware)
{
	FOR_EACH_CPU(cpu, hardware->plan)
		event_ring_stop_samples(&perf_cpu(hardware, cpu)->events);
}

static uint32_t perf_trbe_position(const struct hardware *hardware, int32_t cpu)
{
	const struct perf_ring *aux = &perf_cpu(hardware, cpu)->aux;

	return aux->size && hardware->cpus[cpu].sink->kind == SINK_TRBE
		       ? (uint32_t)(perf_ring_head(aux) % aux->size)
		       : 0;
}

/*
 * Only a new mapping starts a ring from its beginning. Threads' events must stay, for their
 * children's sake. But mapping an event again waits for an RCU grace period, which does not come
 * while the CPUs are taken, so a CPU's event is replaced.
 */
static int perf_rewind(struct hardware *hardware, int32_t cpu, struct error *error)
{
	struct perf_cpu *own = perf_cpu(hardware, cpu);
	struct tracer tracer = own->tracer;
	uint8_t id;

	if (!hardware->plan->follows_threads) {
		perf_remove_cpu(hardware, cpu);
		return perf_add_cpu(hardware, &tracer, &id, error);
	}
	unmap_aux(own);
	return event_ring_remap(&own->events, error) ? -1 : map_aux(hardware, cpu, error);
}

static struct event_ring *perf_ring_of(struct hardware *hardware, int32_t cpu)
{
	return &perf_cpu(hardware, cpu)->events;
}

static int read_filters(const struct hardware *hardware, struct filters *filters,
			struct error *error)
{
	const struct live_settings *settings = &hardware->plan->settings;

	for (const char *const *text = settings->filters; text && *text; text++)
		if (filters_add(filters, *text, error))
			return -1;
	if (filters->file_count && !hardware->target->processes.count)
		return fail(error, "the kernel filters by file only for a command or -p, and not "
				   "for whole CPUs");
	if (filters->has_overlay_file)
		event_consumer_warn(
			hardware->consumer, ERROR_LIVE_SOURCE,
			"a filter's file is on overlayfs, where Linux 6.1 matches nothing; "
			"if no trace comes, run a copy from another file system");
	if (filters->file_count < filters->count && !settings->traces_kernel)
		return fail(error, "a filter on the kernel needs --all-kernel");
	return 0;
}

/*
 * To switch quickly between a parent and its child, the kernel may swap their events. A filter's
 * addresses go along, and are wrong once either has called exec. And the tracer runs on, so only a
 * context ID shows where the one thread's trace ends. From Linux 6.12, an inherited event that
 * samples counts prevents the swap. Before, one that is not inherited does so for the first
 * children.
 */
static void anchor_events(const struct hardware *hardware, struct event_list *anchors)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = PERF_ATTR_SIZE_VER5,
					.config = PERF_COUNT_SW_DUMMY,
					.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
					.inherit = true,
					.exclude_kernel = true };
	struct thread_walk walk;

	for (thread_walk_begin(&walk, &hardware->target->processes); thread_walk_next(&walk);) {
		if (event_list_add(anchors, &attr, walk.tid, NO_CPU) && errno == EINVAL) {
			attr.inherit = false;
			event_list_add(anchors, &attr, walk.tid, NO_CPU);
		}
	}
	thread_walk_end(&walk);
}

static int perf_open(struct hardware *hardware, struct error *error)
{
	const struct live_settings *settings = &hardware->plan->settings;
	size_t count = (size_t)hardware->plan->topology->cpu_count;
	struct perf_state *state = calloc(1, sizeof(*state) + count * sizeof(*state->cpus));

	if (!state)
		return fail(error, "out of memory");
	hardware->mode_state = state;
	if (settings->wants_timestamps)
		calibrate_timestamps(hardware->plan, hardware->consumer);
	if (settings->cycle_threshold && !pmu_has_cycle_threshold())
		event_consumer_warn(hardware->consumer, ERROR_LIVE_SOURCE,
				    "this kernel's cycle counts have a fixed threshold of 256");
	if (read_filters(hardware, &state->filters, error))
		return -1;
	if (state->filters.file_count || (hardware->plan->follows_threads &&
					  !topology_has_context_ids(hardware->plan->topology)))
		anchor_events(hardware, &state->anchors);
	return 0;
}

static int perf_close(struct hardware *hardware, struct error *error)
{
	struct perf_state *state = hardware->mode_state;

	(void)error;
	if (!state)
		return 0;
	event_list_close(&state->anchors);
	filters_fini(&state->filters);
	free(state);
	return 0;
}

const struct trace_mode perf_mode = { .features = { .name = "perf",
						    .follows_threads = true,
						    .has_filters = true,
						    .can_use_trbe = true,
						    .reports_switches = true },
				      .open = perf_open,
				      .close = perf_close,
				      .add_cpu = perf_add_cpu,
				      .remove_cpu = perf_remove_cpu,
				      .resume = perf_resume,
				      .pause = perf_pause,
				      .begin_collection = aux_reader_begin,
				      .take_record = aux_reader_take,
				      .end_collection = aux_reader_end,
				      .unread_bytes = most_unread,
				      .position = perf_position,
				      .stop_samples = perf_stop_samples,
				      .take_time_on = perf_take_time_on,
				      .aux = perf_aux_of,
				      .record = perf_record,
				      .trbe_position = perf_trbe_position,
				      .rewind = perf_rewind,
				      .ring = perf_ring_of };
