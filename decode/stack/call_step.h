/* A branch that may change the call stack: a call, a return, or any way into another function. */
#ifndef DECODE_STACK_CALL_STEP_H
#define DECODE_STACK_CALL_STEP_H

#include "decode/count/block.h"
#include "decode/stack/shortcuts.h"

enum { CALL_STEP_MAX_OFFSET = (1 << 12) - 1 };

/* A step says nothing of the stack that it starts from, so a cache can keep it for every caller. */
struct call_step {
	uint32_t function : FUNCTION_BITS; /* that it leads to */
	uint32_t kind : 3;                 /* enum branch_kind; BRANCH_NONE if it ran straight on */
	uint32_t is_entry : 1;             /* to the function's first instruction */
	uint32_t offset : 12;              /* in a cache: how many instructions came before it */
};

_Static_assert(sizeof(struct call_step) == 4 && BRANCH_KINDS <= 8, "a step fits a word");

/* The step that a branch of `kind` makes to `address` in the image of `function`. */
static inline struct call_step call_step_to(const struct functions *functions,
					    enum branch_kind kind, uint32_t function,
					    uint64_t address)
{
	return (struct call_step){ .function = function & ((1U << FUNCTION_BITS) - 1),
				   .kind = kind & 7,
				   .is_entry = address == function_at(functions, function)->start };
}

/* All of a step but its offset, in STEP_KEY_BITS. */
static inline uint32_t call_step_key(struct call_step step)
{
	uint32_t key;

	memcpy(&key, &step, sizeof(key));
	return key & ((1U << STEP_KEY_BITS) - 1);
}

/* Whether the step counts as a call of the function that it leads to. */
static inline bool call_step_is_call(struct call_step step)
{
	return branch_is_call(step.kind) || (step.is_entry && step.kind != BRANCH_RETURN);
}

#endif
