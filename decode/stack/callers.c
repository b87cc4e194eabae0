#include "decode/stack/callers.h"

static uint32_t caller_of(const struct call_tree *tree, uint32_t node)
{
	return call_nodes_caller(&tree->nodes, node);
}

static bool is_frame(const struct call_tree *tree, uint32_t node)
{
	return call_node_is_frame(call_node_at(tree, node));
}

/* The number of frames in a stack, the flags that any of them has, and what is above them all. */
struct stack_survey {
	uint32_t depth;
	unsigned flags;
	bool is_floating;
};

static struct stack_survey survey(const struct call_tree *tree, uint32_t node)
{
	struct stack_survey found = { 0 };

	for (; is_frame(tree, node); node = caller_of(tree, node)) {
		found.depth++;
		found.flags |= call_node_at(tree, node)->flags;
	}
	found.is_floating = call_node_at(tree, node)->kind == NODE_UNKNOWN;
	return found;
}

uint32_t callers_room_for_copy(const struct call_tree *tree, uint32_t node)
{
	return survey(tree, node).depth + CALL_TREE_RESERVE;
}

bool callers_are_certain(const struct call_tree *tree, uint32_t node)
{
	struct stack_survey found = survey(tree, node);

	return !found.is_floating && !(found.flags & NODE_GUESSED);
}

bool callers_need_no_copy(const struct call_tree *tree, uint32_t number, uint32_t root,
			  bool settles_guesses)
{
	const struct call_node *node = call_node_at(tree, number);

	if (node->root != root || !(node->flags & NODE_PRIVATE) ||
	    !(settles_guesses || tree->nodes.has_aliases))
		return node->root == root;

	struct stack_survey found = survey(tree, number);

	return !(found.flags & NODE_ALIAS) && (found.is_floating || !settles_guesses);
}

static uint32_t copy_node(struct call_tree *tree, uint32_t number, uint32_t parent,
			  bool is_provisional)
{
	struct call_nodes *nodes = &tree->nodes;
	const struct call_node *node = call_node_at(tree, number);
	struct call_node key = { .parent = parent,
				 .function = node->function,
				 .kind = call_nodes_unalias(nodes, number)->kind,
				 .flags = node->flags & (NODE_SPECIAL | NODE_SET_JUMP) };
	uint64_t site = nodes->has_sites ? nodes->sites[number] : 0;

	return is_provisional ? call_nodes_add_provisional(nodes, &key, site)
			      : call_nodes_child(nodes, &key, site);
}

/* Links each frame from `node` out to just before `end` to its callee. Returns the outermost. */
static uint32_t reverse(struct call_tree *tree, uint32_t node, uint32_t end)
{
	uint32_t inner = 0;

	for (; node != end && is_frame(tree, node); node = caller_of(tree, node)) {
		call_node_at(tree, node)->scratch[0] = inner;
		inner = node;
	}
	return inner;
}

static uint32_t callee_of(const struct call_tree *tree, uint32_t reversed)
{
	return call_node_at(tree, reversed)->scratch[0];
}

uint32_t callers_copy(struct call_tree *tree, uint32_t node, uint32_t root, unsigned flags)
{
	uint32_t outermost = reverse(tree, node, 0), copy = root;
	uint32_t above = outermost ? caller_of(tree, outermost) : node;
	bool is_floating = call_node_at(tree, above)->kind == NODE_UNKNOWN;

	if (is_floating)
		copy = call_tree_unknown(tree, root);
	for (uint32_t at = outermost; at; at = callee_of(tree, at)) {
		struct call_node *original = call_nodes_unalias(&tree->nodes, at);
		bool is_base = is_floating && at == outermost;

		copy = copy_node(tree, at, copy, is_base || (flags & COPY_AS_GUESS));
		if ((flags & COPY_AS_GUESS) && at != node)
			call_node_at(tree, copy)->flags |= NODE_GUESSED;
		if (is_base && (flags & COPY_REPLACES) && (original->flags & NODE_PROVISIONAL))
			call_nodes_alias(&tree->nodes, original, copy);
	}
	return copy;
}

