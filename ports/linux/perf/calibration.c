#include "ports/linux/perf/calibration.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "decode/armv7/packet.h"
#include "decode/base/clock.h"
#include "decode/demux/deformatter.h"
#include "decode/etm4/packet.h"
#include "ports/linux/perf/pmu.h"
#include "ringbuf/perf_ring.h"

enum { SLEEP_MS = 20, SPIN_TURNS = 20000, RING_BYTES = 64 * 1024, MOST_BYTES = 16 * 1024 };

/* One short stretch of the agent's own trace. */
struct reading {
	bool has_timestamp;
	uint64_t ticks, ns;       /* the last timestamp, and the same moment on the agent's clock */
	uint64_t cycles, spin_ns; /* how long the stretch lasted */
};

/* Only one tracer is on, so all that is not padding is its trace. */
struct sole_stream {
	struct deformatter deformatter;
	struct id_stream trace, padding;
	uint8_t frames[MOST_BYTES + FRAME_SLACK];
	uint8_t bytes[MOST_BYTES + ETM4_MAX_PACKET + ARMV7_MAX_PACKET],
		discarded[MOST_BYTES + FRAME_SLACK];
};

static struct id_stream *open_stream(struct deformatter *deformatter, unsigned id)
{
	struct sole_stream *sole = CONTAINER_OF(deformatter, struct sole_stream, deformatter);

	return trace_id_is_valid(id) ? &sole->trace : &sole->padding;
}

/* The trace starts with a sync, as it does when a tracer starts. */
static void read_packets(struct reading *reading, const struct tracer *tracer, const uint8_t *at,
			 const uint8_t *end)
{
	struct etm4_parser parser;
	struct etm4_packet packet;

	etm4_parser_init(&parser, tracer);
	for (; at < end; at += packet.size) {
		etm4_parse(&parser, at, &packet);
		if (packet.type == ETM4_BAD || packet.size > end - at)
			break;
		etm4_accept(&parser, &packet);
		reading->has_timestamp |= packet.type == ETM4_TIMESTAMP;
		if (packet.type == ETM4_TIMESTAMP)
			reading->ticks = packet.timestamp;
		else if (packet.has_cycles)
			reading->cycles += packet.cycles;
	}
}

static void read_trace(struct reading *reading, struct perf_ring *aux, const struct tracer *tracer,
		       bool is_formatted)
{
	uint32_t size = perf_ring_distance(aux, perf_ring_head(aux));
	struct ring_span span = perf_ring_take(aux, size);
	struct sole_stream *sole =
		size <= MOST_BYTES && !span.pieces[1] ? calloc(1, sizeof(*sole)) : NULL;

	if (!sole)
		return;
	memcpy(is_formatted ? sole->frames : sole->bytes, span.pieces[0], size);
	sole->deformatter = (struct deformatter){ .open_stream = open_stream, .id = NO_TRACE_ID };
	sole->trace =
		(struct id_stream){ sole->bytes, sole->bytes + (is_formatted ? 0 : size), NULL };
	sole->padding = (struct id_stream){ sole->discarded, sole->discarded, NULL };
	if (is_formatted)
		deformat(&sole->deformatter, sole->frames, size / FRAME_SIZE);
	if (tracer_is_etm4(tracer))
		read_packets(reading, tracer, sole->bytes, sole->trace.out);
	else
		reading->has_timestamp =
			armv7_last_timestamp(tracer, sole->bytes, sole->trace.out, &reading->ticks);
	free(sole);
}

/* The last timestamp is that of the call which stops the tracer, just after the clock is read. */
static struct reading take_reading(int fd, struct perf_ring *aux, const struct tracer *tracer,
				   const struct sink *sink, unsigned turns)
{
	struct reading reading = { 0 };

	monotonic_ns(); /* so that its code is in memory */
	kernel.control_event(fd, PERF_EVENT_IOC_ENABLE, 0);

	uint64_t began_ns = monotonic_ns();

	for (volatile unsigned turn = 0; turn < turns; turn++)
		continue;
	reading.ns = monotonic_ns();
	kernel.control_event(fd, PERF_EVENT_IOC_DISABLE, 0);
	reading.spin_ns = reading.ns - began_ns;
	read_trace(&reading, aux, tracer, sink->kind != SINK_TRBE);
	return reading;
}

