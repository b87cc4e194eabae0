#include "decode/count/call_tree.h"

/* A jump out of a deeper stack than this is taken for a jump to an unknown one. */
enum { MAX_UNWIND = 1 << 14 };

static struct call_node key_for(const struct counters *counters, uint32_t parent, uint32_t function,
				enum call_kind kind)
{
	bool is_special = function_at(counters, function)->roles & ROLES_OF_SPECIAL_NODES;

	return (struct call_node){ .parent = parent,
				   .function = (uint16_t)function,
				   .kind = (uint8_t)kind,
				   .flags = is_special ? NODE_SPECIAL : 0 };
}

static uint32_t child_at(struct counters *counters, uint32_t parent, uint32_t function,
			 enum call_kind kind, uint64_t site)
{
	struct call_node key = key_for(counters, parent, function, kind);

	return call_nodes_child(&counters->call_nodes, &key, site);
}

uint32_t call_tree_child(struct counters *counters, uint32_t parent, uint32_t function,
			 enum call_kind kind)
{
	return child_at(counters, parent, function, kind, 0);
}

static uint32_t called(struct counters *counters, uint32_t node, bool is_call)
{
	call_node_at(counters, node)->calls += is_call;
	return node;
}

uint32_t call_tree_enter(struct counters *counters, uint32_t parent, uint32_t function,
			 enum call_kind kind)
{
	uint64_t site = call_node_at(counters, parent)->kind == NODE_ROOT ? 0 : counters->call_site;

	return called(counters, child_at(counters, parent, function, kind, site), true);
}

uint32_t call_tree_loose(struct counters *counters, uint32_t parent, uint32_t function,
			 enum call_kind kind)
{
	struct call_node key = key_for(counters, parent, function, kind);

	return call_nodes_add_loose(&counters->call_nodes, &key, 0);
}

uint32_t call_tree_unknown(struct counters *counters, uint32_t root)
{
	return call_tree_child(counters, root, FUNCTION_UNKNOWN, NODE_UNKNOWN);
}

uint32_t call_tree_float(struct counters *counters, uint32_t root, uint32_t function)
{
	return call_tree_loose(counters, call_tree_unknown(counters, root), function, NODE_CALL);
}

static uint32_t caller_of(const struct counters *counters, uint32_t node)
{
	return call_nodes_caller(&counters->call_nodes, node);
}

uint32_t call_tree_activation(const struct counters *counters, uint32_t node)
{
	while (call_node_at(counters, node)->kind == NODE_TAIL_CALL &&
	       call_node_is_frame(call_node_at(counters, caller_of(counters, node))))
		node = caller_of(counters, node);
	return node;
}

uint32_t call_tree_return_target(const struct counters *counters, uint32_t node)
{
	return caller_of(counters, call_tree_activation(counters, node));
}

static bool is_handler(const struct call_node *node)
{
	return node->kind == NODE_INTERRUPT || node->kind == NODE_KERNEL_ENTRY;
}

uint32_t call_tree_handler(const struct counters *counters, uint32_t node)
{
	for (unsigned steps = 0; node && steps < MAX_UNWIND; steps++) {
		if (is_handler(call_node_at(counters, node)))
			return node;
		node = caller_of(counters, node);
	}
	return 0;
}

/* The thread has gone from `node` to its ancestor `to`, so those nodes are guesses no longer. */
static uint32_t arrive(struct counters *counters, uint32_t node, uint32_t to)
{
	while (node != to && (call_node_at(counters, to)->flags & NODE_GUESSED)) {
		node = caller_of(counters, node);
		call_node_at(counters, node)->flags &= (uint8_t)~NODE_GUESSED;
	}
	return to;
}

/* Goes to the innermost node of `function` from `from` outwards. Returns 0 if there is none. */
static uint32_t unwind_to(struct counters *counters, uint32_t node, uint32_t from,
			  uint32_t function)
{
	for (unsigned steps = 0; from && steps < MAX_UNWIND; steps++) {
		if (call_node_at(counters, from)->function == function)
			return arrive(counters, node, from);
		from = caller_of(counters, from);
	}
	return 0;
}

