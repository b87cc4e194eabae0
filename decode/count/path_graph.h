/*
 * The block paths that have run, as a graph that atoms steer through.
 *
 * A block path stays in one function and only moves forwards. It ends with a call, a return, an
 * indirect branch or a branch backwards. The paths that start with one block form a tree, in which
 * a node is a block and stands for the whole path up to it. A node has a link for each outcome of
 * its branch: to its child, or, where the path ends, to the root of the next.
 *
 * So following an atom is one load, and the graph grows with the code that ran. Addresses are the
 * images' own, so processes share it and no change of mapping makes it stale.
 */
#ifndef DECODE_COUNT_PATH_GRAPH_H
#define DECODE_COUNT_PATH_GRAPH_H

#include "decode/count/block.h"

enum { PATH_NODE_BITS = 21, LINK_TYPE_BITS = 3, LINK_TYPE_MASK = (1 << LINK_TYPE_BITS) - 1 };

/* The low bits of a link. Above them is a node's number, unless the type says otherwise. */
enum link_type {
	LINK_CHILD,    /* the path goes on, in a block that takes an atom and needs no more */
	LINK_ROOT,     /* the taken branch ends the path, and leads to such a block */
	LINK_STEP,     /* the same, and it is a call step */
	LINK_OTHER,    /* any other known successor */
	LINK_SEEN,     /* where a direct branch has led, whose target was not read from the code */
	LINK_INDIRECT, /* of an indirect branch: to the root that is this same block */
	LINK_TARGET,   /* not followed yet; it has the target's distance from the block's place */
	LINK_UNKNOWN,
};

struct path_node {
	uint32_t links[2]; /* by outcome */
	uint32_t count;    /* of paths that ended here by links[1] */
	uint32_t start;    /* the low half of its place; the function has the rest */
	uint32_t parent : PATH_NODE_BITS;
	uint32_t kind : 3, form : 3, is_conditional : 1;
	uint32_t ends_oddly : 1;    /* in Thumb, with a narrow instruction; else `links_by_hand` */
	uint32_t follows_taken : 1; /* the parent's branch leads here */
	uint32_t is_entry : 1;      /* to its function */
	uint32_t is_full : 1;       /* the path has PATH_MAX_BLOCKS */
	uint16_t function;
	uint16_t length; /* instructions; for Thumb, the high byte says how many are narrow */
};

_Static_assert(sizeof(struct path_node) == 24, "a link times three is a node's offset");

struct path_graph {
	struct path_node *nodes; /* node 0 stands for none */
	uint32_t count, capacity;

	/* Finds the nodes that their parent does not link to, which are mostly roots. */
	uint32_t *slots;
	uint32_t indexed, slot_count, most_slots;

	uint32_t generation; /* as in a full path row */
	bool has_steps;      /* whether any link is to be a LINK_STEP */
	bool minds_watches;  /* a step from or to a watched function is to be a LINK_OTHER */
	struct functions *functions;
};

/* Where one CPU is. The branch that ends the node's block has run, and has not led anywhere yet. */
struct cursor {
	uint32_t node; /* 0 after a break in the flow */
	bool taken;
	bool is_counted; /* the path has been counted, so the next block starts another */
};

/*
 * Reserves `bytes`, which are touched as nodes arrive. `functions` must outlive the graph. Returns
 * -1 if memory is short; it needs path_graph_fini() either way.
 */
int path_graph_init(struct path_graph *graph, size_t bytes, struct functions *functions);

/* Also takes a graph that is all zero. */
void path_graph_fini(struct path_graph *graph);

/* Forgets every node, and starts a generation. */
void path_graph_clear(struct path_graph *graph);

/* Whether so little room is left that it must be cleared before the next block runs. */
bool path_graph_is_full(const struct path_graph *graph);

/*
 * Returns the node for running a block after the cursor's, or 0. It goes by the block's image,
 * place and form, and for a stated block also by its size.
 */
uint32_t path_graph_find(const struct path_graph *graph, const struct cursor *at,
			 const struct block *block);

/*
 * Adds the node that path_graph_find() did not find. There must be room for two. `may_link` is as
 * for path_graph_link(), which this includes.
 */
