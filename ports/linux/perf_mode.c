/*
 * Tracing through the cs_etm PMU: an event and an AUX ring for each CPU. A TRBE writes into its
 * ring directly. A shared sink's trace, from every CPU, goes to the ring of the last to stop.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "decode/model/registers.h"
#include "ports/linux/filter.h"
#include "ports/linux/pmu.h"
#include "ports/linux/tracing.h"

/* A CPU's event makes two records a burst; a thread's, two each time that it is scheduled. */
#define CPU_RECORD_BYTES (8 * KIB)

enum { TRBE_PADDING = 0x70 };

/* All zero unless the CPU is being traced. */
struct perf_cpu {
	struct event_ring events;
	struct perf_ring aux;
	uint64_t aux_head; /* when this collection began */
};

struct perf_state {
	struct trace_rings rings;
	struct tracing *tracing;
	struct filters filters;
	struct perf_cpu cpus[]; /* by number */
};

static struct perf_cpu *perf_cpu(const struct tracing *tracing, int32_t cpu)
{
	return &((struct perf_state *)tracing->mode_state)->cpus[cpu];
}

static int map_aux(struct tracing *tracing, int32_t cpu, struct error *error)
{
	struct perf_cpu *own = perf_cpu(tracing, cpu);
	struct perf_event_mmap_page *page = own->events.page;
	size_t size = (size_t)tracing->buffer_size;

	page->aux_offset = page_size() + own->events.data.size;
	page->aux_size = size;

	void *bytes = kernel.map_event(own->events.fds[0], size, (size_t)page->aux_offset);

	if (bytes) {
		own->aux = perf_aux_ring(page, bytes, (uint32_t)size);
		return 0;
	}
	tracing->is_size_refused = errno == ENOMEM || errno == EPERM;
	return fail(
		error, "cannot map an AUX ring of %zu KiB for CPU %d and %s: %s; %s", size / KIB,
		cpu, tracing->cpus[cpu].sink->name, strerror(errno),
		errno == EPERM
			? "raise kernel.perf_event_mlock_kb or ulimit -l"
			: "the kernel says this also when the tracer has no path to the sink (is "
			  "a funnel or replicator driver missing?), when trace IDs have run out, "
			  "and when the sink has no DMA memory (raise cma=) or no perf support "
			  "(try --source sysfs)");
}

static int set_filters(struct tracing *tracing, const struct tracer *tracer, struct error *error)
{
	const struct filters *filters = &((struct perf_state *)tracing->mode_state)->filters;
	/* The ETMv3 driver takes filters, and ignores them. */
	unsigned most = tracer_is_etm4(tracer) ? bits_of(tracer->idr[4], 3, 0) : 0;

	if (filters->count > most)
		return fail(error, "CPU %d can filter %u address ranges, and not %u", tracer->cpu,
			    most, filters->count);
	if (filters->count &&
	    event_ring_control(&perf_cpu(tracing, tracer->cpu)->events, PERF_EVENT_IOC_SET_FILTER,
			       (uintptr_t)filters->text))
		return fail(error, "the kernel refuses the address filters: %s", strerror(errno));
	return 0;
}

static void perf_remove_cpu(struct tracing *tracing, int32_t cpu)
{
	struct perf_cpu *own = perf_cpu(tracing, cpu);

	if (own->aux.size)
		munmap(own->aux.bytes, own->aux.size);
	own->aux = (struct perf_ring){ 0 };
	event_ring_close(&own->events);
}

/* A command's first burst is begun by the kernel, at its exec. */
static bool awaits_exec(const struct tracing *tracing)
{
	return !tracing->is_started && tracing->target->is_command;
}

