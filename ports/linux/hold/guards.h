/*
 * Guards: a thread for each traced CPU, which keeps other threads off that CPU by spinning there at
 * a real-time priority. What a guard preempts sees only a slow CPU.
 *
 * Only one thread at a time may give orders, and its priority must be above the guards'.
 */
#ifndef PORTS_LINUX_HOLD_GUARDS_H
#define PORTS_LINUX_HOLD_GUARDS_H

#include <stdatomic.h>

#include "ports/linux/os/bell.h"
#include "ports/linux/plan/plan.h"

struct guard;

struct guards {
	struct guard *each;
	size_t count;
	int priority;
	atomic_uint round;  /* counts the calls of guards_take() */
	struct bell report; /* a guard has started, or has taken its CPU */
};

/* Starts a resting guard for each of the plan's CPUs. guards_fini() follows, even on failure. */
int guards_init(struct guards *guards, const struct plan *plan, int priority, struct error *error);

/* Ends the threads. Accepts guards that are all zero. */
void guards_fini(struct guards *guards);

/*
 * Takes each CPU that is online and open to the agent. Returns false if one that was given back has
 * not come free after a tenth of a second, as when a thread of a higher priority is busy there.
 */
bool guards_take(struct guards *guards);

/* Gives the CPUs back, or all but one. */
void guards_rest(struct guards *guards);
void guards_rest_except(struct guards *guards, int32_t cpu);

/*
 * Gives the CPUs back to ordinary threads, and has the guards spin on as the heaviest of those.
 * That serves the kernel's limit on real-time threads, while the target gets little of the time.
 */
void guards_ease(struct guards *guards);

#endif
