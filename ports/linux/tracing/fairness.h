/*
 * Keeps a sample's bursts fair to threads and signals.
 *
 * While the strobe switches tracing on, it keeps every other thread off its own CPU. Threads that
 * wake meanwhile, and signals that come, wait for it and then run at the very start of the burst.
 * So may a thread that was waiting anyway, since the scheduler picks anew. To count such a burst
 * would overstate them several times over, so it is rejected.
 *
 * A turn is so short that it has no time for a second thread. One that the scheduler displaces, or
 * that follows another, is seen too seldom. Nothing makes up for that, so such turns count as blind
 * time.
 */
#ifndef PORTS_LINUX_TRACING_FAIRNESS_H
#define PORTS_LINUX_TRACING_FAIRNESS_H

#include "ports/linux/sideband/roster.h"
#include "ports/linux/tracing/trace_finding.h"

/* All zero if the CPU just went on with what the strobe had interrupted. Zero is also the idle
 * task. */
struct upset {
	int32_t waiter_pid; /* whose thread, or handler of a signal, came in its place */
	int32_t displaced_pid, displaced_tid; /* the interrupted thread, if another came */
};

/* Starts as all zero. */
struct fairness {
	int32_t tid; /* the latest traced thread */
	/* Of the present burst. */
	bool is_rejected, has_trace;
	unsigned threads;
	/* Bursts since fairness_discount(). */
	uint64_t rejected, crowded, displaced;
};

static inline void fairness_begin_burst(struct fairness *fairness)
{
	fairness->is_rejected = fairness->has_trace = false;
	fairness->threads = 0;
}

/* Says how the present burst began. Only the roster's processes are traced. */
void fairness_take_upset(struct fairness *fairness, struct upset upset,
			 const struct roster *roster);

/* Sees each finding, and gives FAULT_UNFAIR to the chunks of a rejected burst. */
void fairness_judge(struct fairness *fairness, struct trace_finding *finding);

/* Corrects a report's `bursts` and `blind` for all that has been seen since the last call. */
void fairness_discount(struct fairness *fairness, struct coverage *figures, bool is_in_turns);

#endif
