/*
 * Tracing through the cs_etm PMU: an event and an AUX ring for each CPU. A TRBE writes into its
 * ring directly. A shared sink's trace, from every CPU, goes to the ring of the last to stop.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "decode/model/registers.h"
#include "ports/linux/filter.h"
#include "ports/linux/pmu.h"
#include "ports/linux/state.h"

/* A CPU's event makes two records a burst; a thread's, two each time that it is scheduled. */
#define CPU_RECORD_BYTES (8 * KIB)
#define SMALLEST_AUX_BYTES (16 * KIB)

enum { TRBE_PADDING = 0x70 };

struct perf_state {
	struct filters filters;
	bool is_size_refused; /* a smaller ring may do */
};

static int map_aux(struct live *live, struct live_cpu *cpu, struct error *error)
{
	struct perf_state *state = live->mode_state;
	struct perf_event_mmap_page *page = cpu->trace.page;
	size_t size = (size_t)live->settings.buffer_size;

	page->aux_offset = page_size() + cpu->trace.data.size;
	page->aux_size = size;

	void *bytes = kernel.map_event(cpu->trace.fds[0], size, (size_t)page->aux_offset);

	if (bytes) {
		cpu->aux = perf_aux_ring(page, bytes, (uint32_t)size);
		return 0;
	}
	state->is_size_refused = errno == ENOMEM || errno == EPERM;
	return fail(
		error, "cannot map an AUX ring of %zu KiB for CPU %d and %s: %s; %s", size / KIB,
		cpu->number, cpu->sink->name, strerror(errno),
		errno == EPERM
			? "raise kernel.perf_event_mlock_kb or ulimit -l"
			: "the kernel says this also when the tracer has no path to the sink (is "
			  "a funnel or replicator driver missing?), when trace IDs have run out, "
			  "and when the sink has no DMA memory (raise cma=) or no perf support "
			  "(try --source sysfs)");
}

static int set_filters(struct live *live, struct live_cpu *cpu, const struct tracer *tracer,
		       struct error *error)
{
	const struct filters *filters = &((struct perf_state *)live->mode_state)->filters;
	/* The ETMv3 driver takes filters, and ignores them. */
	unsigned most = tracer_is_etm4(tracer) ? bits_of(tracer->idr[4], 3, 0) : 0;

	if (filters->count > most)
		return fail(error, "CPU %d can filter %u address ranges, and not %u", cpu->number,
			    most, filters->count);
	if (filters->count &&
	    event_ring_control(&cpu->trace, PERF_EVENT_IOC_SET_FILTER, (uintptr_t)filters->text))
		return fail(error, "the kernel refuses the address filters: %s", strerror(errno));
	return 0;
}

static void perf_remove_cpu(struct live_cpu *cpu)
{
	if (cpu->aux.size)
		munmap(cpu->aux.bytes, cpu->aux.size);
	cpu->aux = (struct perf_ring){ 0 };
	event_ring_close(&cpu->trace);
}

static bool awaits_exec(const struct live *live)
{
	return !live->is_started && live->family.roots == &live->command_pid;
}

static int perf_add_cpu(struct live *live, struct live_cpu *cpu, struct tracer *tracer, uint8_t *id,
			struct error *error)
{
	size_t size = live->family.count ? live_ring_size(live) : CPU_RECORD_BYTES;
	struct perf_event_attr attr = { .disabled = true,
					.enable_on_exec = awaits_exec(live),
					.wakeup_watermark = (uint32_t)size / 4,
					.aux_watermark = (uint32_t)live->settings.buffer_size / 4 };

	/* Newer kernels may pick another, and say so in a record when the tracer starts. */
	*id = legacy_trace_id(cpu->number);
	if (!pmu_configure(&attr, tracer, cpu->sink, &live->settings, error) &&
	    !event_ring_open(&cpu->trace, &attr, &live->family, cpu->number, size, error) &&
	    !map_aux(live, cpu, error) && !set_filters(live, cpu, tracer, error))
		return 0;
	perf_remove_cpu(cpu);
	return -1;
}

static int read_filters(struct live *live, struct filters *filters, struct error *error)
{
	for (const char *const *text = live->settings.filters; text && *text; text++)
		if (filters_add(filters, *text, error))
			return -1;
	if (filters->file_count && !live->family.count)
		return fail(error, "the kernel filters by file only for a command or -p, and not "
				   "for whole CPUs");
	if (filters->file_count < filters->count && !live->settings.traces_kernel)
		return fail(error, "a filter on the kernel needs --all-kernel");
	return 0;
}

