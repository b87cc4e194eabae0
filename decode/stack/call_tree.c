#include "decode/stack/call_tree.h"

/* A jump out of a deeper stack than this is taken for a jump to an unknown one. */
enum { MAX_UNWIND = 1 << 14 };

static struct call_node key_for(const struct call_tree *tree, uint32_t parent, uint32_t function,
				enum call_kind kind)
{
	bool is_special = function_at(tree->functions, function)->roles & ROLES_OF_SPECIAL_NODES;

	return (struct call_node){ .parent = parent,
				   .function = (uint16_t)function,
				   .kind = (uint8_t)kind,
				   .flags = is_special ? NODE_SPECIAL : 0 };
}

static uint32_t child_at(struct call_tree *tree, uint32_t parent, uint32_t function,
			 enum call_kind kind, uint64_t site)
{
	struct call_node key = key_for(tree, parent, function, kind);

	if (function_at(tree->functions, function)->sets_jump) {
		call_node_at(tree, parent)->flags |= NODE_SET_JUMP;
		function_at(tree->functions, call_node_at(tree, parent)->function)->calls_setjmp =
			true;
	}
	return call_nodes_child(&tree->nodes, &key, site);
}

uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function,
			 enum call_kind kind)
{
	return child_at(tree, parent, function, kind, 0);
}

static uint32_t called(struct call_tree *tree, uint32_t node, bool is_call)
{
	call_node_at(tree, node)->calls += is_call;
	return node;
}

uint32_t call_tree_enter(struct call_tree *tree, uint32_t parent, uint32_t function,
			 enum call_kind kind, uint64_t site)
{
	if (call_node_at(tree, parent)->kind == NODE_ROOT)
		site = 0;
	return called(tree, child_at(tree, parent, function, kind, site), true);
}

uint32_t call_tree_provisional(struct call_tree *tree, uint32_t parent, uint32_t function,
			       enum call_kind kind)
{
	struct call_node key = key_for(tree, parent, function, kind);

	return call_nodes_add_provisional(&tree->nodes, &key, 0);
}

uint32_t call_tree_unknown(struct call_tree *tree, uint32_t root)
{
	return call_tree_child(tree, root, FUNCTION_UNKNOWN, NODE_UNKNOWN);
}

uint32_t call_tree_float(struct call_tree *tree, uint32_t root, uint32_t function)
{
	return call_tree_provisional(tree, call_tree_unknown(tree, root), function, NODE_CALL);
}

static uint32_t caller_of(const struct call_tree *tree, uint32_t node)
{
	return call_nodes_caller(&tree->nodes, node);
}

uint32_t call_tree_activation(const struct call_tree *tree, uint32_t node)
{
	while (call_node_at(tree, node)->kind == NODE_TAIL_CALL &&
	       call_node_is_frame(call_node_at(tree, caller_of(tree, node))))
		node = caller_of(tree, node);
	return node;
}

uint32_t call_tree_return_target(const struct call_tree *tree, uint32_t node)
{
	return caller_of(tree, call_tree_activation(tree, node));
}

static bool is_handler(const struct call_node *node)
{
	return node->kind == NODE_INTERRUPT || node->kind == NODE_KERNEL_ENTRY;
}

uint32_t call_tree_handler(const struct call_tree *tree, uint32_t node)
{
	for (unsigned steps = 0; node && steps < MAX_UNWIND; steps++) {
		if (is_handler(call_node_at(tree, node)))
			return node;
		node = caller_of(tree, node);
	}
	return 0;
}

/* The thread has gone from `node` to its ancestor `to`, so those nodes are guesses no longer. */
static uint32_t arrive(struct call_tree *tree, uint32_t node, uint32_t to)
{
	while (node != to && (call_node_at(tree, to)->flags & NODE_GUESSED)) {
		node = caller_of(tree, node);
		call_node_at(tree, node)->flags &= (uint8_t)~NODE_GUESSED;
	}
	return to;
}