uint32_t callers_doubt_depth(struct call_tree *tree, uint32_t node)
{
	const struct call_node *landing = call_node_at(tree, node);
	unsigned needed = landing->flags & NODE_SET_JUMP;
	uint32_t outermost = node, at = node;
	bool is_provisional = false, knows_setjmps = needed && !survey(tree, node).is_floating;

	for (; is_frame(tree, at); at = caller_of(tree, at)) {
		const struct call_node *frame = call_node_at(tree, at);

		is_provisional |= frame->flags & NODE_PROVISIONAL;
		if (frame->function != landing->function || (frame->flags & needed) != needed)
			continue;
		/* What is provisional may yet get other callers, which a copy would miss. */
		if (is_provisional && at != node && !knows_setjmps)
			break;
		outermost = at;
	}
	/* Its setjmp may be from before a gap, so what ran earlier must not get these callers. */
	if (is_provisional && call_node_at(tree, at)->kind != NODE_ROOT &&
	    function_at(tree->functions, landing->function)->calls_setjmp)
		return call_tree_float(tree, landing->root, landing->function);
	if (outermost == node || callers_room_for_copy(tree, node) >= call_nodes_room(&tree->nodes))
		return node;

	uint32_t copy = caller_of(tree, outermost);

	for (at = reverse(tree, node, copy); at; at = callee_of(tree, at)) {
		copy = copy_node(tree, at, copy, true);
		call_node_at(tree, copy)->flags |= at == node ? 0 : NODE_GUESSED;
	}
	return copy;
}

enum evidence_verdict callers_compare(const struct call_tree *tree, uint32_t node,
				      uint32_t evidence)
{
	for (bool is_guess = false;; evidence = call_tree_return_target(tree, evidence)) {
		const struct call_node *own = call_node_at(tree, node);
		const struct call_node *other = call_node_at(tree, evidence);

		is_guess |= own->flags & NODE_GUESSED;
		if (other->kind == NODE_UNKNOWN)
			return EVIDENCE_AGREES;
		if (own->kind == NODE_UNKNOWN)
			return EVIDENCE_EXTENDS;
		/* A sample has this for whatever a signal has interrupted. */
		if (own->function && !other->function && call_node_is_frame(other))
			return EVIDENCE_AGREES;
		if (own->function != other->function ||
		    (own->kind == NODE_ROOT) != (other->kind == NODE_ROOT))
			return is_guess ? EVIDENCE_REFUTES : EVIDENCE_DIFFERS;
		if (own->kind == NODE_ROOT)
			return EVIDENCE_CONFIRMS;
		node = call_tree_return_target(tree, node);
	}
}

/*
 * A caller that a return revealed is one node, though tail calls may have led to it. Returns the
 * node of the evidence's activation that `function` stands for.
 */
static uint32_t counterpart(const struct call_tree *tree, uint32_t function, uint32_t evidence)
{
	uint32_t first = call_tree_activation(tree, evidence);

	while (evidence != first && call_node_at(tree, evidence)->function != function)
		evidence = caller_of(tree, evidence);
	return evidence;
}

void callers_extend(struct call_tree *tree, uint32_t node, uint32_t evidence, unsigned flags)
{
	while (is_frame(tree, node) && is_frame(tree, evidence)) {
		uint32_t first = call_tree_activation(tree, node);
		struct call_node *own = call_nodes_unalias(&tree->nodes, first);
		uint32_t other = counterpart(tree, call_node_at(tree, first)->function, evidence);
		uint32_t next = call_tree_return_target(tree, evidence);

		node = own->parent;
		evidence = next;
		if (!(own->flags & NODE_PROVISIONAL))
			continue;
		own->kind = call_nodes_unalias(&tree->nodes, other)->kind;
		if (is_frame(tree, node)) {
			for (uint32_t at = reverse(tree, caller_of(tree, other), next); at;
			     at = callee_of(tree, at))
				own->parent = copy_node(tree, at, own->parent, true);
			continue;
		}
		if (call_node_at(tree, node)->kind == NODE_ROOT)
			return;
		own->parent = callers_copy(tree, caller_of(tree, other), own->root, flags);
		if ((flags & COPY_AS_GUESS) && is_frame(tree, own->parent))
			call_node_at(tree, own->parent)->flags |= NODE_GUESSED;
	}
}

bool callers_drop_guess(struct call_tree *tree, uint32_t number)
{
	bool had_known = false;

	for (uint32_t at = number; is_frame(tree, at); at = caller_of(tree, at))
		had_known = !(call_node_at(tree, at)->flags & NODE_GUESSED);
	for (; is_frame(tree, number); number = caller_of(tree, number)) {
		struct call_node *node = call_nodes_unalias(&tree->nodes, number);

		if ((node->flags & NODE_PROVISIONAL) &&
		    (call_node_at(tree, node->parent)->flags & NODE_GUESSED)) {
			node->parent = call_tree_unknown(tree, node->root);
			node->kind = NODE_CALL;
		}
	}
	return had_known;
}

void callers_confirm(struct call_tree *tree, uint32_t node)
{
	for (; is_frame(tree, node); node = caller_of(tree, node))
		call_node_at(tree, node)->flags &= (uint8_t)~NODE_GUESSED;
}
