/*
 * Where whole CPUs are traced into several sinks, a thread's trace is spread over them, and their
 * chunks do not come in the order in which the thread ran. A visit is the time that a thread spends
 * on one sink's CPUs. Switch records say when each began, so that its trace can be put in order.
 *
 * The latest visits of all threads are kept in one ring. A thread that never changes sink has none.
 */
#ifndef DECODE_TASK_VISITS_H
#define DECODE_TASK_VISITS_H

#include <stddef.h>

#include "decode/task/parked_stack.h"

struct visit {
	uint64_t begin;
	uint64_t sink, from_sink; /* any number that tells sinks apart */
	int32_t tid, from_cpu;
	uint64_t previous; /* the number of the visit before; 0 for the time before the first */
	struct thread_stacks stacks;
	bool has_run;
	/* If it was decoded before the visit before it: where it began, with a floating stack. */
	bool began_in_kernel;
	uint32_t first_node;
	uint64_t first_pc;
};

/* What each thread keeps. All zero, it has not been seen on a sink. */
struct itinerary {
	uint64_t sink;
	uint64_t latest; /* the number of its last visit, or 0 */
	int32_t cpu;
};

struct visits {
	struct visit *ring;
	size_t capacity;
	uint64_t count; /* ever added; they are numbered from 1 */
};

/* What visits_find() returns if it cannot tell. */
#define VISIT_UNKNOWN UINT64_MAX

/* Reserves `bytes`, touched only as visits come. Returns -1 if memory is short. */
int visits_init(struct visits *visits, size_t bytes);

/* Frees the ring. Also takes one that is all zero. */
void visits_fini(struct visits *visits);

/* Notes that a thread runs on `cpu`, whose trace goes to `sink` (not 0), from `time` on. */
void visits_note(struct visits *visits, struct itinerary *itinerary, int32_t tid, int32_t cpu,
		 uint64_t sink, uint64_t time);

/* Returns NULL for 0, for VISIT_UNKNOWN, and for a visit that is no longer kept. */
struct visit *visits_get(const struct visits *visits, uint64_t number);

/* The number of the oldest that is kept. */
uint64_t visits_first(const struct visits *visits);

/*
 * The thread's only visit to `sink` at some time from `begin` to `end`; 0 for the time before its
 * first visit; VISIT_UNKNOWN if there are none or several.
 */
uint64_t visits_find(const struct visits *visits, const struct itinerary *itinerary, uint64_t sink,
		     uint64_t begin, uint64_t end);

#endif