/* The limit on locked memory is for all rings together, so they all shrink alike. */
static int perf_open(struct live *live, struct error *error)
{
	struct perf_state *state = live->mode_state = calloc(1, sizeof(*state));
	uint64_t *size = &live->settings.buffer_size, wanted = *size;

	if (!state)
		return fail(error, "out of memory");
	if (read_filters(live, &state->filters, error))
		return -1;
	live->has_sideband = true;
	while (live_add_cpus(live, error)) {
		if (!state->is_size_refused || *size <= max64(SMALLEST_AUX_BYTES, page_size()))
			return -1;
		FOR_EACH_CPU(cpu, live)
			live_remove_cpu(live, cpu);
		state->is_size_refused = false;
		*size /= 2;
	}
	if (*size < wanted)
		event_consumer_warn(
			live->consumer, ERROR_LIVE_SOURCE,
			"the kernel refused AUX rings of %" PRIu64 " KiB, so they have %" PRIu64
			" KiB; the limits are kernel.perf_event_mlock_kb, ulimit -l and cma=",
			wanted / KIB, *size / KIB);
	return 0;
}

static int perf_close(struct live *live, struct error *error)
{
	struct perf_state *state = live->mode_state;

	(void)error;
	if (state)
		filters_fini(&state->filters);
	free(state);
	return 0;
}

static void perf_resume(struct live *live)
{
	if (awaits_exec(live))
		return;
	FOR_EACH_CPU(cpu, live)
		event_ring_control(&cpu->trace, PERF_EVENT_IOC_ENABLE, 0);
}

/* Backwards, because an ETB10 copies into the ring of the event that started first. */
static bool perf_pause(struct live *live)
{
	bool has_room = true;

	for (int32_t number = live->topology.cpu_count; number--;)
		event_ring_control(&live->cpus[number].trace, PERF_EVENT_IOC_DISABLE, 0);
	/* The room for a burst is what is free when it starts. */
	FOR_EACH_CPU(cpu, live)
		if (cpu->aux.size)
			has_room &= perf_ring_distance(&cpu->aux, perf_ring_head(&cpu->aux)) <=
				    cpu->aux.size / 2;
	return has_room;
}

/* Passes bytes that no record announced: a TRBE's padding, or trace whose record was dropped. */
static void skip_to(struct live *live, struct live_cpu *cpu, uint64_t position)
{
	uint32_t size = perf_ring_distance(&cpu->aux, position);

	while (size && *perf_ring_take(&cpu->aux, 1).pieces[0] == TRBE_PADDING)
		size--;
	if (size)
		perf_ring_take(&cpu->aux, size - 1);
	event_consumer_loss(live->consumer, LOSS_UNCLAIMED_BYTES, size);
}

static void perf_take_aux(struct live *live, const struct record *record)
{
	struct aux_record aux = record_aux(record);
	bool is_known = record->cpu >= 0 && record->cpu < live->topology.cpu_count;
	struct live_cpu *cpu = is_known ? &live->cpus[record->cpu] : NULL;

	aux_count_loss(&aux, live->consumer);
	if (!cpu || !cpu->aux.size) {
		event_consumer_loss(live->consumer, LOSS_MISSING_BYTES, aux.size);
		return;
	}
	if ((aux.flags & AUX_TRUNCATED) && !aux.size)
		live_start_failed(live, cpu, "the tracer or the sink is busy");
	if (!aux.size)
		return;
	live->needs_restart |= aux.flags & AUX_TRUNCATED;
	skip_to(live, cpu, aux.offset);
	if (perf_ring_distance(&cpu->aux, aux.offset + aux.size) != aux.size) {
		event_consumer_loss(live->consumer, LOSS_MISSING_BYTES, aux.size);
		return;
	}

	struct ring_span span = perf_ring_take(&cpu->aux, (uint32_t)aux.size);
	struct chunk chunk = { .pid = record->pid,
			       .tid = record->tid,
			       .is_formatted = !(aux.flags & AUX_RAW),
			       .size = aux.size,
			       .pieces = { span.pieces[0], span.pieces[1] },
			       .first_piece_size = span.first_size };

	live_deliver_chunk(live, cpu, &chunk, record->time);
}

/* A record is published before the head that covers it, so one that has not come never will. */
static void perf_collect(struct live *live)
{
	uint64_t before = live->source.bytes_read;

	FOR_EACH_CPU(cpu, live)
		if (cpu->aux.size)
			cpu->aux_head = perf_ring_head(&cpu->aux);
	sideband_collect(live);
	if (live->source.bytes_read != before)
		live_barrier(live);
	FOR_EACH_CPU(cpu, live) {
		if (!cpu->aux.size)
			continue;
		skip_to(live, cpu, cpu->aux_head);
		perf_ring_release(&cpu->aux);
	}
}

const struct mode perf_mode = { .name = "perf",
				.open = perf_open,
				.close = perf_close,
				.add_cpu = perf_add_cpu,
				.remove_cpu = perf_remove_cpu,
				.resume = perf_resume,
				.pause = perf_pause,
				.collect = perf_collect,
				.take_aux = perf_take_aux };