/* The innermost node of `function` from `from` outwards that has all these flags; or 0. */
static uint32_t find_outwards(const struct call_tree *tree, uint32_t from, uint32_t function,
			      unsigned flags)
{
	for (unsigned steps = 0; from && steps < MAX_UNWIND; steps++) {
		const struct call_node *node = call_node_at(tree, from);

		if (node->function == function && (node->flags & flags) == flags)
			return from;
		from = caller_of(tree, from);
	}
	return 0;
}

/* Goes to such a node: one that has called setjmp if there is any, and else the innermost. */
static uint32_t unwind_to(struct call_tree *tree, uint32_t node, uint32_t from, uint32_t function)
{
	uint32_t found = find_outwards(tree, from, function, NODE_SET_JUMP);

	found = found ? found : find_outwards(tree, from, function, 0);
	return found ? arrive(tree, node, found) : 0;
}

/* The node for a function that takes the place of `number`, with the same caller. */
static uint32_t replace(struct call_tree *tree, uint32_t number, uint32_t function)
{
	const struct call_nodes *nodes = &tree->nodes;
	struct call_node *node = call_nodes_unalias(nodes, number);
	enum call_kind kind = node->kind == NODE_THREAD_START ? NODE_CALL : node->kind;

	if (!(node->flags & NODE_PROVISIONAL))
		return child_at(tree, node->parent, function, kind,
				nodes->has_sites ? nodes->sites[number] : 0);
	/* Whatever is learned about the new node's callers holds for the old one too. */
	call_nodes_alias(&tree->nodes, node,
			 call_tree_provisional(tree, node->parent, function, kind));
	return node->parent;
}

/* If a guess only has a recursion too deep: the node of `function` that calls it further out. */
static uint32_t find_shallower(const struct call_tree *tree, const struct call_node *node,
			       uint32_t function)
{
	for (uint32_t at = node->parent; call_node_at(tree, at)->flags & NODE_GUESSED;) {
		bool is_same = call_node_at(tree, at)->function == node->function;

		at = caller_of(tree, at);
		if (is_same && function && call_node_at(tree, at)->function == function)
			return at;
	}
	return 0;
}

struct step_result call_tree_reveal(struct call_tree *tree, uint32_t number, uint32_t function,
				    enum call_kind kind)
{
	uint32_t activation = call_tree_activation(tree, number);

	while (number != activation &&
	       !(call_node_at(tree, caller_of(tree, number))->flags & NODE_GUESSED))
		number = caller_of(tree, number);

	struct call_node *node = call_nodes_unalias(&tree->nodes, number);
	const struct call_node *caller = call_node_at(tree, node->parent);

	if (!(node->flags & NODE_PROVISIONAL) ||
	    (call_node_is_frame(caller) && !(caller->flags & NODE_GUESSED)))
		return (struct step_result){ 0 };

	bool refutes_guess = caller->kind != NODE_UNKNOWN;
	uint32_t outer = find_shallower(tree, node, function);

	node->kind = (uint8_t)kind;
	if (outer) {
		node->parent = outer;
		return (struct step_result){
			outer, .refutes_guess = call_node_at(tree, outer)->flags & NODE_GUESSED
		};
	}

	const struct function *revealed = function_at(tree->functions, function);
	uint32_t next = (revealed->roles & ROLE_STARTS_THREAD) || revealed->ends_goroutine
				? call_tree_child(tree, node->root, function, NODE_CALL)
				: call_tree_float(tree, node->root, function);

	/* goexit never called the function that returns to it. */
	node->parent = revealed->ends_goroutine ? node->root : next;
	return (struct step_result){ next, .refutes_guess = refutes_guess };
}

/* For a jump to a place that no node of the stack explains. */
static uint32_t start_anew(struct call_tree *tree, uint32_t node, struct call_step step)
{
	uint32_t root = call_node_at(tree, node)->root;
	uint32_t outer = call_tree_return_target(tree, node);
	bool starts_thread =
		function_at(tree->functions, step.function)->roles & ROLE_STARTS_THREAD;

	/* An outermost function has no caller, so what it returns to is outermost too. */
	if (step.is_entry ? starts_thread || outer == root
			  : step.kind == BRANCH_RETURN && outer == root)
		return call_tree_child(tree, root, step.function, NODE_CALL);
	return call_tree_float(tree, root, step.function);
}

