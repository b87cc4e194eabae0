/*
 * Stack samples, from which the decoder finds a thread's callers again after a gap.
 *
 * The kernel follows A64's frame records cheaply. For other code it must copy the stack, and an
 * open event cannot be told to start that. So each trace event has a sampler of either kind, and
 * only one of them is switched on.
 */
#ifndef PORTS_LINUX_PERF_STACK_SAMPLER_H
#define PORTS_LINUX_PERF_STACK_SAMPLER_H

#include "ports/linux/os/event_ring.h"
#include "ports/linux/plan/plan.h"
#include "ports/perf/record.h"

/*
 * The event that takes such samples beside a trace event whose sink holds `room` bytes. Its period
 * is zero if none are needed, or can be had.
 */
struct perf_event_attr stack_sampler_event(const struct plan *plan, enum sampler_kind kind,
					   uint64_t room);

/*
 * Whether a process runs a 32-bit program, whose samples need copies. The decoder would say so too,
 * but only after a run's first and densest bursts.
 */
bool stack_sampler_needs_copies(int32_t pid);

/* Delivers a stack sample of either kind that stack_sample_locate() has seen. */
void stack_sampler_deliver(const struct plan *plan, const struct record *sample,
			   struct event_consumer *consumer);

#endif
