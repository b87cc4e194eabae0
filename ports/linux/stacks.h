/* Stack samples, from which the decoder finds a thread's callers again after a gap. */
#ifndef PORTS_LINUX_STACKS_H
#define PORTS_LINUX_STACKS_H

#include "ports/linux/kernel.h"
#include "ports/linux/plan.h"
#include "ports/perf/record.h"

/*
 * The event that takes them, for a trace event's group on a sink of `room` bytes. Its period is
 * zero if none are needed.
 */
struct perf_event_attr stacks_event(const struct plan *plan, uint64_t room);

/* Delivers one of that event's samples, which stack_sample_locate() has seen. */
void stacks_deliver(const struct plan *plan, const struct record *sample,
		    struct event_consumer *consumer);

#endif
