/*
 * A copy of the tracer's return stack. The tracer pushes an address at each call, and leaves an
 * indirect branch's target out of the trace if that is on top of its stack.
 *
 * The copy may hold older entries than the tracer's does, and that is harmless: an entry is used
 * only when the tracer has just used the same one.
 */
#ifndef DECODE_ETM4_RETURN_STACK_H
#define DECODE_ETM4_RETURN_STACK_H

#include "decode/model/row.h"

enum { RETURN_STACK_DEPTH = 16 };

/* All zero, it is empty and switched off. When it is full, a push drops the oldest entry. */
struct return_stack {
	uint64_t entries[RETURN_STACK_DEPTH];
	unsigned top, depth;
	bool is_enabled;
	bool awaits_target;    /* an indirect branch was taken, and its target is not settled */
	uint64_t delayed_push; /* by that branch, if it was a call; else 0 */
};

/* Notes a taken branch. `after` is the address of the instruction that follows it in memory. */
void return_stack_note_branch(struct return_stack *stack, enum branch_kind kind, uint64_t after);

/* Says that the trace has given the last branch's target, so that nothing is popped for it. */
void return_stack_settle(struct return_stack *stack);

/* Takes the awaited target off the stack. Returns false, and changes nothing, if that is empty. */
bool return_stack_pop(struct return_stack *stack, uint64_t *target);

/* Empties the stack, as it must be when calls may have gone unseen. It then awaits nothing. */
void return_stack_clear(struct return_stack *stack);

#endif
