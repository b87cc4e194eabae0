/* A branch that may change the call stack: a call, a return, or any way into another function. */
#ifndef DECODE_COUNT_CALL_STEP_H
#define DECODE_COUNT_CALL_STEP_H

#include "decode/count/counters.h"

enum { CALL_STEP_MAX_OFFSET = (1 << 12) - 1 };

/* It says nothing of the stack that it starts from, so a cache can keep it for every caller. */
struct call_step {
	uint32_t function : FUNCTION_BITS; /* that it leads to */
	uint32_t kind : 3;                 /* enum branch_kind; BRANCH_NONE if it ran straight on */
	uint32_t is_entry : 1;             /* to the function's first instruction */
	uint32_t offset : 12;              /* in a cache: how many instructions came before it */
};

_Static_assert(sizeof(struct call_step) == 4 && BRANCH_KINDS <= 8, "a step fits a word");

/* The step that a branch of `kind` to `block` makes. */
static inline struct call_step call_step_to(const struct counters *counters, enum branch_kind kind,
					    const struct block *block)
{
	return (struct call_step){ .function = block->function & ((1U << FUNCTION_BITS) - 1),
				   .kind = kind & 7,
				   .is_entry = block->start ==
					       function_at(counters, block->function)->start };
}

/* All of a step but its offset, in STEP_KEY_BITS. */
static inline uint32_t call_step_key(struct call_step step)
{
	uint32_t key;

	memcpy(&key, &step, sizeof(key));
	return key & ((1U << STEP_KEY_BITS) - 1);
}

/* Whether it counts as a call of the function that it leads to. */
static inline bool call_step_is_call(struct call_step step)
{
	return branch_is_call(step.kind) || (step.is_entry && step.kind != BRANCH_RETURN);
}

/* Whether a branch of `kind` from a block of `function` to `block` is a step at all. */
static inline bool call_step_is_needed(uint32_t function, enum branch_kind kind,
				       const struct block *block)
{
	return branch_is_call(kind) || kind == BRANCH_RETURN || block->function != function;
}

#endif
