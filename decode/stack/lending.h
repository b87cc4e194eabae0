/*
 * Lends the call stacks to a helper thread, which takes steps while the engine goes on.
 *
 * While they are lent, the helper may send call rows and read the table of functions. So the stacks
 * must be taken back before any other use of them, before any row but a warning is sent, and before
 * a function is added. The steps of a lent sequence must stay as they are until then.
 */
#ifndef DECODE_STACK_LENDING_H
#define DECODE_STACK_LENDING_H

#include "decode/base/helper.h"
#include "decode/stack/cpu_stack.h"

/* Whether to lend them now. A helper that is still busy with rows would only hold the steps up. */
static inline bool stacks_may_lend(const struct stacks *stacks)
{
	return stacks->is_lent || (stacks->helper && stacks_steps_wanted(stacks) == STEPS_NONE &&
				   helper_is_idle(stacks->helper));
}

/* As cpu_stack_take_steps() and cpu_stack_take_sequences(), for the helper to do. */
void cpu_stack_lend_steps(struct cpu_stack *cpu, struct step_list list, uint32_t instructions);
void cpu_stack_lend_sequences(struct cpu_stack *cpu, const struct sequence_hit *hits, size_t count,
			      uint32_t instructions);

static inline void stacks_take_back(struct stacks *stacks)
{
	if (UNLIKELY(stacks->is_lent)) {
		helper_wait(stacks->helper);
		stacks->is_lent = false;
	}
}

#endif