/* As longjmp does, and a C++ catch. */
static struct step_result follow_long_jump(struct call_tree *tree, uint32_t node, uint32_t from,
					   struct call_step step)
{
	uint32_t caller = unwind_to(tree, node, from, step.function);

	return (struct step_result){ caller ? caller : start_anew(tree, node, step),
				     .has_unwound = true };
}

static struct step_result leads_to(uint32_t node)
{
	return (struct step_result){ .node = node };
}

static struct step_result follow_return(struct call_tree *tree, uint32_t node,
					struct call_step step)
{
	uint32_t left = call_tree_activation(tree, node), caller = caller_of(tree, left);

	/* A handler that was entered before the trace began only shows what it is as it returns. */
	if ((function_at(tree->functions, step.function)->roles & ROLE_ENDS_SIGNAL) &&
	    call_node_at(tree, caller)->kind == NODE_UNKNOWN)
		call_nodes_unalias(&tree->nodes, left)->kind = NODE_INTERRUPT;
	/* A signal handler returns to a trampoline, which then asks the kernel to go back. */
	if (is_handler(call_node_at(tree, left)))
		return leads_to(replace(tree, arrive(tree, node, left), step.function));
	if (call_node_at(tree, caller)->function == step.function)
		return leads_to(arrive(tree, node, caller));
	/* A subroutine has no node, so its return stays within the call that is running. */
	if (function_at(tree->functions, step.function)->roles & ROLE_HAS_SUBROUTINE)
		for (uint32_t at = node; at != caller; at = caller_of(tree, at))
			if (call_node_at(tree, at)->function == step.function)
				return leads_to(arrive(tree, node, at));

	/* Assembly may end a function with a call, and so go on in the next. */
	if (step.is_entry &&
	    function_at(tree->functions, call_node_at(tree, caller)->function)->end ==
		    function_at(tree->functions, step.function)->start)
		return leads_to(call_tree_enter(tree, arrive(tree, node, caller), step.function,
						NODE_TAIL_CALL, 0));

	/* No other call ends where a function begins, and an unwinder returns to where it likes. */
	struct step_result revealed =
		step.is_entry || (call_node_roles(tree, node) & ROLE_UNWINDS)
			? leads_to(0)
			: call_tree_reveal(tree, node, step.function, NODE_CALL);

	return revealed.node ? revealed : follow_long_jump(tree, node, caller, step);
}

/* For an indirect jump. Where functions have no certain bounds, a tail call is far more likely. */
static bool is_long_jump(const struct call_tree *tree, const struct call_node *from,
			 struct call_step step)
{
	return !step.is_entry &&
	       (function_has_sure_bounds(function_at(tree->functions, step.function)) ||
		(function_at(tree->functions, from->function)->roles & ROLE_UNWINDS));
}

static struct step_result follow_jump(struct call_tree *tree, uint32_t number,
				      struct call_step step, uint64_t site)
{
	const struct call_node *node = call_node_at(tree, number);
	bool is_from_stub = function_at(tree->functions, node->function)->roles & ROLE_STUB;

	/* Back into a function that jumped here: from its cold part, or by tail calls. */
	for (uint32_t at = number; call_node_at(tree, at)->kind == NODE_TAIL_CALL;) {
		at = caller_of(tree, at);
		if (call_node_at(tree, at)->function == step.function)
			return leads_to(called(tree, arrive(tree, number, at), step.is_entry));
	}
	if (step.kind == BRANCH_INDIRECT_JUMP && !is_from_stub && is_long_jump(tree, node, step))
		return follow_long_jump(tree, number, number, step);
	/* The dynamic loader hands over to the program, and does not stay on its stack. */
	if (step.kind == BRANCH_INDIRECT_JUMP && !is_from_stub &&
	    (function_at(tree->functions, step.function)->roles & ROLE_STARTS_PROGRAM) &&
	    call_tree_return_target(tree, number) == node->root)
		return leads_to(call_tree_enter(tree, node->root, step.function, NODE_CALL, 0));
	if (is_from_stub || node->kind == NODE_THREAD_START)
		number = replace(tree, number, step.function);
	else
		number = child_at(tree, number, step.function, NODE_TAIL_CALL, site);
	return leads_to(called(tree, number, step.is_entry));
}

