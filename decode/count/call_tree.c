#include "decode/count/call_tree.h"

/* A jump out of a deeper stack than this is taken for a jump to an unknown one. */
enum { MAX_UNWIND = 1 << 14, ROWS_FOR_ONE_BLOCK = 8 };

static uint32_t intern(struct counters *counters, const struct call_node *key)
{
	uint32_t number = table_find(&counters->call_nodes, key, CALL_NODE_KEY);

	if (number)
		return number;
	number = counters_add(counters, &counters->call_nodes, key);

	struct call_node *node = call_node_at(counters, number);
	const struct call_node *parent = call_node_at(counters, key->parent);

	node->depth = key->parent ? parent->depth + 1 : 0;
	node->elision_anchor = node->depth <= CALL_MAX_DEPTH / 2 ? number : parent->elision_anchor;
	return number;
}

uint32_t call_tree_root(struct counters *counters, int32_t pid, int32_t cpu)
{
	return intern(counters,
		      &(struct call_node){ .function = (uint32_t)pid, .cpu = (int16_t)cpu });
}

static uint32_t child(struct counters *counters, uint32_t parent, uint32_t function,
		      enum call_kind kind, uint64_t site)
{
	return intern(counters, &(struct call_node){ .site = site,
						     .parent = parent,
						     .function = function,
						     .kind = (uint16_t)kind });
}

static uint32_t called(struct counters *counters, uint32_t node, uint32_t times)
{
	call_node_at(counters, node)->calls += times;
	return node;
}

static uint32_t root_of(const struct counters *counters, uint32_t node)
{
	for (node = call_node_at(counters, node)->elision_anchor;
	     call_node_at(counters, node)->parent;)
		node = call_node_at(counters, node)->parent;
	return node;
}

uint32_t call_tree_orphan(struct counters *counters, uint32_t root, uint32_t function)
{
	return child(counters, child(counters, root, FUNCTION_UNKNOWN, NODE_CALL, 0), function,
		     NODE_CALL, 0);
}

static bool is_entry(const struct counters *counters, const struct block *block)
{
	return block->start == function_at(counters, block->function)->start;
}

/* The node that a return leaves: tail calls return for those that made them. */
static const struct call_node *activation(const struct counters *counters, uint32_t number)
{
	const struct call_node *node = call_node_at(counters, number);

	while (node->kind == NODE_TAIL_CALL)
		node = call_node_at(counters, node->parent);
	return node;
}

/* The innermost node of `function` from `number` outwards, or 0. */
static uint32_t unwind_to(const struct counters *counters, uint32_t number, uint32_t function)
{
	for (unsigned steps = 0; steps < MAX_UNWIND; steps++) {
		const struct call_node *node = call_node_at(counters, number);

		if (node->kind == NODE_ROOT)
			break;
		if (node->function == function)
			return number;
		number = node->parent;
	}
	return 0;
}

/* The node that the innermost exception or signal interrupted, or 0. */
static uint32_t interrupted(const struct counters *counters, uint32_t number)
{
	for (unsigned steps = 0; number && steps < MAX_UNWIND; steps++) {
		const struct call_node *node = call_node_at(counters, number);

		if (node->kind == NODE_INTERRUPT)
			return node->parent;
		number = node->parent;
	}
	return 0;
}

static uint32_t follow_return(struct counters *counters, uint32_t node, const struct block *to)
{
	const struct call_node *left = activation(counters, node);

	/* A signal handler returns to a trampoline, which then asks the kernel to go back. */
	if (left->kind == NODE_INTERRUPT)
		return child(counters, left->parent, to->function, NODE_INTERRUPT, left->site);

	uint32_t caller = unwind_to(counters, left->parent, to->function);

	return caller ? caller : call_tree_orphan(counters, root_of(counters, node), to->function);
}

static uint32_t follow_jump(struct counters *counters, uint32_t number, enum branch_kind kind,
			    const struct block *to, uint32_t weight)
{
	const struct call_node *node = call_node_at(counters, number);
	uint32_t calls = is_entry(counters, to) ? weight : 0;
	bool is_from_stub = function_at(counters, node->function)->is_stub;

	/* Back into a function that jumped here: from its cold part, or in a cycle of tail calls.
	 */
	for (const struct call_node *at = node; at->kind == NODE_TAIL_CALL;) {
		uint32_t parent = at->parent;

		at = call_node_at(counters, parent);
		if (at->function == to->function)
			return called(counters, parent, calls);
	}
	/* Through a register into the middle of a caller: longjmp, or a C++ catch. */
	if (kind == BRANCH_INDIRECT_JUMP && !calls && !is_from_stub) {
		uint32_t caller = unwind_to(counters, number, to->function);

		return caller ? caller
			      : call_tree_orphan(counters, root_of(counters, number), to->function);
	}
	if (is_from_stub)
		number = child(counters, node->parent, to->function, node->kind, node->site);
	else
		number = child(counters, number, to->function, NODE_TAIL_CALL, counters->call_site);
	return called(counters, number, calls);
}

