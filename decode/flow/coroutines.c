#include "decode/flow/coroutines.h"

void coroutines_forget(struct coroutines *coroutines)
{
	coroutines->count = 0;
	coroutines->may_lack_some = true;
}

void coroutines_keep(struct coroutines *coroutines, struct compaction *compaction)
{
	for (unsigned i = 0; i < coroutines->count; i++)
		compaction_keep_stack(compaction, &coroutines->stacks[i].node);
}

static uint32_t take(struct coroutines *coroutines, unsigned index)
{
	struct suspended_stack *stack = &coroutines->stacks[index];
	uint32_t node = stack->node;

	memmove(stack, stack + 1, (--coroutines->count - index) * sizeof(*stack));
	return node;
}

static int32_t pid_of(const struct counters *counters, uint32_t node)
{
	return call_node_at(counters, call_node_at(counters, node)->root)->owner.pid;
}

static void suspend(struct coroutines *coroutines, const struct counters *counters, uint32_t node)
{
	if (coroutines->count == COROUTINES_KEPT) {
		take(coroutines, 0);
		coroutines->may_lack_some = true;
	}
	coroutines->stacks[coroutines->count++] =
		(struct suspended_stack){ node, pid_of(counters, node) };
}

enum { NONE_FITS = -1, SEVERAL_FIT = -2 };

/*
 * Finds a stack that is in `function`, or with `landed` one that agrees with all that is known of
 * that. Several that are the same count as one.
 */
static int find_fit(const struct coroutines *coroutines, const struct counters *counters,
		    int32_t pid, uint32_t function, uint32_t landed)
{
	int fit = NONE_FITS;

	for (unsigned i = 0; i < coroutines->count; i++) {
		uint32_t node = coroutines->stacks[i].node;

		if (coroutines->stacks[i].pid != pid ||
		    call_node_at(counters, node)->function != function ||
		    (landed && graft_compare(counters, landed, node) == WITNESS_DIFFERS))
			continue;
		if (fit == NONE_FITS)
			fit = (int)i;
		else if (node != coroutines->stacks[fit].node &&
			 graft_compare(counters, node, coroutines->stacks[fit].node) !=
				 WITNESS_CONFIRMS)
			return SEVERAL_FIT;
	}
	return fit;
}

static unsigned graft_flags(const struct coroutines *coroutines)
{
	return GRAFT_MOVES | (coroutines->may_lack_some ? GRAFT_GUESS : 0);
}

static bool has_room_for(const struct counters *counters, uint32_t node)
{
	return graft_depth(counters, node) < call_nodes_room(&counters->call_nodes);
}

/*
 * Returns the node that saved its caller's context on the way to `node`, or 0. It may have got
 * there by tail calls, or as glibc's swapcontext does by calling setcontext.
 */
static uint32_t find_saver(const struct counters *counters, uint32_t node)
{
	while (!(call_node_roles(counters, node) & ROLE_SAVES_CONTEXT)) {
		if (call_node_at(counters, node)->kind != NODE_TAIL_CALL &&
		    !(call_node_roles(counters, node) & ROLE_LOADS_CONTEXT))
			return 0;
		node = call_nodes_caller(&counters->call_nodes, node);
	}
	return node;
}

uint32_t coroutines_switch(struct coroutines *coroutines, struct counters *counters, uint32_t node,
			   struct call_step step, bool *is_undecided)
{
	uint32_t root = call_node_at(counters, node)->root, next = 0;
	uint32_t saver = find_saver(counters, node);
	uint32_t caller = saver ? call_tree_leave(counters, saver, BRANCH_RETURN) : 0;
	int fit = step.is_entry ? NONE_FITS
				: find_fit(coroutines, counters, pid_of(counters, node),
					   step.function, 0);

	*is_undecided = fit == SEVERAL_FIT;
	if (fit >= 0 && has_room_for(counters, coroutines->stacks[fit].node)) {
		next = take(coroutines, (unsigned)fit);
		if (coroutines->may_lack_some || !graft_can_stay(counters, next, root, true))
			next = graft_copy(counters, next, root, graft_flags(coroutines));
	} else if (step.is_entry) {
		next = call_tree_enter(counters, root, step.function, NODE_CALL);
	} else if (fit == NONE_FITS && !saver && !coroutines->may_lack_some) {
		/* Back to where getcontext was called, much as with longjmp. */
		next = call_tree_follow(counters, node, step);
	}
	if (caller)
		suspend(coroutines, counters, caller);
	return next ? next : call_tree_float(counters, root, step.function);
}

bool coroutines_decide(struct coroutines *coroutines, struct counters *counters, uint32_t landed)
{
	int fit = find_fit(coroutines, counters, pid_of(counters, landed),
			   call_node_at(counters, landed)->function, landed);

	if (fit < 0)
		return fit == NONE_FITS;

	uint32_t witness = take(coroutines, (unsigned)fit);

	if (graft_compare(counters, landed, witness) == WITNESS_EXTENDS &&
	    has_room_for(counters, witness))
		graft_extend(counters, landed, witness, graft_flags(coroutines));
	return true;
}
