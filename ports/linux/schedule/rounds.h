/*
 * The strobe's way round the CPUs.
 *
 * The CPU that switches tracing spends part of each burst on that, so the thread moves on after
 * each. A small sink would wrap before another CPU could end a burst. There each burst is a turn on
 * one CPU, which this thread ends by preempting the target (see turns.h).
 *
 * Every call is made under the strobe's lock, and those that move or sleep release it meanwhile.
 */
#ifndef PORTS_LINUX_SCHEDULE_ROUNDS_H
#define PORTS_LINUX_SCHEDULE_ROUNDS_H

#include <pthread.h>

#include "ports/linux/schedule/switch_log.h"
#include "ports/linux/schedule/turns.h"
#include "ports/linux/tracing/tracing.h"

struct rounds {
	struct tracing *tracing;
	pthread_mutex_t *lock;
	cpu_set_t own_cpus;
	uint64_t left_ns;        /* when the thread released the lock to move or sleep; or zero */
	uint64_t stays_until_ns; /* it does not move before, since it has got stuck */

	struct switch_log *logs; /* by CPU; NULL unless bursts are of threads' own events */
	const struct switch_log
		*log; /* of the latest rounds_mark(), until it shows an upset; or NULL */

	int32_t cpu; /* of the latest turn */
	struct turns turns;
	enum turn_outcome outcome;
};

/* The thread will run where the caller may. */
void rounds_init(struct rounds *rounds, struct tracing *tracing, pthread_mutex_t *lock);

/* Closes the logs. */
void rounds_fini(struct rounds *rounds);

/* Notes the present in the log of the thread's CPU. */
void rounds_mark(struct rounds *rounds);

/* Returns true, but only once, if that mark's log shows an upset. */
bool rounds_take_upset(struct rounds *rounds, struct upset *upset);

/* After a burst on all CPUs. */
void rounds_move_on(struct rounds *rounds);

/* Keeps to the next traced CPU, until rounds_leave(). */
void rounds_visit(struct rounds *rounds);
void rounds_leave(struct rounds *rounds);

/* Lets the target run there for about `length_ns`. */
void rounds_give_turn(struct rounds *rounds, uint64_t length_ns, uint64_t safe_ns);

/*
 * That turn gave so many bytes, which may have overflowed the sink. Returns whether the cost of
 * switching was known, so that the turn was as long as asked.
 */
bool rounds_learn(struct rounds *rounds, uint64_t safe_ns, uint32_t bytes, bool has_wrapped);

/* For another thread: frees `thread` if a busy real-time one keeps it from leaving a CPU. */
void rounds_rescue(struct rounds *rounds, pthread_t thread);

#endif
