/* What perf mode keeps: perf_mode.c drives the events, and aux_reader.c reads their records. */
#ifndef PORTS_LINUX_PERF_PERF_STATE_H
#define PORTS_LINUX_PERF_PERF_STATE_H

#include <stdatomic.h>

#include "ports/linux/os/event_list.h"
#include "ports/linux/perf/filter.h"
#include "ports/linux/perf/shared_sink.h"
#include "ports/linux/tracing/mode.h"

/* All zero unless the CPU is being traced. */
struct perf_cpu {
	struct tracer tracer;
	struct event_ring events;
	struct perf_ring aux;
	uint64_t aux_head;         /* when this collection began */
	uint64_t time_on_ns;       /* of its events, when it was last taken */
	struct shared_sink shared; /* used only by the first CPU of each sink */
};

struct perf_state {
	struct filters filters;
	struct event_list anchors; /* keep each thread's filters with that thread */
	int32_t first_cpu;         /* to be switched on */
	bool has_paused;
	atomic_bool is_on;      /* see tracing_switch_aside() */
	struct perf_cpu cpus[]; /* by number */
};

/* A CPU's part of the open mode's state. */
static inline struct perf_cpu *perf_cpu(const struct hardware *hardware, int32_t cpu)
{
	return &((struct perf_state *)hardware->mode_state)->cpus[cpu];
}

#endif