uint32_t path_graph_add(struct path_graph *graph, const struct cursor *at,
			const struct block *block, bool may_link);

/*
 * Remembers that the cursor leads to node `to`, if the code alone says so and there is no link yet.
 * The two blocks must be in one mapping of one image.
 */
void path_graph_link(struct path_graph *graph, const struct cursor *at, uint32_t to);

/* The instructions in the path that ends with this node. */
uint32_t path_graph_instructions(const struct path_graph *graph, uint32_t number);

static inline struct path_node *path_node_at(const struct path_graph *graph, uint32_t number)
{
	return &graph->nodes[number];
}

static inline enum link_type link_type_of(uint32_t link)
{
	return link & LINK_TYPE_MASK;
}

/* Of a LINK_TARGET. */
static inline int32_t link_distance(uint32_t link)
{
	return (int32_t)link >> LINK_TYPE_BITS;
}

/* The node that an outcome of this one's branch is known to lead to, or 0. */
static inline uint32_t path_node_next(const struct path_node *node, bool taken)
{
	uint32_t link = node->links[taken];

	return link_type_of(link) <= LINK_SEEN ? link >> LINK_TYPE_BITS : 0;
}

static inline bool path_node_is_thumb(const struct path_node *node)
{
	return node->start & THUMB_BIT;
}

static inline uint32_t path_node_instructions(const struct path_node *node)
{
	return path_node_is_thumb(node) ? node->length & UINT8_MAX : node->length;
}

/* The bytes in a node's block. */
static inline uint32_t path_node_size(const struct path_node *node)
{
	return 4 * path_node_instructions(node) -
	       (path_node_is_thumb(node) ? 2U * (node->length >> 8) : 0);
}

/* The bytes in its last instruction. */
static inline uint8_t path_node_last_size(const struct path_node *node)
{
	return node->ends_oddly && path_node_is_thumb(node) ? 2 : 4;
}

static inline bool path_node_links_by_hand(const struct path_node *node)
{
	return node->ends_oddly && !path_node_is_thumb(node);
}

/* The whole place of a node's block. */
static inline uint64_t path_node_place(const struct path_graph *graph, const struct path_node *node)
{
	uint64_t base = function_at(graph->functions, node->function)->start;

	return base + (uint32_t)(node->start - (uint32_t)base);
}

static inline uint64_t path_node_start(const struct path_graph *graph, const struct path_node *node)
{
	return without_thumb_bit(path_node_place(graph, node));
}

/* A node's block. */
static inline struct block path_graph_block(const struct path_graph *graph, uint32_t number)
{
	const struct path_node *node = path_node_at(graph, number);
	uint32_t next = path_node_next(node, true);
	enum link_type type = link_type_of(node->links[1]);

	return (struct block){
		.start = path_node_start(graph, node),
		.image = function_at(graph->functions, node->function)->image,
		.function = node->function,
		.target = next ? (int32_t)(path_node_at(graph, next)->start - node->start)
			       : link_distance(node->links[1]),
		.size = (uint16_t)path_node_size(node),
		.instructions = (uint16_t)path_node_instructions(node),
		.form = node->form,
		.kind = node->kind,
		.last_size = path_node_last_size(node),
		.is_conditional = node->is_conditional,
		.has_target = type <= LINK_OTHER || type == LINK_TARGET,
		.is_thumb = path_node_is_thumb(node),
		.links_by_hand = path_node_links_by_hand(node),
	};
}

/* Whether the trace says that a branch which is always taken was not. */
static inline bool cursor_defies_code(const struct path_graph *graph, const struct cursor *at)
{
	const struct path_node *node = path_node_at(graph, at->node);

	return !at->taken && branch_can_be_taken(node->kind) && !node->is_conditional;
}

/* The branch that the cursor has taken and not yet followed; BRANCH_NONE if it runs straight on. */
static inline enum branch_kind cursor_pending_branch(const struct path_graph *graph,
						     const struct cursor *at)
{
	return at->taken ? path_node_at(graph, at->node)->kind : BRANCH_NONE;
}

#endif