uint32_t call_tree_follow(struct counters *counters, uint32_t node, enum branch_kind kind,
			  const struct block *to, uint32_t weight)
{
	if (branch_is_call(kind))
		return called(counters,
			      child(counters, node, to->function, NODE_CALL, counters->call_site),
			      weight);
	if (kind == BRANCH_RETURN)
		return follow_return(counters, node, to);
	return follow_jump(counters, node, kind, to, weight);
}

uint32_t call_tree_leave(const struct counters *counters, uint32_t node, enum branch_kind kind)
{
	if (kind == BRANCH_EXCEPTION_RETURN)
		node = interrupted(counters, node);
	else if (kind == BRANCH_RETURN && activation(counters, node)->kind != NODE_INTERRUPT)
		node = activation(counters, node)->parent;
	return call_node_at(counters, node)->kind == NODE_ROOT ? 0 : node;
}

static uint32_t resume_after_no_image(struct counters *counters, uint32_t node,
				      const struct block *to)
{
	if (!is_entry(counters, to))
		return unwind_to(counters, node, to->function);
	if (call_node_at(counters, node)->function != FUNCTION_UNKNOWN)
		node = child(counters, node, FUNCTION_UNKNOWN, NODE_CALL, counters->call_site);
	return called(counters, child(counters, node, to->function, NODE_CALL, 0), 1);
}

/* Exception vectors are 128 bytes apart, and share one symbol. */
static bool may_be_handler(const struct counters *counters, const struct block *block)
{
	enum { VECTOR_SIZE = 128 };

	return is_entry(counters, block) ||
	       (counters->images->slots[block->image].kind != MAPPING_FILE &&
		block->start % VECTOR_SIZE == 0);
}

static uint32_t resume_known(struct counters *counters, uint32_t node, enum pause pause,
			     const struct block *to)
{
	if (pause == PAUSE_NO_IMAGE)
		return resume_after_no_image(counters, node, to);
	if (call_node_at(counters, node)->function == to->function)
		return node;
	if (pause != PAUSE_EXCEPTION)
		return 0;

	uint32_t before_signal = interrupted(counters, node);

	if (before_signal && call_node_at(counters, before_signal)->function == to->function)
		return before_signal;
	if (!may_be_handler(counters, to))
		return 0;
	return called(counters,
		      child(counters, node, to->function, NODE_INTERRUPT, counters->call_site), 1);
}

uint32_t call_tree_resume(struct counters *counters, uint32_t root, uint32_t node, enum pause pause,
			  const struct block *to)
{
	const struct image *image = &counters->images->slots[to->image];
	bool is_start = image->entry && to->start == image->entry;

	if (is_start && (!node || call_node_at(counters, node)->function != to->function))
		return called(counters, child(counters, root, to->function, NODE_CALL, 0), 1);
	if (node && pause != PAUSE_GAP)
		node = resume_known(counters, node, pause, to);
	else
		node = 0;
	return node ? node : call_tree_orphan(counters, root, to->function);
}

uint32_t call_tree_move(struct counters *counters, uint32_t node, uint32_t root)
{
	enum { BATCH = 256 };
	uint32_t depth = call_node_at(counters, node)->depth;
	uint32_t moved = root;

	if (root_of(counters, node) == root)
		return node;
	if (table_room(&counters->call_nodes) < depth + ROWS_FOR_ONE_BLOCK)
		return 0;
	/* Outermost first, a batch at a time, because frames know only their parents. */
	for (uint32_t done = 0; done < depth; done += BATCH) {
		const struct call_node *batch[BATCH];
		uint32_t count = 0;

		for (const struct call_node *at = call_node_at(counters, node); at->depth > done;
		     at = call_node_at(counters, at->parent))
			if (at->depth <= done + BATCH)
				batch[count++] = at;
		while (count--)
			moved = child(counters, moved, batch[count]->function, batch[count]->kind,
				      batch[count]->site);
	}
	return moved;
}
