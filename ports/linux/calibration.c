#include "ports/linux/calibration.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/base/clock.h"
#include "decode/demux/deformatter.h"
#include "decode/etm4/packet.h"
#include "ports/linux/pmu.h"
#include "ringbuf/perf_ring.h"

enum { SLEEP_MS = 20, RING_BYTES = 64 * 1024, MOST_BYTES = 4096 };

/* One moment, on both clocks. */
struct reading {
	uint64_t ticks, ns;
};

/* Only one tracer is on, so all that is not padding is its trace. */
struct sole_stream {
	struct deformatter deformatter;
	struct id_stream trace, padding;
	uint8_t frames[MOST_BYTES + FRAME_SLACK];
	uint8_t bytes[MOST_BYTES + ETM4_MAX_PACKET], discarded[MOST_BYTES + FRAME_SLACK];
};

static struct id_stream *open_stream(struct deformatter *deformatter, unsigned id)
{
	struct sole_stream *sole = CONTAINER_OF(deformatter, struct sole_stream, deformatter);

	return trace_id_is_valid(id) ? &sole->trace : &sole->padding;
}

/* Returns zero if there is none. The trace starts with a sync, as it does when a tracer starts. */
static uint64_t last_timestamp(const struct tracer *tracer, const uint8_t *at, const uint8_t *end)
{
	struct etm4_parser parser;
	struct etm4_packet packet;
	uint64_t ticks = 0;

	etm4_parser_init(&parser, tracer);
	for (; at < end; at += packet.size) {
		etm4_parse(&parser, at, &packet);
		if (packet.type == ETM4_BAD || packet.size > end - at)
			break;
		etm4_accept(&parser, &packet);
		if (packet.type == ETM4_TIMESTAMP)
			ticks = packet.timestamp;
	}
	return ticks;
}

static uint64_t read_ticks(struct perf_ring *aux, const struct tracer *tracer, bool is_formatted)
{
	uint32_t size = perf_ring_distance(aux, perf_ring_head(aux));
	struct ring_span span = perf_ring_take(aux, size);
	struct sole_stream *sole =
		size <= MOST_BYTES && !span.pieces[1] ? calloc(1, sizeof(*sole)) : NULL;

	if (!sole)
		return 0;
	memcpy(is_formatted ? sole->frames : sole->bytes, span.pieces[0], size);
	sole->deformatter = (struct deformatter){ .open_stream = open_stream, .id = NO_TRACE_ID };
	sole->trace =
		(struct id_stream){ sole->bytes, sole->bytes + (is_formatted ? 0 : size), NULL };
	sole->padding = (struct id_stream){ sole->discarded, sole->discarded, NULL };
	if (is_formatted)
		deformat(&sole->deformatter, sole->frames, size / FRAME_SIZE);

	uint64_t ticks = last_timestamp(tracer, sole->bytes, sole->trace.out);

	free(sole);
	return ticks;
}

/* The last timestamp is that of the call which stops the tracer, just after the clock is read. */
static struct reading take_reading(int fd, struct perf_ring *aux, const struct tracer *tracer,
				   const struct sink *sink)
{
	monotonic_ns(); /* so that its code is in memory */
	kernel.control_event(fd, PERF_EVENT_IOC_ENABLE, 0);

	uint64_t now = monotonic_ns();

	kernel.control_event(fd, PERF_EVENT_IOC_DISABLE, 0);
	return (struct reading){ read_ticks(aux, tracer, sink->kind != SINK_TRBE), now };
}

static uint64_t measure_with(int fd, const struct tracer *tracer, const struct sink *sink)
{
	size_t head_size = 2 * page_size(), size = (size_t)max64(RING_BYTES, page_size());
	struct perf_event_mmap_page *page = kernel.map_event(fd, head_size, 0);
	struct reading first = { 0 }, last = { 0 };

	if (!page)
		return 0;
	page->aux_offset = head_size;
	page->aux_size = size;

	void *bytes = kernel.map_event(fd, size, head_size);

	if (bytes) {
		struct perf_ring aux = perf_aux_ring(page, bytes, (uint32_t)size);

		first = take_reading(fd, &aux, tracer, sink);
		poll(NULL, 0, SLEEP_MS);
		last = take_reading(fd, &aux, tracer, sink);
		munmap(bytes, size);
	}
	munmap(page, head_size);
	if (!first.ticks || last.ticks <= first.ticks)
		return 0;
	return (last.ticks - first.ticks) * NS_PER_SECOND / (last.ns - first.ns);
}

/* Returns the ticks in a second, or zero. The calling thread must be on that tracer's CPU. */
static uint64_t measure(const struct plan *plan, struct tracer *tracer)
{
	const struct sink *sink = plan_sink_for(plan, tracer->cpu);
	struct plan own = *plan;
	union pmu_event event = { .attr = { .disabled = true, .exclude_hv = true } };
	struct error unused;

	own.settings = (struct live_settings){ .traces_user = true, .wants_timestamps = true };
	if (pmu_configure(&event, tracer, sink, &own, &unused))
		return 0;

	int fd = kernel.open_event(&event.attr, 0, tracer->cpu, NO_GROUP);
	uint64_t rate = fd < 0 ? 0 : measure_with(fd, tracer, sink);

	if (fd >= 0)
		close(fd);
	return rate;
}

/* All of a SoC's tracers share one timestamp generator, so any will do. */
void calibrate_timestamps(const struct plan *plan, struct event_consumer *consumer)
{
	struct event event = { .type = EVENT_TICK_RATE };
	struct tracer tracer = { 0 };
	struct error unused;
	cpu_set_t allowed, only;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	FOR_EACH_CPU(cpu, plan) {
		CPU_ZERO(&only);
		cpus_add(&only, cpu);
		if (!cpus_has(&plan->cpus, cpu) || !plan_sink_for(plan, cpu) ||
		    sched_setaffinity(0, sizeof(only), &only))
			continue;
		if (!topology_describe(plan->topology, cpu, &tracer, &unused) &&
		    !tracer.counts_perf_time && tracer_is_etm4(&tracer))
			event.ticks_per_second = measure(plan, &tracer);
		break;
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
	if (event.ticks_per_second)
		consumer->deliver(consumer, &event);
	else if (!tracer.counts_perf_time)
		event_consumer_warn(
			consumer, ERROR_LIVE_SOURCE,
			"the rate of the trace's timestamps could not be measured; times "
			"need --timestamp-frequency");
}
