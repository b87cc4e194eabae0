/*
 * Sideband that only the kernel's tracepoints give, and so only to root: the signals that end in a
 * core dump, and, for a run that times things, what the scheduler does. Both are of whole CPUs.
 */
#ifndef PORTS_LINUX_SIDEBAND_TRACEPOINTS_H
#define PORTS_LINUX_SIDEBAND_TRACEPOINTS_H

#include "ports/linux/os/tracefs.h"
#include "ports/linux/plan/plan.h"

struct tracepoints {
	int tracefs; /* or -1 */
	struct tracepoint signal, sched_switch, sched_waking;
	struct tracepoints_cpu {
		struct event_list events;
		struct event_ring schedule; /* apart, so that a flood of it loses nothing else */
	} * cpus;
	bool has_signals;
};

/* Finds the tracepoints that the plan needs, if it may. Returns -1 if memory is short. */
int tracepoints_init(struct tracepoints *tracepoints, const struct plan *plan);

/* Every CPU must have been removed. */
void tracepoints_fini(struct tracepoints *tracepoints);

/* Opens what it may on a CPU. Signals go into `ring`. */
void tracepoints_add_cpu(struct tracepoints *tracepoints, int32_t cpu, struct event_ring *ring);
void tracepoints_remove_cpu(struct tracepoints *tracepoints, int32_t cpu);

/* Opens another event for a CPU's signals, each of which wakes the reader of `ring`. */
bool tracepoints_open_signals(const struct tracepoints *tracepoints, struct event_list *list,
			      int32_t cpu, const struct event_ring *ring);

/* Opens another for the threads that a CPU wakes, if the plan needs the scheduler's events. */
void tracepoints_open_wakes(const struct tracepoints *tracepoints, struct event_list *list,
			    int32_t cpu, const struct event_ring *ring);

/* Turns a RECORD_TRACEPOINT into an event, which may point to `stack`. False if it is damaged. */
bool tracepoints_to_event(const struct tracepoints *tracepoints, const struct record *record,
			  struct event *event, struct thread_stack *stack);

#endif
