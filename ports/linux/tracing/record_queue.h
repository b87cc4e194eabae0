/*
 * Merges the records of every CPU's rings, the sideband's and the mode's, in time order, and hands
 * each to the mode and then to the sideband. So a chunk comes after the mappings that explain it.
 */
#ifndef PORTS_LINUX_TRACING_RECORD_QUEUE_H
#define PORTS_LINUX_TRACING_RECORD_QUEUE_H

#include "ports/linux/sideband/sideband.h"
#include "ports/linux/tracing/mode.h"

struct record_queue {
	struct sideband *sideband;
	const struct trace_mode *mode;
	struct hardware *hardware;
	/* Gets what the mode finds in each record. It must not call back into the queue. */
	void (*on_finding)(struct record_queue *queue, struct trace_finding *finding);
	struct order order;
	uint64_t complete_until; /* the time up to which the last fetch found every record */
};

/*
 * The caller has set every field before `order`, and what they point to must outlive the queue.
 * Returns -1 if memory is short; call record_queue_fini() either way.
 */
int record_queue_init(struct record_queue *queue);

/* Drops the records that have not been handed on. */
void record_queue_fini(struct record_queue *queue);

/* Empties every ring into the queue, which hands on only what it has no room for. */
void record_queue_fetch(struct record_queue *queue);

/* Hands on the records at least up to the moment of that call. */
void record_queue_release(struct record_queue *queue);

/* The time, on perf's clock, of the newest record so far. */
uint64_t record_queue_time(const struct record_queue *queue);

/* The same, after reading the rings. What they held is handed on at the next collection. */
uint64_t record_queue_catch_time(struct record_queue *queue);

/* Brings the sideband up to date for trace that has no time, and returns a time just after it. */
uint64_t record_queue_date_trace(struct record_queue *queue);

#endif
