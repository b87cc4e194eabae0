/* The last taken branches of the threads that ran last, for incidents. */
#ifndef DECODE_WATCH_BRANCH_HISTORY_H
#define DECODE_WATCH_BRANCH_HISTORY_H

#include "decode/count/counters.h"
#include "decode/watch/watched_cpu.h"

enum { HISTORIES_KEPT = 32 };

/* The branches name functions by their numbers; 0 is unreadable code. */
struct branch_history {
	int32_t tid;
	uint64_t count; /* ever added; the ring has the last of them */
	struct incident_branch ring[INCIDENT_MAX_BRANCHES];
	struct incident_branch pending; /* taken, with its target still to come; else all zero */
};

/* All zero, it is empty. A thread's history goes when another thread needs its place. */
struct branch_histories {
	struct branch_history threads[HISTORIES_KEPT];
};

/* Returns the thread's history, which may be empty. */
struct branch_history *branch_history_of(struct branch_histories *histories, int32_t tid);

/* Adds the branches of `recent`, and empties `recent`. */
void branch_history_absorb(struct branch_history *history, const struct counters *counters,
			   struct recent_paths *recent);

/* Says that the pending branch has led to unreadable code at `pc`. */
void branch_history_unreadable(struct branch_history *history, uint64_t pc);

#endif
