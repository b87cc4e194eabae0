#include "decode/etm4/return_stack.h"

_Static_assert(!(RETURN_STACK_DEPTH & (RETURN_STACK_DEPTH - 1)), "`top` may wrap round");

static void push(struct return_stack *stack, uint64_t address)
{
	stack->entries[++stack->top % RETURN_STACK_DEPTH] = address;
	stack->depth += stack->depth < RETURN_STACK_DEPTH;
}

/* An indirect call pops its own target before it pushes, so its push has to wait. */
void return_stack_note_branch(struct return_stack *stack, enum branch_kind kind, uint64_t after)
{
	if (kind == BRANCH_CALL)
		push(stack, after);
	stack->awaits_target = branch_is_indirect(kind);
	stack->delayed_push = kind == BRANCH_INDIRECT_CALL ? after : 0;
}

void return_stack_settle(struct return_stack *stack)
{
	if (stack->delayed_push)
		push(stack, stack->delayed_push);
	stack->awaits_target = false;
	stack->delayed_push = 0;
}

bool return_stack_pop(struct return_stack *stack, uint64_t *target)
{
	if (!stack->depth)
		return false;
	stack->depth--;
	*target = stack->entries[stack->top-- % RETURN_STACK_DEPTH];
	return_stack_settle(stack);
	return true;
}

void return_stack_clear(struct return_stack *stack)
{
	*stack = (struct return_stack){ .is_enabled = stack->is_enabled };
}