static int perf_add_cpu(struct tracing *tracing, struct tracer *tracer, uint8_t *id,
			struct error *error)
{
	const struct process_set *processes = &tracing->target->processes;
	int32_t cpu = tracer->cpu;
	size_t size = processes->count ? plan_ring_size(tracing->plan) : CPU_RECORD_BYTES;
	struct perf_event_attr attr = { .disabled = true,
					.enable_on_exec = awaits_exec(tracing),
					.wakeup_watermark = (uint32_t)size / 4,
					.aux_watermark = (uint32_t)tracing->buffer_size / 4 };

	/* Newer kernels may pick another, and say so in a record when the tracer starts. */
	*id = legacy_trace_id(cpu);
	if (!pmu_configure(&attr, tracer, tracing->cpus[cpu].sink, &tracing->plan->settings,
			   error) &&
	    !event_ring_open(&perf_cpu(tracing, cpu)->events, &attr, processes, cpu, size, error) &&
	    !map_aux(tracing, cpu, error) && !set_filters(tracing, tracer, error))
		return 0;
	perf_remove_cpu(tracing, cpu);
	return -1;
}

static void perf_resume(struct tracing *tracing)
{
	if (awaits_exec(tracing))
		return;
	FOR_EACH_CPU(cpu, tracing->plan)
		event_ring_control(&perf_cpu(tracing, cpu)->events, PERF_EVENT_IOC_ENABLE, 0);
}

/* The most bytes that any AUX ring holds unread. */
static uint32_t most_unread(const struct tracing *tracing)
{
	uint64_t most = 0;

	FOR_EACH_CPU(cpu, tracing->plan) {
		const struct perf_ring *aux = &perf_cpu(tracing, cpu)->aux;

		if (aux->size)
			most = max64(most, perf_ring_distance(aux, perf_ring_head(aux)));
	}
	return (uint32_t)most;
}

/* Backwards, because an ETB10 copies into the ring of the event that started first. */
static bool perf_pause(struct tracing *tracing)
{
	for (int32_t cpu = tracing->plan->topology->cpu_count; cpu--;)
		event_ring_control(&perf_cpu(tracing, cpu)->events, PERF_EVENT_IOC_DISABLE, 0);
	/* The room for a burst is what is free when it starts. */
	return most_unread(tracing) <= tracing->buffer_size / 2;
}

static bool perf_has_unread_trace(const struct tracing *tracing)
{
	return most_unread(tracing);
}

static struct event_ring *perf_ring_of(struct tracing *tracing, int32_t cpu)
{
	return &perf_cpu(tracing, cpu)->events;
}

/* Passes bytes that no record announced: a TRBE's padding, or trace whose record was dropped. */
static void skip_to(struct tracing *tracing, struct perf_ring *aux, uint64_t position)
{
	uint32_t size = perf_ring_distance(aux, position);

	while (size && *perf_ring_take(aux, 1).pieces[0] == TRBE_PADDING)
		size--;
	if (size)
		perf_ring_take(aux, size - 1);
	event_consumer_loss(tracing->consumer, LOSS_UNCLAIMED_BYTES, size);
}

static void take_aux(struct tracing *tracing, const struct record *record)
{
	struct aux_record aux = record_aux(record);
	bool is_known = record->cpu >= 0 && record->cpu < tracing->plan->topology->cpu_count;
	struct perf_ring *ring = is_known ? &perf_cpu(tracing, record->cpu)->aux : NULL;

	aux_count_loss(&aux, tracing->consumer);
	if (!ring || !ring->size) {
		event_consumer_loss(tracing->consumer, LOSS_MISSING_BYTES, aux.size);
		return;
	}
	if ((aux.flags & AUX_TRUNCATED) && !aux.size)
		tracing_start_failed(tracing, record->cpu, "the tracer or the sink is busy");
	if (!aux.size)
		return;
	tracing->needs_restart |= aux.flags & AUX_TRUNCATED;
	skip_to(tracing, ring, aux.offset);
	if (perf_ring_distance(ring, aux.offset + aux.size) != aux.size) {
		event_consumer_loss(tracing->consumer, LOSS_MISSING_BYTES, aux.size);
		return;
	}

	struct ring_span span = perf_ring_take(ring, (uint32_t)aux.size);
	struct chunk chunk = { .cpu = record->cpu,
			       .pid = record->pid,
			       .tid = record->tid,
			       .is_formatted = !(aux.flags & AUX_RAW),
			       .size = aux.size,
			       .pieces = { span.pieces[0], span.pieces[1] },
			       .first_piece_size = span.first_size };

	tracing_deliver(tracing, &chunk, record->time);
}