/* The node for a function that takes the place of `number`, with the same caller. */
static uint32_t replace(struct counters *counters, uint32_t number, uint32_t function)
{
	const struct call_nodes *nodes = &counters->call_nodes;
	struct call_node *node = call_nodes_unalias(nodes, number);
	enum call_kind kind = node->kind == NODE_THREAD_START ? NODE_CALL : node->kind;

	if (!(node->flags & NODE_LOOSE))
		return child_at(counters, node->parent, function, kind,
				nodes->has_sites ? nodes->sites[number] : 0);
	/* Whatever is learned about the new node's callers holds for the old one too. */
	node->parent = call_tree_loose(counters, node->parent, function, kind);
	node->flags |= NODE_ALIAS;
	return node->parent;
}

uint32_t call_tree_reveal(struct counters *counters, uint32_t number, uint32_t function,
			  enum call_kind kind)
{
	uint32_t activation = call_tree_activation(counters, number);

	while (number != activation &&
	       !(call_node_at(counters, caller_of(counters, number))->flags & NODE_GUESSED))
		number = caller_of(counters, number);

	struct call_node *node = call_nodes_unalias(&counters->call_nodes, number);
	const struct call_node *caller = call_node_at(counters, node->parent);

	if (!(node->flags & NODE_LOOSE) ||
	    (call_node_is_frame(caller) && !(caller->flags & NODE_GUESSED)))
		return 0;
	counters->refuted_guesses += caller->kind != NODE_UNKNOWN;
	node->kind = (uint8_t)kind;
	node->parent = function_at(counters, function)->roles & ROLE_STARTS_THREAD
			       ? call_tree_child(counters, node->root, function, NODE_CALL)
			       : call_tree_float(counters, node->root, function);
	return node->parent;
}

/* For a jump to a place that no node of the stack explains. */
static uint32_t start_anew(struct counters *counters, uint32_t node, struct call_step step)
{
	uint32_t root = call_node_at(counters, node)->root;
	uint32_t outer = call_tree_return_target(counters, node);
	bool starts_thread = function_at(counters, step.function)->roles & ROLE_STARTS_THREAD;

	/* An outermost function has no caller, so what it returns to is outermost too. */
	if (step.is_entry && (starts_thread || outer == root))
		return call_tree_child(counters, root, step.function, NODE_CALL);
	return call_tree_float(counters, root, step.function);
}

/* As longjmp does, and a C++ catch. */
static uint32_t follow_long_jump(struct counters *counters, uint32_t node, uint32_t from,
				 struct call_step step)
{
	uint32_t caller = unwind_to(counters, node, from, step.function);

	return caller ? caller : start_anew(counters, node, step);
}

static uint32_t follow_return(struct counters *counters, uint32_t node, struct call_step step)
{
	uint32_t left = call_tree_activation(counters, node), caller = caller_of(counters, left);

	/* A handler that was entered before the trace began only shows what it is as it returns. */
	if ((function_at(counters, step.function)->roles & ROLE_ENDS_SIGNAL) &&
	    call_node_at(counters, caller)->kind == NODE_UNKNOWN)
		call_nodes_unalias(&counters->call_nodes, left)->kind = NODE_INTERRUPT;
	/* A signal handler returns to a trampoline, which then asks the kernel to go back. */
	if (is_handler(call_node_at(counters, left)))
		return replace(counters, arrive(counters, node, left), step.function);
	if (call_node_at(counters, caller)->function == step.function)
		return arrive(counters, node, caller);

	/* No call ends where a function begins, and an unwinder returns to where it likes. */
	uint32_t revealed = step.is_entry || (call_node_roles(counters, node) & ROLE_UNWINDS)
				    ? 0
				    : call_tree_reveal(counters, node, step.function, NODE_CALL);

	return revealed ? revealed : follow_long_jump(counters, node, caller, step);
}

/* For an indirect jump. Where functions have no known bounds, a tail call is far more likely. */
static bool is_long_jump(const struct counters *counters, const struct call_node *from,
			 struct call_step step)
{
	return !step.is_entry && (!(function_at(counters, step.function)->roles & ROLE_UNBOUNDED) ||
				  (function_at(counters, from->function)->roles & ROLE_UNWINDS));
}