/* Whether an exception goes on from one function's clean-up to a landing pad in another call. */
static bool leaves_clean_up(const struct call_tree *tree, uint32_t node, struct call_step step)
{
	return (step.kind == BRANCH_RETURN || step.kind == BRANCH_INDIRECT_JUMP) &&
	       !step.is_entry && step.function != call_node_at(tree, node)->function &&
	       (call_node_roles(tree, node) & ROLE_SKIPS_CALLER);
}

struct step_result call_tree_follow(struct call_tree *tree, uint32_t node, struct call_step step,
				    uint64_t site)
{
	if (branch_is_call(step.kind))
		return leads_to(call_tree_enter(tree, node, step.function, NODE_CALL, site));
	if (leaves_clean_up(tree, node, step)) {
		uint32_t outer = call_tree_return_target(tree, call_tree_return_target(tree, node));

		return follow_long_jump(tree, node, outer, step);
	}
	if (step.kind == BRANCH_RETURN)
		return follow_return(tree, node, step);
	return follow_jump(tree, node, step, site);
}

uint32_t call_tree_leave(const struct call_tree *tree, uint32_t node, enum branch_kind kind)
{
	uint32_t left = call_tree_activation(tree, node);

	if (kind == BRANCH_RETURN && !is_handler(call_node_at(tree, left)))
		node = caller_of(tree, left);
	return call_node_is_frame(call_node_at(tree, node)) ? node : 0;
}

bool call_tree_may_be_handler(const struct call_tree *tree, const struct code_point *point)
{
	/* Exception vectors are this far apart, and share one symbol. */
	enum { VECTOR_SIZE = 128 };
	uint32_t image = function_at(tree->functions, point->function)->image;

	return code_point_is_entry(tree, point) ||
	       (tree->functions->images->slots[image].kind != MAPPING_FILE &&
		point->address % VECTOR_SIZE == 0);
}

uint32_t call_tree_after_unreadable(struct call_tree *tree, uint32_t node,
				    const struct code_point *to, uint64_t site)
{
	bool is_unreadable = call_node_at(tree, node)->function == FUNCTION_UNKNOWN;

	if (!code_point_is_entry(tree, to)) {
		uint32_t caller = unwind_to(tree, node, node, to->function);

		return caller || !is_unreadable
			       ? caller
			       : call_tree_reveal(tree, node, to->function, NODE_CALL).node;
	}
	if (!is_unreadable)
		node = child_at(tree, node, FUNCTION_UNKNOWN, NODE_CALL, site);
	return called(tree, call_tree_child(tree, node, to->function, NODE_CALL), true);
}

uint32_t call_tree_after_exception(struct call_tree *tree, uint32_t node,
				   const struct code_point *to, uint64_t site)
{
	if (call_node_at(tree, node)->function == to->function)
		return node;

	uint32_t before_signal = caller_of(tree, call_tree_handler(tree, node));

	if (call_node_at(tree, before_signal)->function == to->function)
		return arrive(tree, node, before_signal);

	bool ends_signal = call_node_roles(tree, node) & ROLE_ENDS_SIGNAL;

	/* A signal that was waiting interrupts what the last one did, as soon as that has ended. */
	if (call_tree_may_be_handler(tree, to))
		return call_tree_enter(tree, ends_signal && before_signal ? before_signal : node,
				       to->function, NODE_INTERRUPT, site);
	/* Where sigreturn leads is the function that the signal interrupted. */
	return ends_signal ? call_tree_reveal(tree, node, to->function, NODE_INTERRUPT).node : 0;
}
