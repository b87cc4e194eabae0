#include "decode/count/path_graph.h"

#include <assert.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { FIRST_SLOTS = 1 << 10, NODES_PER_SLOT = 2, NUMBER_MASK = (1 << PATH_NODE_BITS) - 1 };

_Static_assert(1 << PATH_NODE_BITS <= FULL_PATH_NUMBERS, "a node's number is its path's");

/* A node's place in the graph, as far as it is known before the node is. */
struct origin {
	uint32_t parent;
	bool taken;
};

COLD int path_graph_init(struct path_graph *graph, size_t bytes, struct functions *functions)
{
	size_t capacity =
		min_size(1 << PATH_NODE_BITS,
			 bytes / (sizeof(struct path_node) + sizeof(uint32_t) / NODES_PER_SLOT));

	*graph = (struct path_graph){ .nodes = calloc(capacity, sizeof(struct path_node)),
				      .capacity = (uint32_t)capacity,
				      .slots = calloc(capacity / NODES_PER_SLOT, sizeof(uint32_t)),
				      .most_slots = (uint32_t)capacity / NODES_PER_SLOT,
				      .functions = functions };
	if (!graph->nodes || !graph->slots)
		return -1;
	graph->nodes[0].links[0] = graph->nodes[0].links[1] = LINK_UNKNOWN;
	path_graph_clear(graph);
	return 0;
}

COLD void path_graph_fini(struct path_graph *graph)
{
	free(graph->nodes);
	free(graph->slots);
}

COLD void path_graph_clear(struct path_graph *graph)
{
	static atomic_uint generations;

	graph->count = 1;
	graph->indexed = 0;
	graph->slot_count = (uint32_t)min64(FIRST_SLOTS, graph->most_slots);
	graph->generation = ++generations;
	memset(graph->slots, 0, graph->slot_count * sizeof(uint32_t));
}

bool path_graph_is_full(const struct path_graph *graph)
{
	return graph->capacity - graph->count < ROWS_IN_RESERVE ||
	       graph->indexed > graph->most_slots - graph->most_slots / 8;
}

static uint32_t image_of(const struct path_graph *graph, const struct path_node *node)
{
	return function_at(graph->functions, node->function)->image;
}

static uint64_t hash_of(uint32_t parent, uint32_t image, uint32_t start)
{
	return ((uint64_t)(parent ^ image << PATH_NODE_BITS) << 32 | start) *
	       UINT64_C(0x9e3779b97f4a7c15);
}

static uint32_t first_slot(const struct path_graph *graph, uint64_t hash)
{
	return (uint32_t)((hash >> 32) * graph->slot_count >> 32);
}

static uint32_t next_slot(const struct path_graph *graph, uint32_t slot)
{
	return slot + 1 < graph->slot_count ? slot + 1 : 0;
}

/* A slot has more of the hash above the number, which spares a search most of the wrong nodes. */
static uint32_t mark_of(uint64_t hash)
{
	return (uint32_t)hash & ~(uint32_t)NUMBER_MASK;
}

static void index_node(struct path_graph *graph, uint32_t number)
{
	const struct path_node *node = path_node_at(graph, number);
	uint64_t hash = hash_of(node->parent, image_of(graph, node), node->start);
	uint32_t slot = first_slot(graph, hash);

	while (graph->slots[slot])
		slot = next_slot(graph, slot);
	graph->slots[slot] = mark_of(hash) | number;
	graph->indexed++;
}

static bool needs_index(const struct path_graph *graph, uint32_t number)
{
	const struct path_node *node = path_node_at(graph, number);

	return path_node_next(path_node_at(graph, node->parent), node->follows_taken) != number;
}

static COLD void grow_index(struct path_graph *graph)
{
	graph->slot_count = (uint32_t)min64(graph->most_slots, 4 * (uint64_t)graph->slot_count);
	graph->indexed = 0;
	memset(graph->slots, 0, graph->slot_count * sizeof(uint32_t));
	for (uint32_t number = 1; number < graph->count; number++)
		if (needs_index(graph, number))
			index_node(graph, number);
}

static bool is_empty(const struct block *block)
{
	return block->form == BLOCK_STATED && !block->size;
}

/* The cursor's node if its path goes on with the block, and else none. */
static inline struct origin origin_of(const struct path_graph *graph, const struct cursor *at,
				      const struct block *block)
{
	const struct path_node *from = path_node_at(graph, at->node);
	const struct function *function = function_at(graph->functions, from->function);

	if (at->is_counted || !from->length || from->is_full ||
	    (at->taken && from->kind != BRANCH_JUMP) || is_empty(block) ||
	    block->image != function->image || block->start >= function->end ||
	    block->start < path_node_start(graph, from) + path_node_size(from))
		return (struct origin){ 0 };
	return (struct origin){ at->node, at->taken };
}

static inline bool is_node_for(const struct path_graph *graph, const struct path_node *node,
			       struct origin origin, const struct block *block)
{
	return node->start == (uint32_t)block_place(block) && node->parent == origin.parent &&
	       node->follows_taken == origin.taken && node->form == block->form &&
	       (block->form != BLOCK_STATED || path_node_size(node) == block->size) &&
	       image_of(graph, node) == block->image &&
	       path_node_place(graph, node) == block_place(block);
}

