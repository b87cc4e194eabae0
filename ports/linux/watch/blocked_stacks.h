/*
 * The stacks of threads that are blocked, read through /proc, which neither wakes nor stops them.
 * That gives a thread's PC and SP but no frame pointer, so the chain of A64 frame records is found
 * by searching the stack.
 */
#ifndef PORTS_LINUX_WATCH_BLOCKED_STACKS_H
#define PORTS_LINUX_WATCH_BLOCKED_STACKS_H

#include "ports/linux/os/procfs.h"

/* Delivers an EVENT_INCIDENT with the stacks of the set's threads, after `first` if not NULL. */
void blocked_stacks_deliver(struct event *event, const struct process_set *processes,
			    const struct thread_stack *first, struct event_consumer *consumer);

#endif