static void take_record(struct trace_rings *rings, const struct record *record)
{
	if (record->type == RECORD_AUX)
		take_aux(CONTAINER_OF(rings, struct perf_state, rings)->tracing, record);
}

static unsigned read_records(struct trace_rings *rings, struct order *order)
{
	struct perf_state *state = CONTAINER_OF(rings, struct perf_state, rings);
	unsigned damaged = 0;

	FOR_EACH_CPU(cpu, state->tracing->plan)
		damaged += event_ring_collect(&state->cpus[cpu].events, order);
	return damaged;
}

/*
 * The kernel publishes an AUX record before it moves the ring's head. So whatever lies before the
 * head that is read first, and has no record by the end, will never get one, and is released.
 */
static void perf_collect(struct tracing *tracing)
{
	struct perf_cpu *cpus = perf_cpu(tracing, 0);
	uint64_t before = tracing->bytes_read;

	FOR_EACH_CPU(cpu, tracing->plan)
		if (cpus[cpu].aux.size)
			cpus[cpu].aux_head = perf_ring_head(&cpus[cpu].aux);
	sideband_collect(tracing->sideband);
	if (tracing->bytes_read != before)
		tracing_barrier(tracing);
	FOR_EACH_CPU(cpu, tracing->plan) {
		if (!cpus[cpu].aux.size)
			continue;
		skip_to(tracing, &cpus[cpu].aux, cpus[cpu].aux_head);
		perf_ring_release(&cpus[cpu].aux);
	}
}

static int read_filters(const struct tracing *tracing, struct filters *filters, struct error *error)
{
	const struct live_settings *settings = &tracing->plan->settings;

	for (const char *const *text = settings->filters; text && *text; text++)
		if (filters_add(filters, *text, error))
			return -1;
	if (filters->file_count && !tracing->target->processes.count)
		return fail(error, "the kernel filters by file only for a command or -p, and not "
				   "for whole CPUs");
	if (filters->file_count < filters->count && !settings->traces_kernel)
		return fail(error, "a filter on the kernel needs --all-kernel");
	return 0;
}

static int perf_open(struct tracing *tracing, struct error *error)
{
	size_t count = (size_t)tracing->plan->topology->cpu_count;
	struct perf_state *state = calloc(1, sizeof(*state) + count * sizeof(*state->cpus));

	if (!state)
		return fail(error, "out of memory");
	state->rings = (struct trace_rings){ read_records, take_record };
	state->tracing = tracing;
	tracing->mode_state = state;
	tracing->sideband->trace_rings = &state->rings;
	return read_filters(tracing, &state->filters, error);
}

static int perf_close(struct tracing *tracing, struct error *error)
{
	struct perf_state *state = tracing->mode_state;

	(void)error;
	tracing->sideband->trace_rings = NULL;
	if (state)
		filters_fini(&state->filters);
	free(state);
	return 0;
}

const struct trace_mode perf_mode = { .name = "perf",
				      .follows_threads = true,
				      .has_filters = true,
				      .can_use_trbe = true,
				      .open = perf_open,
				      .close = perf_close,
				      .add_cpu = perf_add_cpu,
				      .remove_cpu = perf_remove_cpu,
				      .resume = perf_resume,
				      .pause = perf_pause,
				      .collect = perf_collect,
				      .has_unread_trace = perf_has_unread_trace,
				      .ring = perf_ring_of };
