/*
 * A thread's call path, as far as its trace shows it. All zero is "nothing is known".
 *
 * A tail call, an exception and a signal each add a frame. A PLT stub hands its frame to its
 * target.
 */
#ifndef TESTS_GENERATOR_CALL_STACK_H
#define TESTS_GENERATOR_CALL_STACK_H

#include "tests/generator/counts.h"
#include "tests/generator/image.h"

/* What a path starts with: the callers from before the trace began, or resumed. */
#define GEN_UNKNOWN_CALLERS "[unknown]"

/* Keyed by function names joined with ';', outermost first. */
struct gen_call_paths {
	struct gen_counts self, calls;
};

struct gen_frame {
	const struct gen_symbol *function;
	struct gen_count *self, *calls; /* NULL until the frame's first instruction */
	uint64_t return_address;
	bool is_stub;
	bool is_tail_call; /* it returns for the frame before it */
	bool entered;      /* its first instruction will count as a call */
};

struct gen_call_stack {
	struct gen_frame *frames;
	size_t depth, capacity;
};

/* Counts instructions from `first` on, all in one function. */
void gen_call_stack_execute(struct gen_call_stack *stack, struct gen_call_paths *paths,
			    const struct gen_instruction *first, uint64_t count);

/* A call, an exception or a signal. Addresses are those at run time. */
void gen_call_stack_push(struct gen_call_stack *stack, uint64_t return_address);

/* Drops the frames up to the one that returns to `address`. False if there is none. */
bool gen_call_stack_return(struct gen_call_stack *stack, uint64_t address);

/* Drops the frames inside the innermost one of `function`, as longjmp does. False if none. */
bool gen_call_stack_unwind(struct gen_call_stack *stack, const struct gen_symbol *function);

/* The innermost function returns to code that takes its place, as a signal's trampoline does. */
void gen_call_stack_replace(struct gen_call_stack *stack);

/* Drops all frames, as a gap in the trace does. */
void gen_call_stack_forget(struct gen_call_stack *stack);

/* Frees the frames. */
void gen_call_stack_fini(struct gen_call_stack *stack);

#endif
