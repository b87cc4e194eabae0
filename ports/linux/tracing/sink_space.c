#include "ports/linux/tracing/sink_space.h"

#include "decode/base/bytes.h"

enum { NS_PER_US = 1000 };

/* No turn fills more of a sink, unless the trace is denser than was thought possible. */
enum { CROWDED_PERCENT = 80 };

static uint64_t room_for_each(const struct tracing *tracing, const struct traced_cpu *traced)
{
	uint64_t sharers = 0;

	FOR_EACH_CPU(cpu, tracing->plan)
		sharers += tracing->hardware.cpus[cpu].sink == traced->sink;
	if (tracing->plan->takes_turns || tracing->hardware.is_in_turns)
		return traced->room;
	return traced->room / max64(sharers, 1);
}

/*
 * Whether a CPU is traced, and into another sink than the CPU before it. That spares a second look
 * at most sinks.
 */
static bool starts_sink(const struct tracing *tracing, int32_t cpu)
{
	const struct traced_cpu *traced = &tracing->hardware.cpus[cpu];

	return traced->sink && (!cpu || traced[-1].sink != traced->sink);
}

const struct traced_cpu *sink_space_tightest_cpu(const struct tracing *tracing)
{
	const struct traced_cpu *tightest = NULL;

	FOR_EACH_CPU(cpu, tracing->plan)
		if (starts_sink(tracing, cpu) &&
		    (!tightest || room_for_each(tracing, &tracing->hardware.cpus[cpu]) <
					  room_for_each(tracing, tightest)))
			tightest = &tracing->hardware.cpus[cpu];
	return tightest;
}

static uint64_t least_room(const struct tracing *tracing)
{
	const struct traced_cpu *tightest = sink_space_tightest_cpu(tracing);

	return tightest ? room_for_each(tracing, tightest) : tracing->hardware.buffer_size;
}

uint64_t sink_space_safe_ns(const struct tracing *tracing)
{
	return least_room(tracing) / 2 * NS_PER_US / tracing->peak_bytes_per_us;
}

uint64_t sink_space_least_safe_ns(const struct tracing *tracing)
{
	return tracing->plan->takes_turns ? SHORTEST_TURN_NS : SHORTEST_STOP_NS;
}

/* A few bytes say little of a rate, since every start of a tracer makes some. */
void sink_space_learn(struct tracing *tracing, const struct burst *burst, uint64_t busy_ns)
{
	uint64_t room = least_room(tracing), rate = tracing->peak_bytes_per_us;

	if (burst->fill_percent >= (tracing->plan->takes_turns ? CROWDED_PERCENT : 100))
		rate *= 2;
	else if (busy_ns && burst->bytes >= room / 8)
		rate = burst->bytes * NS_PER_US / busy_ns * 3 / 2;
	rate = min64(rate, room / 2 * NS_PER_US / sink_space_least_safe_ns(tracing));
	tracing->peak_bytes_per_us = max64(tracing->peak_bytes_per_us, rate);
}

void sink_space_pace(struct tracing *tracing, uint64_t decoding_ns)
{
	enum { LONG_HOLD_NS = 200000000, MOST_HALVINGS = 3 };
	unsigned halvings = tracing->slice_halvings;

	if (decoding_ns > LONG_HOLD_NS && halvings < MOST_HALVINGS)
		halvings++;
	else if (decoding_ns < LONG_HOLD_NS / 4 && halvings)
		halvings--;
	tracing->slice_halvings = halvings;
}

bool sink_space_is_visible(const struct tracing *tracing)
{
	FOR_EACH_CPU(cpu, tracing->plan)
		if (tracing->hardware.cpus[cpu].sink && !tracing->hardware.cpus[cpu].shows_fill)
			return false;
	return true;
}

bool sink_space_has_full_ring(const struct tracing *tracing)
{
	return tracing_unread_bytes(tracing) >= tracing->hardware.buffer_size / 4;
}

/* An ETR that has been drained keeps its write pointer until it starts again. */
static bool is_quarter_full(const struct tracing *tracing, const struct traced_cpu *traced,
			    uint64_t busy_ns)
{
	uint64_t quarter = traced->room / 4 >> tracing->slice_halvings;

	if (!traced->shows_fill)
		return busy_ns * tracing->peak_bytes_per_us / NS_PER_US >= quarter;
	return sink_etr_fill(traced->sink) >= quarter &&
	       (!tracing->plan->follows_threads || sink_is_in_use(traced->sink));
}

bool sink_space_has_full_sink(const struct tracing *tracing, uint64_t busy_ns)
{
	if (tracing->plan->takes_turns)
		return false;
	FOR_EACH_CPU(cpu, tracing->plan)
		if (starts_sink(tracing, cpu) &&
		    is_quarter_full(tracing, &tracing->hardware.cpus[cpu], busy_ns))
			return true;
	return false;
}

/* Threads' events drain the sink into the AUX rings as they go, so those can fill up too. */
bool sink_space_is_running_out(const struct tracing *tracing, uint64_t busy_ns)
{
	return sink_space_has_full_sink(tracing, busy_ns) || sink_space_has_full_ring(tracing);
}

/* Whether no data ring and no AUX ring is more than so many eighths full. */
static bool rings_are_within(struct tracing *tracing, uint32_t data_eighths, uint32_t aux_eighths)
{
	FOR_EACH_CPU(cpu, tracing->plan) {
		const struct event_ring *ring = tracing->mode->ring(&tracing->hardware, cpu);
		/* One burst's copies of stacks can take a quarter of the ring. */
		uint64_t eighths = min64(data_eighths, ring->sampler & SAMPLER_OF_COPIES ? 6 : 8);

		if (ring->page && perf_ring_in_use(&ring->data) > ring->data.size / 8 * eighths)
			return false;
	}
	return tracing_unread_bytes(tracing) <= tracing->hardware.buffer_size / 8 * aux_eighths;
}

static bool has_room(const struct event_ring *ring)
{
	return !ring->page || perf_ring_in_use(&ring->data) <= ring->data.size / 2;
}

bool sink_space_allows_loan(struct tracing *tracing)
{
	uint64_t most = tracing->hardware.buffer_size / 8 * 5;

	FOR_EACH_CPU(cpu, tracing->plan)
		if (tracing->mode->trbe_position(&tracing->hardware, cpu) > most ||
		    !has_room(sideband_ring(tracing->sideband, cpu)) ||
		    !has_room(tracing->mode->ring(&tracing->hardware, cpu)))
			return false;
	return tracing_unread_bytes(tracing) <= most;
}

bool sink_space_allows_overlap(const struct tracing *tracing)
{
	return !tracing_must_rewind(tracing) &&
	       tracing_unread_bytes(tracing) <= tracing->hardware.buffer_size / 8 * 3;
}

bool sink_space_has_records(struct tracing *tracing)
{
	return !rings_are_within(tracing, 2, 8);
}

/* The flight recorder's trace is not read in the rings. */
bool sink_space_allows_burst(struct tracing *tracing)
{
	if (tracing->recorder)
		return rings_are_within(tracing, 7, 8) &&
		       !flight_recorder_is_behind(tracing->recorder);
	return rings_are_within(tracing, 7, 7);
}

bool sink_space_is_ample(struct tracing *tracing)
{
	return rings_are_within(tracing, 4, 3);
}