uint32_t path_graph_find(const struct path_graph *graph, const struct cursor *at,
			 const struct block *block)
{
	struct origin origin = origin_of(graph, at, block);
	uint32_t linked = path_node_next(path_node_at(graph, at->node), at->taken);
	uint64_t hash = hash_of(origin.parent, block->image, (uint32_t)block_place(block));

	if (linked && is_node_for(graph, path_node_at(graph, linked), origin, block))
		return linked;
	for (uint32_t slot = first_slot(graph, hash); graph->slots[slot];
	     slot = next_slot(graph, slot)) {
		uint32_t number = graph->slots[slot] ^ mark_of(hash);

		if (number <= NUMBER_MASK &&
		    is_node_for(graph, path_node_at(graph, number), origin, block))
			return number;
	}
	return 0;
}

static bool is_watched(const struct path_graph *graph, const struct path_node *node)
{
	return graph->minds_watches && function_at(graph->functions, node->function)->watches;
}

static enum link_type type_for(const struct path_graph *graph, const struct cursor *at,
			       const struct path_node *to)
{
	const struct path_node *from = path_node_at(graph, at->node);

	if (at->taken && link_type_of(from->links[1]) == LINK_UNKNOWN)
		return LINK_SEEN;
	if (to->kind == BRANCH_NONE || to->kind == BRANCH_EXCEPTION_RETURN)
		return LINK_OTHER;
	if (to->parent)
		return LINK_CHILD;
	if (!at->taken)
		return LINK_OTHER;
	if (!graph->has_steps || !call_step_is_needed(graph->functions, from->function, from->kind,
						      to->function, to->is_entry))
		return LINK_ROOT;
	return is_watched(graph, from) || is_watched(graph, to) ? LINK_OTHER : LINK_STEP;
}

/* Whether the cursor has no link yet, and the code lets it lead to `to`. */
static bool can_lead_to(const struct path_graph *graph, const struct cursor *at,
			const struct path_node *to)
{
	const struct path_node *from = path_node_at(graph, at->node);
	uint32_t link = from->links[at->taken];
	int64_t distance = (int64_t)to->start - from->start;

	if (link_type_of(link) == LINK_TARGET)
		return distance == link_distance(link);
	return link_type_of(link) == LINK_UNKNOWN && !cursor_defies_code(graph, at) &&
	       (at->taken || distance == path_node_size(from));
}

void path_graph_link(struct path_graph *graph, const struct cursor *at, uint32_t to)
{
	struct path_node *from = path_node_at(graph, at->node);
	const struct path_node *node = path_node_at(graph, to);

	if (!at->is_counted && from->length && node->length && from->form == node->form &&
	    can_lead_to(graph, at, node))
		from->links[at->taken] = to << LINK_TYPE_BITS | type_for(graph, at, node);
}

static bool fills_path(const struct path_graph *graph, uint32_t parent)
{
	unsigned length = 1;

	for (; parent; parent = path_node_at(graph, parent)->parent)
		length++;
	return length == PATH_MAX_BLOCKS;
}

static uint32_t taken_link_for(struct path_graph *graph, struct origin origin,
			       const struct block *block)
{
	if (!branch_is_indirect(block->kind))
		return block->has_target ? (uint32_t)block->target << LINK_TYPE_BITS | LINK_TARGET
					 : LINK_UNKNOWN;

	const struct cursor nowhere = { 0 };
	uint32_t root = origin.parent ? path_graph_find(graph, &nowhere, block) : graph->count;

	if (!root)
		root = path_graph_add(graph, &nowhere, block, false);
	return root << LINK_TYPE_BITS | LINK_INDIRECT;
}

uint32_t path_graph_add(struct path_graph *graph, const struct cursor *at,
			const struct block *block, bool may_link)
{
	struct origin origin = origin_of(graph, at, block);
	uint32_t taken_link = taken_link_for(graph, origin, block);
	unsigned narrow = block->is_thumb ? 2U * block->instructions - block->size / 2U : 0;

	assert(graph->count < graph->capacity);
	if (graph->indexed >= graph->slot_count / 2 && graph->slot_count < graph->most_slots)
		grow_index(graph);

	uint32_t number = graph->count++;

	graph->nodes[number] = (struct path_node){
		.links = { LINK_UNKNOWN, taken_link },
		.start = (uint32_t)block_place(block),
		.parent = origin.parent & NUMBER_MASK,
		.kind = block->kind & 7U,
		.form = block->form & 7U,
		.is_conditional = block->is_conditional,
		.ends_oddly = block->last_size == 2 || block->links_by_hand,
		.follows_taken = origin.taken,
		.is_entry = block->start == function_at(graph->functions, block->function)->start,
		.is_full = fills_path(graph, origin.parent),
		.function = (uint16_t)block->function,
		.length = (uint16_t)(narrow << 8 | block->instructions),
	};
	if (may_link)
		path_graph_link(graph, at, number);
	if (needs_index(graph, number))
		index_node(graph, number);
	return number;
}

uint32_t path_graph_instructions(const struct path_graph *graph, uint32_t number)
{
	uint32_t instructions = 0;

	for (; number; number = path_node_at(graph, number)->parent)
		instructions += path_node_instructions(path_node_at(graph, number));
	return instructions;
}
