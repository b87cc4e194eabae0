#include "decode/stack/coroutines.h"

void coroutines_forget(struct coroutines *coroutines)
{
	coroutines->count = 0;
	coroutines->may_lack_some = true;
}

void coroutines_forget_process(struct coroutines *coroutines, int32_t pid)
{
	unsigned kept = 0;

	for (unsigned i = 0; i < coroutines->count; i++)
		if (coroutines->stacks[i].pid != pid)
			coroutines->stacks[kept++] = coroutines->stacks[i];
	coroutines->count = kept;
	coroutines->may_lack_some = true;
}

void coroutines_keep(struct coroutines *coroutines, const struct node_pass *pass)
{
	for (unsigned i = 0; i < coroutines->count; i++)
		node_pass_keep(pass, &coroutines->stacks[i].node);
}

static uint32_t node_of(const struct coroutines *coroutines, const struct call_tree *tree,
			int index)
{
	return call_nodes_number(&tree->nodes, coroutines->stacks[index].node);
}

/* Removes one coroutine with this stack, and returns its node. */
static uint32_t take(struct coroutines *coroutines, const struct call_tree *tree, int index)
{
	struct suspended_stack *stack = &coroutines->stacks[index];
	uint32_t node = node_of(coroutines, tree, index);

	if (!--stack->count)
		memmove(stack, stack + 1, (--coroutines->count - (unsigned)index) * sizeof(*stack));
	return node;
}

static int32_t pid_of(const struct call_tree *tree, uint32_t node)
{
	return call_node_at(tree, call_node_at(tree, node)->root)->owner.pid;
}

static void suspend(struct coroutines *coroutines, const struct call_tree *tree, uint32_t node)
{
	for (unsigned i = 0; i < coroutines->count; i++) {
		if (node_of(coroutines, tree, (int)i) == node) {
			coroutines->stacks[i].count++;
			return;
		}
	}
	if (coroutines->count == COROUTINES_KEPT) {
		coroutines->stacks[0].count = 1;
		take(coroutines, tree, 0);
		coroutines->may_lack_some = true;
	}
	coroutines->stacks[coroutines->count++] =
		(struct suspended_stack){ call_nodes_ref(&tree->nodes, node), pid_of(tree, node),
					  1 };
}

enum { NONE_FITS = -1, SEVERAL_FIT = -2 };

/*
 * Finds a stack that is in `function`, and that agrees with the known callers of `undecided` if
 * that is not 0. Several stacks that are the same count as one.
 */
static int find_fit(const struct coroutines *coroutines, const struct call_tree *tree, int32_t pid,
		    uint32_t function, uint32_t undecided)
{
	int fit = NONE_FITS;

	for (unsigned i = 0; i < coroutines->count; i++) {
		uint32_t node = node_of(coroutines, tree, (int)i);

		if (coroutines->stacks[i].pid != pid ||
		    call_node_at(tree, node)->function != function ||
		    (undecided && callers_compare(tree, undecided, node) == EVIDENCE_DIFFERS))
			continue;
		if (fit == NONE_FITS)
			fit = (int)i;
		else if (node != node_of(coroutines, tree, fit) &&
			 callers_compare(tree, node, node_of(coroutines, tree, fit)) !=
				 EVIDENCE_CONFIRMS)
			return SEVERAL_FIT;
	}
	return fit;
}

static unsigned copy_flags(const struct coroutines *coroutines)
{
	return COPY_REPLACES | (coroutines->may_lack_some ? COPY_AS_GUESS : 0);
}

static bool has_room_for(const struct call_tree *tree, uint32_t node)
{
	return callers_room_for_copy(tree, node) < call_nodes_room(&tree->nodes);
}

/*
 * Returns the node that saved its caller's context on the way to `node`, or 0. It may have got
 * there by tail calls, or as glibc's swapcontext does by calling setcontext.
 */
static uint32_t find_saver(const struct call_tree *tree, uint32_t node)
{
	while (!(call_node_roles(tree, node) & ROLE_SAVES_CONTEXT)) {
		if (call_node_at(tree, node)->kind != NODE_TAIL_CALL &&
		    !(call_node_roles(tree, node) & ROLE_LOADS_CONTEXT))
			return 0;
		node = call_nodes_caller(&tree->nodes, node);
	}
	return node;
}

static uint32_t enter_scheduler(struct coroutines *coroutines, struct call_tree *tree,
				uint32_t node, struct call_step step)
{
	uint32_t caller =
		branch_is_call(step.kind) ? node : call_tree_leave(tree, node, BRANCH_RETURN);

	if (caller)
		suspend(coroutines, tree, caller);
	return call_tree_enter(tree, call_node_at(tree, node)->root, step.function, NODE_CALL, 0);
}

uint32_t coroutines_switch(struct coroutines *coroutines, struct call_tree *tree, uint32_t node,
			   struct call_step step, uint64_t site, bool *is_undecided)
{
	*is_undecided = false;
	if (function_at(tree->functions, step.function)->roles & ROLE_SAVES_CONTEXT)
		return enter_scheduler(coroutines, tree, node, step);

	uint32_t root = call_node_at(tree, node)->root, next = 0;
	uint32_t saver = find_saver(tree, node);
	uint32_t caller = saver ? call_tree_leave(tree, saver, BRANCH_RETURN) : 0;
	int fit = step.is_entry ? NONE_FITS
				: find_fit(coroutines, tree, pid_of(tree, node), step.function, 0);

	*is_undecided = fit == SEVERAL_FIT;
	if (fit >= 0 && has_room_for(tree, node_of(coroutines, tree, fit))) {
		next = take(coroutines, tree, fit);
		if (coroutines->may_lack_some || !callers_need_no_copy(tree, next, root, true))
			next = callers_copy(tree, next, root, copy_flags(coroutines));
	} else if (step.is_entry) {
		next = call_tree_enter(tree, root, step.function, NODE_CALL, 0);
	} else if (fit == NONE_FITS && !coroutines->may_lack_some &&
		   call_node_at(tree, caller)->function == step.function) {
		/* It had nowhere to go. */
		return caller;
	} else if (fit == NONE_FITS && function_at(tree->functions, step.function)->calls_setjmp) {
		/* A fortified longjmp reads the stack pointer, and so looks as if it saved that. */
		return call_tree_follow(tree, node, step, site).node;
	} else if (fit == NONE_FITS && !saver &&
		   (!coroutines->may_lack_some || (call_node_roles(tree, node) & ROLE_UNWINDS))) {
		/* Back to where getcontext or setjmp was called. */
		next = call_tree_follow(tree, node, step, site).node;
	}
	if (caller)
		suspend(coroutines, tree, caller);
	return next ? next : call_tree_float(tree, root, step.function);
}

bool coroutines_decide(struct coroutines *coroutines, struct call_tree *tree, uint32_t undecided)
{
	int fit = find_fit(coroutines, tree, pid_of(tree, undecided),
			   call_node_at(tree, undecided)->function, undecided);

	if (fit < 0)
		return fit == NONE_FITS;

	uint32_t evidence = take(coroutines, tree, fit);

	if (callers_compare(tree, undecided, evidence) == EVIDENCE_EXTENDS &&
	    has_room_for(tree, evidence))
		callers_extend(tree, undecided, evidence, copy_flags(coroutines));
	return true;
}
