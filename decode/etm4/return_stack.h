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
	bool awaits_target;     /* an indirect branch was taken, and its target is not settled */
	uint64_t unseen_caller; /* unless 0, unreadable code that may have pushed older entries */
	uint64_t delayed_push;  /* by that branch, if it was a call; else 0 */
};

_Static_assert(!(RETURN_STACK_DEPTH & (RETURN_STACK_DEPTH - 1)), "`top` may wrap round");

static inline void return_stack_push(struct return_stack *stack, uint64_t address)
{
	stack->entries[++stack->top % RETURN_STACK_DEPTH] = address;
	stack->depth += stack->depth < RETURN_STACK_DEPTH;
}

/*
 * Notes a taken branch. `after` is the address of the instruction that follows it in memory. An
 * indirect call pops its own target before it pushes, so its push has to wait.
 */
static inline void return_stack_note_branch(struct return_stack *stack, enum branch_kind kind,
					    uint64_t after)
{
	if (kind == BRANCH_CALL)
		return_stack_push(stack, after);
	stack->awaits_target = branch_is_indirect(kind);
	stack->delayed_push = kind == BRANCH_INDIRECT_CALL ? after : 0;
}

/* Says that the trace has given the last branch's target, so that nothing is popped for it. */
static inline void return_stack_settle(struct return_stack *stack)
{
	if (stack->delayed_push)
		return_stack_push(stack, stack->delayed_push);
	stack->awaits_target = false;
	stack->delayed_push = 0;
}

/*
 * Takes the awaited target off the stack. If that is empty, the target is the unseen caller; with
 * none, it returns false and changes nothing.
 */
static inline bool return_stack_pop(struct return_stack *stack, uint64_t *target)
{
	if (UNLIKELY(!stack->depth)) {
		if (!stack->unseen_caller)
			return false;
		*target = stack->unseen_caller;
	} else {
		stack->depth--;
		*target = stack->entries[stack->top-- % RETURN_STACK_DEPTH];
	}
	return_stack_settle(stack);
	return true;
}

/* Empties the stack, as it must be when calls may have gone unseen. It then awaits nothing. */
static inline void return_stack_clear(struct return_stack *stack)
{
	*stack = (struct return_stack){ .is_enabled = stack->is_enabled,
					.unseen_caller = stack->unseen_caller };
}

#endif
