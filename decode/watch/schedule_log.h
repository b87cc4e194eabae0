/*
 * What the scheduler has done lately, on all CPUs: when a thread was off its CPU, who had that CPU,
 * and who woke it. Times are on perf's clock.
 */
#ifndef DECODE_WATCH_SCHEDULE_LOG_H
#define DECODE_WATCH_SCHEDULE_LOG_H

#include "decode/task/tasks.h"

struct schedule_entry {
	uint64_t time;
	struct schedule_event event;
};

/* All zero, it is empty. It takes its memory at the first event, and keeps the latest. */
struct schedule_log {
	struct schedule_entry *entries;
	uint64_t first, end; /* entries are numbered from the first ever */
};

/* A time in which a thread was off the CPUs. */
struct wait {
	uint64_t out, runnable, in; /* the last is the log's latest time if it has not ended */
	uint64_t first_entry;
	int32_t waker; /* NO_TASK if it did not sleep, or has not been woken */
	int16_t left_cpu, cpu;
};

/* Adds an event, in time order. */
void schedule_log_add(struct schedule_log *log, const struct schedule_event *event, uint64_t time);

/* Frees the entries. */
void schedule_log_fini(struct schedule_log *log);

/*
 * Steps to the thread's wait before `*wait`, whose `first_entry` starts as the log's `end`. Returns
 * false if none ended at or after `since`.
 */
bool schedule_previous_wait(const struct schedule_log *log, int32_t tid, uint64_t since,
			    struct wait *wait);

/*
 * Finds the wait that lasted most nearly `length_ns`, among those that ended at or after `since`.
 * That is how an absence in the trace is found here, since the two need not share a clock.
 *
 * A thread can be preempted again before it is back in traced code. So the match may be several
 * waits joined into one, if that leaves less of the absence unexplained.
 */
bool schedule_match_wait(const struct schedule_log *log, int32_t tid, uint64_t since,
			 uint64_t length_ns, struct wait *match);

/* Gets the switch with which a thread's turn on the CPU ended, and the part of it in a wait. */
typedef void turn_visitor(void *context, const struct schedule_event *end, uint64_t from,
			  uint64_t to);

/*
 * Visits the turns of those who had the CPU that the thread left, and then the one it waited for.
 */
void schedule_visit_turns(const struct schedule_log *log, const struct wait *wait,
			  turn_visitor *visit, void *context);

/* For how long coretap had the CPU while the thread could have run. */
uint64_t schedule_own_ns(const struct schedule_log *log, const struct wait *wait,
			 struct tasks *tasks);

/* The same, for all the thread's waits that ended between those times. */
uint64_t schedule_own_ns_between(const struct schedule_log *log, int32_t tid, uint64_t since,
				 uint64_t until, struct tasks *tasks);

/* Whether it was coretap that preempted the thread, whoever else ran before the wait ended. */
bool schedule_began_with_own(const struct schedule_log *log, struct wait wait, struct tasks *tasks);

/* The last switch away from a thread, which names it; or NULL. */
const struct schedule_event *schedule_find_thread(const struct schedule_log *log, int32_t tid);

#endif
