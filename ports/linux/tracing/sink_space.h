/* How much room the sinks have left, and how soon trace could use it up. */
#ifndef PORTS_LINUX_TRACING_SINK_SPACE_H
#define PORTS_LINUX_TRACING_SINK_SPACE_H

#include "ports/linux/tracing/tracing.h"

/* Stopping the target takes some tens of microseconds, in which it must not fill the sink. */
#define SHORTEST_STOP_NS UINT64_C(50000)

/* A timer on the target's own CPU stops it at once, but counts in steps of about 40 ns. */
#define SHORTEST_TURN_NS UINT64_C(200)

/* The traced CPU with the least room for each CPU that shares its sink. NULL if none is traced. */
const struct traced_cpu *sink_space_tightest_cpu(const struct tracing *tracing);

/* How long all CPUs may make the densest trace before they have filled half of some sink. */
uint64_t sink_space_safe_ns(const struct tracing *tracing);

/* The least of that with which --lossless can work: one of the two above. */
uint64_t sink_space_least_safe_ns(const struct tracing *tracing);

/*
 * Raises the peak rate to half as much again as a burst has shown, in `busy_ns` of the CPUs' time,
 * or doubles it if the sink overflowed. The rate never falls, and leaves that least time safe.
 */
void sink_space_learn(struct tracing *tracing, const struct burst *burst, uint64_t busy_ns);

/*
 * Takes the time that a full slice took to decode. A long hold must lend the CPUs, and the rings
 * need room for that trace. So while decoding is slow, less than a quarter of a sink counts as
 * full.
 */
void sink_space_pace(struct tracing *tracing, uint64_t decoding_ns);

/* Whether every sink's level can be read while it runs. */
bool sink_space_is_visible(const struct tracing *tracing);

/*
 * Whether a sink may be a quarter full. A sink whose level cannot be read is taken to have had
 * `busy_ns` of the densest trace. Between turns it is empty.
 */
bool sink_space_has_full_sink(const struct tracing *tracing, uint64_t busy_ns);

/* Whether an AUX ring is a quarter full. */
bool sink_space_has_full_ring(const struct tracing *tracing);

/* Whether either is. */
bool sink_space_is_running_out(const struct tracing *tracing, uint64_t busy_ns);

/* Whether the AUX rings can take half a sink more, before what they have is decoded. */
bool sink_space_allows_overlap(const struct tracing *tracing);

/*
 * Whether every ring can take what half the safe time may bring. Only for a mode with rings.
 * Another thread may be collecting meanwhile.
 */
bool sink_space_allows_loan(struct tracing *tracing);

/* The same for a short burst. */
bool sink_space_allows_burst(struct tracing *tracing);

/* The same for a third of the sink, and some short bursts after that. */
bool sink_space_is_ample(struct tracing *tracing);

/* Whether a quarter of some trace event's data ring waits to be read. */
bool sink_space_has_records(struct tracing *tracing);

#endif