/* With timestamps, the two readings are far apart. With cycle counts, each is of a busy loop. */
static void read_twice(int fd, const struct tracer *tracer, const struct sink *sink,
		       bool counts_cycles, struct reading readings[2])
{
	size_t head_size = 2 * page_size(), size = (size_t)max64(RING_BYTES, page_size());
	struct perf_event_mmap_page *page = kernel.map_event(fd, head_size, 0, true);

	if (!page)
		return;
	page->aux_offset = head_size;
	page->aux_size = size;

	void *bytes = kernel.map_event(fd, size, head_size, true);

	if (bytes) {
		struct perf_ring aux = perf_aux_ring(page, bytes, (uint32_t)size);

		readings[0] = take_reading(fd, &aux, tracer, sink, counts_cycles ? SPIN_TURNS : 0);
		poll(NULL, 0, counts_cycles ? 0 : SLEEP_MS);
		readings[1] = take_reading(fd, &aux, tracer, sink, counts_cycles ? SPIN_TURNS : 0);
		munmap(bytes, size);
	}
	munmap(page, head_size);
}

/* The calling thread must be on the tracer's CPU. Readings that cannot be taken stay zero. */
static void trace_agent(const struct plan *plan, struct tracer tracer, bool counts_cycles,
			struct reading readings[2])
{
	const struct sink *sink = plan_sink_for(plan, tracer.cpu);
	struct plan own = *plan;
	union pmu_event event = { .attr = { .disabled = true, .exclude_hv = true } };
	struct error unused;

	readings[0] = readings[1] = (struct reading){ 0 };
	own.settings = (struct live_settings){ .traces_user = true,
					       .wants_timestamps = !counts_cycles,
					       .wants_cycles = counts_cycles };
	if (pmu_configure(&event, &tracer, sink, &own, &unused))
		return;

	/* An event bound to a CPU would leave a small ETR buffer, which the run would inherit. */
	int fd = kernel.open_event(&event.attr, 0, NO_CPU);

	if (fd < 0)
		return;
	read_twice(fd, &tracer, sink, counts_cycles, readings);
	close(fd);
}

/*
 * Returns whether the generator is off. An interrupt can only make a reading's cycles seem slower.
 */
static bool measure(const struct plan *plan, const struct tracer *tracer, struct clock_rates *rates)
{
	struct reading readings[2];

	trace_agent(plan, *tracer, false, readings);
	if (!readings[0].has_timestamp || !readings[1].has_timestamp)
		return false;
	if (readings[1].ticks > readings[0].ticks)
		rates->ticks = scale64(readings[1].ticks - readings[0].ticks, NS_PER_SECOND,
				       readings[1].ns - readings[0].ns);
	if (readings[1].ticks != readings[0].ticks)
		return false;
	trace_agent(plan, *tracer, true, readings);
	for (size_t i = 0; i < 2; i++)
		if (readings[i].spin_ns)
			rates->cycles =
				max64(rates->cycles, scale64(readings[i].cycles, NS_PER_SECOND,
							     readings[i].spin_ns));
	return true;
}

/* All of a SoC's tracers share one timestamp generator, so any will do. */
void calibrate_timestamps(const struct plan *plan, struct event_consumer *consumer)
{
	struct event event = { .type = EVENT_TICK_RATE };
	struct tracer tracer = { 0 };
	struct error unused;
	cpu_set_t allowed, only;
	bool is_off = false;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	FOR_EACH_CPU(cpu, plan) {
		CPU_ZERO(&only);
		cpus_add(&only, cpu);
		if (!cpus_has(&plan->cpus, cpu) || !plan_sink_for(plan, cpu) ||
		    sched_setaffinity(0, sizeof(only), &only))
			continue;
		if (!topology_describe(plan->topology, cpu, &tracer, &unused) &&
		    !tracer.counts_perf_time)
			is_off = measure(plan, &tracer, &event.rates);
		break;
	}
	sched_setaffinity(0, sizeof(allowed), &allowed);
	if (event.rates.ticks || event.rates.cycles)
		consumer->deliver(consumer, &event);
	if (is_off)
		event_consumer_warn(
			consumer, ERROR_LIVE_SOURCE,
			"the board's timestamp generator is off, so the trace has no time");
	else if (!event.rates.ticks && !tracer.counts_perf_time &&
		 !plan->settings.timing.timestamp_hz)
		event_consumer_warn(
			consumer, ERROR_LIVE_SOURCE,
			"the rate of the trace's timestamps could not be measured; times "
			"and triggers on them need --timestamp-frequency");
}