static uint32_t follow_jump(struct counters *counters, uint32_t number, struct call_step step)
{
	const struct call_node *node = call_node_at(counters, number);
	bool is_from_stub = function_at(counters, node->function)->roles & ROLE_STUB;

	/* Back into a function that jumped here: from its cold part, or in a cycle of tail calls.
	 */
	for (uint32_t at = number; call_node_at(counters, at)->kind == NODE_TAIL_CALL;) {
		at = caller_of(counters, at);
		if (call_node_at(counters, at)->function == step.function)
			return called(counters, arrive(counters, number, at), step.is_entry);
	}
	if (step.kind == BRANCH_INDIRECT_JUMP && !is_from_stub &&
	    is_long_jump(counters, node, step))
		return follow_long_jump(counters, number, number, step);
	/* The dynamic loader hands over to the program, and does not stay on its stack. */
	if (step.kind == BRANCH_INDIRECT_JUMP && !is_from_stub &&
	    (function_at(counters, step.function)->roles & ROLE_STARTS_PROGRAM) &&
	    call_tree_return_target(counters, number) == node->root)
		return call_tree_enter(counters, node->root, step.function, NODE_CALL);
	if (is_from_stub || node->kind == NODE_THREAD_START)
		number = replace(counters, number, step.function);
	else
		number = child_at(counters, number, step.function, NODE_TAIL_CALL,
				  counters->call_site);
	return called(counters, number, step.is_entry);
}

/* Whether an exception goes on from one function's clean-up to a landing pad in another call. */
static bool leaves_clean_up(const struct counters *counters, uint32_t node, struct call_step step)
{
	return (step.kind == BRANCH_RETURN || step.kind == BRANCH_INDIRECT_JUMP) &&
	       !step.is_entry && step.function != call_node_at(counters, node)->function &&
	       (call_node_roles(counters, node) & ROLE_SKIPS_CALLER);
}

uint32_t call_tree_follow(struct counters *counters, uint32_t node, struct call_step step)
{
	if (branch_is_call(step.kind))
		return call_tree_enter(counters, node, step.function, NODE_CALL);
	if (leaves_clean_up(counters, node, step))
		return follow_long_jump(
			counters, node,
			call_tree_return_target(counters, call_tree_return_target(counters, node)),
			step);
	if (step.kind == BRANCH_RETURN)
		return follow_return(counters, node, step);
	return follow_jump(counters, node, step);
}

uint32_t call_tree_leave(const struct counters *counters, uint32_t node, enum branch_kind kind)
{
	uint32_t left = call_tree_activation(counters, node);

	if (kind == BRANCH_RETURN && !is_handler(call_node_at(counters, left)))
		node = caller_of(counters, left);
	return call_node_is_frame(call_node_at(counters, node)) ? node : 0;
}

bool call_tree_may_be_handler(const struct counters *counters, const struct block *block)
{
	/* Exception vectors are this far apart, and share one symbol. */
	enum { VECTOR_SIZE = 128 };

	return block->start == function_at(counters, block->function)->start ||
	       (counters->images->slots[block->image].kind != MAPPING_FILE &&
		block->start % VECTOR_SIZE == 0);
}

static uint32_t resume_after_no_image(struct counters *counters, uint32_t node,
				      const struct block *to)
{
	if (!call_step_to(counters, BRANCH_NONE, to).is_entry)
		return unwind_to(counters, node, node, to->function);
	if (call_node_at(counters, node)->function != FUNCTION_UNKNOWN)
		node = child_at(counters, node, FUNCTION_UNKNOWN, NODE_CALL, counters->call_site);
	return called(counters, call_tree_child(counters, node, to->function, NODE_CALL), true);
}

uint32_t call_tree_resume(struct counters *counters, uint32_t node, enum pause pause,
			  const struct block *to)
{
	if (pause == PAUSE_NO_IMAGE)
		return resume_after_no_image(counters, node, to);
	if (call_node_at(counters, node)->function == to->function)
		return node;
	if (pause != PAUSE_EXCEPTION)
		return 0;

	uint32_t before_signal = caller_of(counters, call_tree_handler(counters, node));

	if (call_node_at(counters, before_signal)->function == to->function)
		return arrive(counters, node, before_signal);
	if (call_tree_may_be_handler(counters, to))
		return call_tree_enter(counters, node, to->function, NODE_INTERRUPT);
	/* Where sigreturn leads is the function that the signal interrupted. */
	return call_node_roles(counters, node) & ROLE_ENDS_SIGNAL
		       ? call_tree_reveal(counters, node, to->function, NODE_INTERRUPT)
		       : 0;
}
