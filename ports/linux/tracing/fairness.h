/*
 * Keeps a sample's bursts fair to threads and signals.
 *
 * While the strobe switches tracing on, it keeps every other thread off its own CPU. Threads that
 * wake meanwhile, and signals that come, wait for it and then run at the very start of the burst.
 * So may a thread that was waiting anyway, since the scheduler picks anew. To count such a burst
 * would overstate them several times over, so it is rejected.
 *
 * Nothing makes up for these, so they count as blind time:
 *  - A turn that one thread loses to another, or that has no time left for a second.
 *  - Part of a rejected turn, since timers with slack expire early, with the strobe's own.
 *  - A burst that a real-time thread has put off until it slept.
 *  - Without a switch log, a burst in which a thread sleeps: others then favour its wake-ups.
 *  - A quarter of all bursts, once a real-time thread has evaded a small sink's turns. They see
 *    little on the strobe's CPU, which that thread avoids, so it can get twice its share.
 */
#ifndef PORTS_LINUX_TRACING_FAIRNESS_H
#define PORTS_LINUX_TRACING_FAIRNESS_H

#include "ports/linux/sideband/roster.h"
#include "ports/linux/tracing/trace_finding.h"

/* All zero if the CPU went on with what the strobe had interrupted. The idle task is zero too. */
struct upset {
	int32_t waiter_pid; /* whose thread, or handler of a signal, came in its place */
	int32_t pid, tid;   /* the thread that ran before the strobe, if another came after */
	bool has_slept;     /* that thread left the CPU by itself */
};

enum burst_kind { BURSTS_ORDINARY, BURSTS_IN_TURNS, BURSTS_FOR_EVADED_TURNS };

/* Starts as all zero. */
struct fairness {
	int32_t tid;    /* the latest traced thread */
	bool lacks_log; /* so upsets are not seen */
	/* Of the present burst. */
	bool is_rejected, has_trace, has_sleep;
	unsigned threads;
	uint64_t rejected; /* bursts that have yet to be taken off a report */
	struct stretch_draws {
		uint64_t ran, covered, bursts, blind;
		uint32_t crowded, waited, displaced, blocked, sleepy;
	} stretch;
};

static inline void fairness_begin_burst(struct fairness *fairness)
{
	fairness->is_rejected = fairness->has_trace = fairness->has_sleep = false;
	fairness->threads = 0;
}

/* Says how the present burst began. Only the roster's processes are traced. */
void fairness_take_upset(struct fairness *fairness, struct upset upset,
			 const struct roster *roster);

/* Sees each finding, and gives FAULT_UNFAIR to the chunks of a rejected burst. */
void fairness_judge(struct fairness *fairness, struct trace_finding *finding);

/* Corrects a report's `bursts`, and adds the blind time that its stretch has turned out to have. */
void fairness_discount(struct fairness *fairness, struct coverage *figures, enum burst_kind kind);

#endif
