/*
 * What one decoder knows about the stacks of threads that are not running: above all, whether a
 * thread can have run unseen since its stack was parked.
 *
 * A live source says where its gaps are. A file may have gaps between its chunks that no record
 * flags, so it must earn trust: each thread that goes on where it stopped lowers the doubt, and
 * each that does not raises it again.
 */
#ifndef DECODE_FLOW_PARKED_STACKS_H
#define DECODE_FLOW_PARKED_STACKS_H

#include "decode/flow/coroutines.h"
#include "decode/task/tasks.h"

enum trust {
	TRUST_NONE,
	TRUST_AS_GUESS, /* the callers stay a guess, which the rest of the chunk can refute */
	TRUST_FULL,
};

struct parked_stacks {
	struct counters *counters;
	struct tasks *tasks;
	struct coroutines coroutines;
	uint32_t epoch;    /* a stack that was parked under another is void */
	uint32_t cpu_gaps; /* counts the gaps on single CPUs */
	unsigned doubt;    /* about gaps that no record flags */
	bool has_seen_user_code;
};

/* The counters and tasks must outlive it. There is nothing to free. */
void parked_stacks_init(struct parked_stacks *parked, struct counters *counters,
			struct tasks *tasks);

/* Voids every parked stack, because any thread may have run unseen. */
void parked_stacks_void(struct parked_stacks *parked);

/* Whether something is parked there, and has not been voided. */
static inline bool parked_stacks_hold(const struct parked_stacks *parked,
				      const struct parked_stack *stack)
{
	return stack->resumption != RESUME_NONE && stack->epoch == parked->epoch;
}

/* How far to trust a stack from an earlier chunk, if the source does not say what lies between. */
enum trust parked_stacks_trust_in_source(const struct parked_stacks *parked);

/* Says that a thread has, or has not, gone on in a later chunk as if there were no gap. */
void parked_stacks_note_check(struct parked_stacks *parked, bool has_passed);

/* Names one thread's stacks for a compaction. */
void parked_stacks_keep_thread(const struct parked_stacks *parked, struct thread_stacks *stacks,
			       struct compaction *compaction);

/* Names all that are parked with tasks, and the coroutines'. */
void parked_stacks_keep(struct parked_stacks *parked, struct compaction *compaction);

#endif
