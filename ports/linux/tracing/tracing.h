/*
 * Tracing while it is under way: which CPUs are traced, and how their trace becomes chunks. Trace
 * flows one way: from the rings to the record queue, to the mode, whose findings are judged, and
 * then to the consumer.
 */
#ifndef PORTS_LINUX_TRACING_TRACING_H
#define PORTS_LINUX_TRACING_TRACING_H

#include "ports/linux/board/idle_guard.h"
#include "ports/linux/tracing/completeness.h"
#include "ports/linux/tracing/fairness.h"
#include "ports/linux/tracing/flight_recorder.h"
#include "ports/linux/tracing/record_queue.h"

/* Is told how far a collection has come (tracing_position()), before each start and each chunk. */
struct trace_follower {
	void (*reach)(struct trace_follower *follower, uint32_t position);
};

struct tracing {
	const struct plan *plan;
	const struct trace_mode *mode;
	struct sideband *sideband;
	struct event_consumer *consumer;
	struct hardware hardware;
	struct record_queue records;
	struct completeness completeness;
	struct fairness fairness;
	struct idle_guard idle_guard;
	struct flight_recorder *recorder; /* NULL unless the plan has one */
	struct trace_follower *follower;  /* may be set */

	_Atomic uint64_t peak_bytes_per_us; /* of one CPU's densest trace */
	_Atomic unsigned slice_halvings;    /* for a decoder that is slow; see sink_space_pace() */

	uint64_t resume_time; /* of the last record before the first tracer last came on */
	bool awaits_start;    /* the next tracer's start says when a gap ended */
	uint64_t bytes_read;  /* in all */
	uint64_t bytes_before_fetch;
	uint64_t held_ns;      /* of the target, before the next chunk; for a hold to add to */
	uint64_t silent_ns;    /* that the target has run while traced, with no byte so far */
	struct burst burst;    /* what has been delivered since tracing_end_burst() */
	bool has_sought_users; /* a failed start has been blamed on whoever else is tracing */
};

/* Opens the mode, for the sideband's target. tracing_close() follows, even on failure. */
int tracing_open(struct tracing *tracing, const struct trace_mode *mode, struct sideband *sideband,
		 struct error *error);

/* Releases every CPU and puts the machine back. `tracing` may be all zero, or closed. */
int tracing_close(struct tracing *tracing, struct error *error);

/* Readies an online CPU, while tracing is off, and describes its tracer to the consumer. */
int tracing_add_cpu(struct tracing *tracing, int32_t cpu, struct error *error);

/* Releases a CPU, if it is being traced. */
void tracing_remove_cpu(struct tracing *tracing, int32_t cpu);

/* Halves the buffers if the kernel refused their size, or may have, and returns whether to try
 * again. */
bool tracing_shrink_buffers(struct tracing *tracing);

/* Switches tracing on. A tracer that does not start is warned of, now or when next collecting. */
void tracing_resume(struct tracing *tracing);

/* Switches tracing off. Returns whether there is room to resume before collecting. */
bool tracing_pause(struct tracing *tracing);

/*
 * Switches tracing on or off and does nothing else, so another thread may be collecting
 * meanwhile. Only for a mode with rings.
 */
void tracing_switch_aside(struct tracing *tracing, bool is_on);

/* The same for one CPU, while the others are on. */
void tracing_switch_cpu_aside(struct tracing *tracing, int32_t cpu, bool is_on);

/*
 * As tracing_resume() in such a mode, but reads and delivers nothing. No thread may be collecting.
 */
void tracing_resume_aside(struct tracing *tracing);

/* Whether a tracer has stopped or failed to start, and so must be switched off and on again. */
bool tracing_must_restart(const struct tracing *tracing);

/* Delivers the trace that has arrived, after the sideband that explains it. */
void tracing_collect(struct tracing *tracing);

/*
 * The two halves of tracing_collect(). What arrives after the first is left for the next
 * collection, and the second may run while another thread switches tracing aside.
 */
void tracing_fetch(struct tracing *tracing);
void tracing_deliver(struct tracing *tracing);

/* Whether trace or its records wait to be collected. Only for a mode with rings. */
bool tracing_has_unread(struct tracing *tracing);

/* How many bytes wait in the fullest AUX ring; zero in a mode that has no such rings. */
uint32_t tracing_unread_bytes(const struct tracing *tracing);

/*
 * For whole CPUs, once tracing is off: for how long each was traced since the last call, on
 * average. CPUs start and stop in turn, so that differs from the wall time. Returns `wall_ns` if it
 * is unknown.
 */
uint64_t tracing_take_time_on(struct tracing *tracing, uint64_t wall_ns);

/* For a follower: delivers the flight recorder's clips of a burst, and frees them. */
void tracing_count_clips(struct tracing *tracing, struct clip *clips);

/* The same for a trigger's clips, but for chunks that ended before `since`. */
void tracing_show_clips(struct tracing *tracing, struct clip *clips, uint64_t since);

/* Fails if the first attempt to switch tracing on did. After this, failures are only warned of. */
int tracing_confirm_start(struct tracing *tracing, struct error *error);

/*
 * Says that the target may have run untraced between the last chunk and tracing_resume(). An exec
 * in that gap is then known to be older than the next chunk.
 */
void tracing_mark_gap(struct tracing *tracing);

/* The same for a follower, at the place that the collection has reached. */
void tracing_mark_gap_here(struct tracing *tracing);

/*
 * How many bytes the kernel has put in all the AUX rings, which any thread may ask; or how many
 * have been read. The count starts anywhere, wraps, and jumps when a CPU is added or removed. Only
 * for a mode with rings.
 */
uint32_t tracing_position(const struct tracing *tracing, bool of_reader);

/*
 * Whole CPUs are switched in turn, and one in a deep idle state takes longer to answer than a burst
 * lasts. This wakes them all together, and keeps them awake until the guard is released.
 */
void tracing_wake_cpus(const struct tracing *tracing, struct idle_guard *guard);

/*
 * Returns what has been delivered since the last call, for a burst of `length_ns` in which the
 * target ran for `ran_ns`. Warns once the target has run for long, and no trace has ever come.
 */
struct burst tracing_end_burst(struct tracing *tracing, uint64_t length_ns, uint64_t ran_ns);

/*
 * A TRBE stops, and loses trace, at the end of its ring. This takes each that is past a quarter of
 * the way back to the start. The target must be held, and all trace collected.
 */
void tracing_rewind(struct tracing *tracing);

/* Whether tracing_rewind() would have work, once the trace that has arrived is collected. */
bool tracing_must_rewind(const struct tracing *tracing);

#endif
