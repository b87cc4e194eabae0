#include "tests/generator/call_stack.h"

#include <stdlib.h>
#include <string.h>

static struct gen_frame *add_frame(struct gen_call_stack *stack)
{
	if (stack->depth == stack->capacity)
		stack->frames = gen_grow(stack->frames, stack->capacity++, sizeof(*stack->frames));
	stack->frames[stack->depth] = (struct gen_frame){ 0 };
	return &stack->frames[stack->depth++];
}

static void name_frame(struct gen_call_stack *stack, struct gen_call_paths *paths,
		       const struct gen_symbol *function)
{
	struct gen_frame *frame = &stack->frames[stack->depth - 1];
	const char *callers = stack->depth > 1 ? frame[-1].self->key : GEN_UNKNOWN_CALLERS;
	char *path = gen_format("%s;%s", callers, function ? function->name : "?");

	frame->function = function;
	frame->self = gen_counts_entry(&paths->self, path, strlen(path));
	frame->calls = gen_counts_entry(&paths->calls, path, strlen(path));
	free(path);
}

void gen_call_stack_execute(struct gen_call_stack *stack, struct gen_call_paths *paths,
			    const struct gen_instruction *first, uint64_t count)
{
	struct gen_frame *frame =
		stack->depth ? &stack->frames[stack->depth - 1] : add_frame(stack);

	/* Reaching another function without a call is a tail call: it takes over the frame. */
	if (frame->self && frame->function != first->function)
		frame->entered = true;
	if (!frame->self || frame->entered)
		name_frame(stack, paths, first->function);
	frame->calls->value += frame->entered;
	frame->entered = false;
	frame->self->value += count;
}

void gen_call_stack_push(struct gen_call_stack *stack, uint64_t return_address)
{
	/* A frame in which nothing ran has no name to put in a path. */
	if (stack->depth && !stack->frames[stack->depth - 1].self)
		stack->depth--;
	*add_frame(stack) = (struct gen_frame){ .return_address = return_address, .entered = true };
}

bool gen_call_stack_return(struct gen_call_stack *stack, uint64_t address)
{
	for (size_t i = stack->depth; i--;) {
		if (stack->frames[i].return_address == address) {
			stack->depth = i;
			return true;
		}
	}
	return false;
}

bool gen_call_stack_unwind(struct gen_call_stack *stack, const struct gen_symbol *function)
{
	for (size_t depth = stack->depth; depth; depth--) {
		if (stack->frames[depth - 1].function == function) {
			stack->depth = depth;
			return true;
		}
	}
	return false;
}

void gen_call_stack_forget(struct gen_call_stack *stack)
{
	stack->depth = 0;
}

void gen_call_stack_fini(struct gen_call_stack *stack)
{
	free(stack->frames);
	*stack = (struct gen_call_stack){ 0 };
}
