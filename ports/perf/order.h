/* Puts records from several CPUs' rings back in time order, in fixed memory. */
#ifndef PORTS_PERF_ORDER_H
#define PORTS_PERF_ORDER_H

#include "ports/perf/record.h"

struct order {
	uint8_t *arena;
	struct order_entry **sorted;
	size_t used, count;
	uint64_t newest; /* the latest time added */
	/* Gets the records, by time and then by arrival. It must not call back into the queue. */
	void (*release)(struct order *order, const struct record *record);
};

/* Returns -1 if memory is short. */
int order_init(struct order *order, void (*release)(struct order *, const struct record *));

/* Frees the queue. Records that were not released are lost. */
void order_fini(struct order *order);

/* Keeps a copy. If the queue is full, its older half is released early. */
void order_add(struct order *order, const struct record *record);

/* Releases the records up to and including `time`. */
void order_release(struct order *order, uint64_t time);

#endif
