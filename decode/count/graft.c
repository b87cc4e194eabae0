#include "decode/count/graft.h"

static uint32_t caller_of(const struct counters *counters, uint32_t node)
{
	return call_nodes_caller(&counters->call_nodes, node);
}

static bool is_frame(const struct counters *counters, uint32_t node)
{
	return call_node_is_frame(call_node_at(counters, node));
}

/* The number of frames in a stack, the flags that any of them has, and what is above them all. */
struct stack_survey {
	uint32_t depth;
	unsigned flags;
	bool is_floating;
};

static struct stack_survey survey(const struct counters *counters, uint32_t node)
{
	struct stack_survey found = { 0 };

	for (; is_frame(counters, node); node = caller_of(counters, node)) {
		found.depth++;
		found.flags |= call_node_at(counters, node)->flags;
	}
	found.is_floating = call_node_at(counters, node)->kind == NODE_UNKNOWN;
	return found;
}

uint32_t graft_depth(const struct counters *counters, uint32_t node)
{
	return survey(counters, node).depth + CALL_TREE_RESERVE;
}

bool graft_is_certain(const struct counters *counters, uint32_t node)
{
	struct stack_survey found = survey(counters, node);

	return !found.is_floating && !(found.flags & NODE_GUESSED);
}

bool graft_can_stay(const struct counters *counters, uint32_t number, uint32_t root,
		    bool settles_guesses)
{
	const struct call_node *node = call_node_at(counters, number);

	if (node->root != root || !(node->flags & NODE_PRIVATE))
		return node->root == root;

	struct stack_survey found = survey(counters, number);

	return !(found.flags & NODE_ALIAS) && (found.is_floating || !settles_guesses);
}

static uint32_t copy_node(struct counters *counters, uint32_t number, uint32_t parent,
			  bool is_loose)
{
	struct call_nodes *nodes = &counters->call_nodes;
	const struct call_node *node = call_node_at(counters, number);
	struct call_node key = { .parent = parent,
				 .function = node->function,
				 .kind = call_nodes_unalias(nodes, number)->kind,
				 .flags = node->flags & NODE_SPECIAL };
	uint64_t site = nodes->has_sites ? nodes->sites[number] : 0;

	return is_loose ? call_nodes_add_loose(nodes, &key, site)
			: call_nodes_child(nodes, &key, site);
}

/* Links the frames from `node` out to just before `end` the other way, and returns the outermost.
 */
static uint32_t reverse(struct counters *counters, uint32_t node, uint32_t end)
{
	uint32_t inner = 0;

	for (; node != end && is_frame(counters, node); node = caller_of(counters, node)) {
		call_node_at(counters, node)->scratch[0] = inner;
		inner = node;
	}
	return inner;
}

static uint32_t callee_of(const struct counters *counters, uint32_t reversed)
{
	return call_node_at(counters, reversed)->scratch[0];
}

uint32_t graft_copy(struct counters *counters, uint32_t node, uint32_t root, unsigned flags)
{
	uint32_t outermost = reverse(counters, node, 0), copy = root;
	uint32_t above = outermost ? caller_of(counters, outermost) : node;
	bool is_floating = call_node_at(counters, above)->kind == NODE_UNKNOWN;

	if (is_floating)
		copy = call_tree_unknown(counters, root);
	for (uint32_t at = outermost; at; at = callee_of(counters, at)) {
		struct call_node *original = call_nodes_unalias(&counters->call_nodes, at);
		bool is_base = is_floating && at == outermost;

		copy = copy_node(counters, at, copy, is_base || (flags & GRAFT_GUESS));
		if ((flags & GRAFT_GUESS) && at != node)
			call_node_at(counters, copy)->flags |= NODE_GUESSED;
		if (is_base && (flags & GRAFT_MOVES) && (original->flags & NODE_LOOSE)) {
			original->parent = copy;
			original->flags |= NODE_ALIAS;
		}
	}
	return copy;
}

enum witness_result graft_compare(const struct counters *counters, uint32_t node, uint32_t witness)
{
	for (bool is_guess = false;; witness = call_tree_return_target(counters, witness)) {
		const struct call_node *own = call_node_at(counters, node);
		const struct call_node *other = call_node_at(counters, witness);

		is_guess |= own->flags & NODE_GUESSED;
		if (other->kind == NODE_UNKNOWN)
			return WITNESS_AGREES;
		if (own->kind == NODE_UNKNOWN)
			return WITNESS_EXTENDS;
		if (own->function != other->function ||
		    (own->kind == NODE_ROOT) != (other->kind == NODE_ROOT))
			return is_guess ? WITNESS_REFUTES : WITNESS_DIFFERS;
		if (own->kind == NODE_ROOT)
			return WITNESS_CONFIRMS;
		node = call_tree_return_target(counters, node);
	}
}

/*
 * A caller that a return revealed is one node, though tail calls may have led to it. Returns the
 * node of the witness's activation that `function` stands for.
 */
static uint32_t counterpart(const struct counters *counters, uint32_t function, uint32_t witness)
{
	uint32_t first = call_tree_activation(counters, witness);

	while (witness != first && call_node_at(counters, witness)->function != function)
		witness = caller_of(counters, witness);
	return witness;
}

void graft_extend(struct counters *counters, uint32_t node, uint32_t witness, unsigned flags)
{
	while (is_frame(counters, node) && is_frame(counters, witness)) {
		uint32_t first = call_tree_activation(counters, node);
		struct call_node *own = call_nodes_unalias(&counters->call_nodes, first);
		uint32_t other =
			counterpart(counters, call_node_at(counters, first)->function, witness);
		uint32_t next = call_tree_return_target(counters, witness);

		node = own->parent;
		witness = next;
		if (!(own->flags & NODE_LOOSE))
			continue;
		own->kind = call_nodes_unalias(&counters->call_nodes, other)->kind;
		if (is_frame(counters, node)) {
			for (uint32_t at = reverse(counters, caller_of(counters, other), next); at;
			     at = callee_of(counters, at))
				own->parent = copy_node(counters, at, own->parent, true);
			continue;
		}
		if (call_node_at(counters, node)->kind == NODE_ROOT)
			return;
		own->parent = graft_copy(counters, caller_of(counters, other), own->root, flags);
		if ((flags & GRAFT_GUESS) && is_frame(counters, own->parent))
			call_node_at(counters, own->parent)->flags |= NODE_GUESSED;
	}
}

void graft_drop_guess(struct counters *counters, uint32_t number)
{
	for (; is_frame(counters, number); number = caller_of(counters, number)) {
		struct call_node *node = call_nodes_unalias(&counters->call_nodes, number);

		if ((node->flags & NODE_LOOSE) &&
		    (call_node_at(counters, node->parent)->flags & NODE_GUESSED)) {
			node->parent = call_tree_unknown(counters, node->root);
			node->kind = NODE_CALL;
			counters->refuted_guesses++;
		}
	}
}

void graft_confirm(struct counters *counters, uint32_t node)
{
	for (; is_frame(counters, node); node = caller_of(counters, node))
		call_node_at(counters, node)->flags &= (uint8_t)~NODE_GUESSED;
}
