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

static struct gen_frame *top(const struct gen_call_stack *stack)
{
	return &stack->frames[stack->depth - 1];
}

static void name_frame(struct gen_frame *frame, bool is_outermost, struct gen_call_paths *paths,
		       const struct gen_instruction *first)
{
	const char *name = first->function ? first->function->name : "?";
	const char *callers = is_outermost ? GEN_UNKNOWN_CALLERS : frame[-1].self->key;
	bool is_start = is_outermost && first->address == first->image->entry;
	char *path = is_start ? gen_format("%s", name) : gen_format("%s;%s", callers, name);

	frame->function = first->function;
	frame->is_stub = gen_image_is_stub(first->image, first->address);
	frame->entered |= is_start;
	frame->self = gen_counts_entry(&paths->self, path, strlen(path));
	frame->calls = gen_counts_entry(&paths->calls, path, strlen(path));
	free(path);
}

/* The flow reached another function without a call or a return. */
static void jump_to(struct gen_call_stack *stack, const struct gen_instruction *first)
{
	size_t depth = stack->depth;

	/* A cycle of tail calls needs no more stack, and so gets no more frames. */
	while (stack->frames[depth - 1].is_tail_call &&
	       stack->frames[depth - 1].function != first->function)
		depth--;
	if (stack->frames[depth - 1].function == first->function)
		stack->depth = depth;
	else if (top(stack)->is_stub)
		top(stack)->self = NULL;
	else
		add_frame(stack)->is_tail_call = true;
	top(stack)->entered = !first->function || first->function->address == first->address ||
			      gen_image_is_stub(first->image, first->address);
}

void gen_call_stack_execute(struct gen_call_stack *stack, struct gen_call_paths *paths,
			    const struct gen_instruction *first, uint64_t count)
{
	if (!stack->depth)
		add_frame(stack);
	if (top(stack)->self && top(stack)->function != first->function)
		jump_to(stack, first);

	struct gen_frame *frame = top(stack);

	if (!frame->self)
		name_frame(frame, stack->depth == 1, paths, first);
	frame->calls->value += frame->entered;
	frame->entered = false;
	frame->self->value += count;
}

void gen_call_stack_push(struct gen_call_stack *stack, uint64_t return_address)
{
	/* A frame in which nothing ran has no name to put in a path. */
	if (stack->depth && !top(stack)->self)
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

void gen_call_stack_replace(struct gen_call_stack *stack)
{
	while (top(stack)->is_tail_call)
		stack->depth--;
	top(stack)->self = NULL;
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
