/*
 * Follows a thread from one coroutine's stack to another's. The trace shows only where the thread
 * lands, so the stacks that were left are kept, and the one that fits that place is taken up again.
 * If several fit, the thread floats until its returns have ruled out all but one.
 *
 * A scheduler with a stack of its own, as Go has, is entered by a function that suspends its
 * caller. That function is the scheduler's outermost.
 */
#ifndef DECODE_STACK_COROUTINES_H
#define DECODE_STACK_COROUTINES_H

#include "decode/stack/callers.h"

enum { COROUTINES_KEPT = 256 };

/* All zero, it is empty. When it is full, the oldest stack is forgotten. */
struct coroutines {
	struct suspended_stack {
		struct row_ref node;
		int32_t pid;
		uint32_t count; /* of coroutines that stopped with this very stack */
	} stacks[COROUTINES_KEPT];
	unsigned count;
	bool may_lack_some; /* so a stack that fits is only a guess */
};

/* Forgets all stacks, because any coroutine may have run unseen. */
void coroutines_forget(struct coroutines *coroutines);

/* The same for one process's. */
void coroutines_forget_process(struct coroutines *coroutines, int32_t pid);

/* Keeps the stacks through a merge or a sweep. */
void coroutines_keep(struct coroutines *coroutines, const struct node_pass *pass);

/* Whether this step from `node` takes the thread to another stack. */
static inline bool coroutines_are_switched(const struct call_tree *tree, uint32_t node,
					   struct call_step step)
{
	unsigned roles = function_at(tree->functions, step.function)->roles & ROLES_OF_SWAP;

	if (roles)
		return roles == ROLE_SAVES_CONTEXT && step.is_entry;
	return (step.kind == BRANCH_RETURN || step.kind == BRANCH_INDIRECT_JUMP) &&
	       (call_node_roles(tree, node) & ROLE_LOADS_CONTEXT);
}

/*
 * Takes such a step. Returns the next node, and sets `*is_undecided` if coroutines_decide() may
 * find its callers later.
 */
uint32_t coroutines_switch(struct coroutines *coroutines, struct call_tree *tree, uint32_t node,
			   struct call_step step, uint64_t site, bool *is_undecided);

/* Tries again to give callers to the node that a switch led to. Returns false while several fit. */
bool coroutines_decide(struct coroutines *coroutines, struct call_tree *tree, uint32_t undecided);

#endif
