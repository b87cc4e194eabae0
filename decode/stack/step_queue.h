/*
 * Call steps that a cache has gone past, on their way to the call tree.
 *
 * A cache entry is the same for every caller, so its steps are taken each time that it hits. How
 * many a hit has is as good as random. Queueing them takes no branch, and leaves one flat loop.
 */
#ifndef DECODE_STACK_STEP_QUEUE_H
#define DECODE_STACK_STEP_QUEUE_H

#include "decode/stack/call_step.h"

enum {
	STEP_GROUP = 8, /* steps are copied this many at a time, wanted or not */
	STEP_QUEUE_DRAIN_AT = 512,
	STEP_QUEUE_SIZE = 2048,
};

struct step_queue {
	struct call_step steps[STEP_QUEUE_SIZE];
	uint32_t starts[STEP_QUEUE_SIZE]; /* the position that a step's offset counts from */
	uint32_t count;
};

/* Steps in order, each with the position that its offset counts from. */
struct step_list {
	const struct call_step *steps;
	const uint32_t *starts;
	size_t count;
};

static inline struct step_list step_queue_list(const struct step_queue *queue)
{
	return (struct step_list){ queue->steps, queue->starts, queue->count };
}

/* Writes STEP_GROUP steps at `index`, of a hit that began after `start` instructions. */
static inline void step_queue_put(struct step_queue *queue, size_t index, const void *steps,
				  uint32_t start)
{
	typedef uint32_t half_group __attribute__((vector_size(STEP_GROUP * 2)));
	half_group starts = { start, start, start, start };

	memcpy(&queue->steps[index], steps, STEP_GROUP * sizeof(struct call_step));
	memcpy(&queue->starts[index], &starts, sizeof(starts));
	memcpy(&queue->starts[index + STEP_GROUP / 2], &starts, sizeof(starts));
}

#endif
