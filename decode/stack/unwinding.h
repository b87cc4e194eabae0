/* Turns a stack sample into functions. Its addresses are believed only as far as the code bears
 * them out. */
#ifndef DECODE_STACK_UNWINDING_H
#define DECODE_STACK_UNWINDING_H

#include "decode/stack/state.h"
#include "decode/task/address_space.h"

/* A sample as functions, innermost first. */
struct unwinding {
	struct stacks *stacks;
	const struct stack_samples *samples;
	const struct stack_sample *sample;
	struct address_space space; /* the process's, which sees the kernel too */
	uint32_t functions[STACK_SAMPLE_MAX_FRAMES + 2];
	uint32_t count;
	bool may_lack_link;        /* a link register of 0 is then an unknown one */
	bool may_ask_for_copies;   /* the sample is from a source that can make them */
	uint32_t kernel_count;     /* how many of the functions are the kernel's */
	struct function_code code; /* of the function that was added last */
	uint64_t address;          /* within that function */
	bool is_thumb;             /* where the thread was interrupted */
	size_t next;               /* the sample's address at which a chain broke */

	/* The signal that the trace shows the thread to be handling, if any. */
	uint32_t handler, interrupted; /* functions */
	uint64_t signalled_at;
	uint32_t handler_count; /* how many of the functions run for that signal */
};

enum chain_end { CHAIN_BROKEN, CHAIN_ENDED, CHAIN_AT_ROOT, CHAIN_GOES_ON };

/* Adds all the sample's functions. Returns whether they reach the root of the thread's stack. */
bool unwinding_add_sample(struct unwinding *unwinding);

/* Adds the function that has this instruction. Returns false if there is no such code. */
bool unwinding_add(struct unwinding *unwinding, uint64_t pc, bool must_call);

/* Adds the callers of the last function, which is 32-bit code, from the copy of the stack. */
enum chain_end unwinding_add_aarch32_copy(struct unwinding *unwinding);

/* Takes any pointer authentication code out of a return address. */
uint64_t unwinding_strip_authentication(struct unwinding *unwinding, uint64_t link);

static inline struct function *unwinding_last(const struct unwinding *unwinding)
{
	return function_at(unwinding->stacks->tree.functions,
			   unwinding->functions[unwinding->count - 1]);
}

#endif
