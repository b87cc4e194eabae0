/*
 * The nodes of the call tree. A node with its ancestors is a whole call stack, so a thread's stack
 * is one number, and a call or a return is a step to another node.
 *
 * Most nodes are shared: they are found by their parent and function, and every call along the same
 * path ends in the same node. A provisional node is in no index, and its parent may be changed.
 * That is how counts from before a thread's callers were known get the right callers later. Once no
 * thread runs below a provisional node, a merge folds that node into the shared ones.
 *
 * A merge or a sweep renumbers all nodes. A number that is kept across either must be a struct
 * row_ref, from call_nodes_ref().
 */
#ifndef DECODE_STACK_CALL_NODES_H
#define DECODE_STACK_CALL_NODES_H

#include "decode/base/row_ref.h"
#include "decode/model/cost.h"
#include "decode/stack/shortcuts.h"

/* How a node was entered from its parent. */
enum call_kind {
	NODE_ROOT,    /* the top of one thread's stacks on one CPU; it has no function */
	NODE_UNKNOWN, /* right below a root: the callers that the trace has not shown */
	NODE_CALL,
	NODE_TAIL_CALL,    /* by a jump, so that it will return for its parent */
	NODE_INTERRUPT,    /* a signal's handler, or an exception's at the same level */
	NODE_KERNEL_ENTRY, /* an exception's handler, from user code */
	NODE_THREAD_START, /* what a new thread runs until it jumps to its first function */
};

enum call_node_flag {
	NODE_PROVISIONAL = 1 << 0,
	NODE_PRIVATE = 1 << 1, /* provisional, or below a provisional node */
	NODE_GUESSED = 1 << 2, /* provisional, and not yet shown to be a caller */
	NODE_ALIAS = 1 << 3,   /* provisional, with the same callers as its `parent` */
	NODE_SPECIAL = 1 << 4, /* entering or leaving its function takes more than a step */
	NODE_MARKED = 1 << 5,  /* these two are clear outside a pass over all nodes */
	NODE_VISITED = 1 << 6,
	NODE_SET_JUMP = 1 << 7, /* a call along this path has called setjmp */
};

struct call_node {
	uint32_t parent; /* 0 for a root */
	uint16_t function;
	uint8_t kind;
	uint8_t flags;
	uint32_t root; /* whose counts these are; an alias may have callers below another */
	union {
		struct {
			uint32_t calls;
			uint64_t self;
		} __attribute__((packed, aligned(4)));
		struct owner owner; /* of a root */
	};
	uint32_t scratch[2]; /* for one pass at a time */
};

_Static_assert(sizeof(struct call_node) == 32, "two nodes share a cache line");

struct call_nodes {
	struct call_node *rows; /* row 0 is all zero, and stands for none */
	uint32_t *slots;        /* open addressing; shared nodes' numbers, under a mark */
	/* Beside the rows, so that they take no memory unless they are used. */
	uint64_t *cycles;
	uint64_t *sites; /* the run-time address of the call, which tells shared nodes apart */
	struct shortcuts shortcuts; /* forgotten whenever the index is rebuilt */
	uint32_t count, capacity, slot_mask;
	uint32_t reindexings;
	uint32_t generation; /* counts the merges and sweeps */
	bool has_cycles, has_sites;
	bool has_aliases;
	bool has_provisional; /* so that a merge may find something to do */
};

/* Reserves `bytes`. Returns -1 if memory is short; it needs call_nodes_fini() either way. */
int call_nodes_init(struct call_nodes *nodes, size_t bytes);

/* Frees the nodes. Also takes a table that is all zero. */
void call_nodes_fini(struct call_nodes *nodes);

/* Returns the owner's root. This and the next two need room for a node. */
uint32_t call_nodes_root(struct call_nodes *nodes, const struct owner *owner);

/* Returns the shared node with the parent, function and kind of `key`; if new, with its flags. */
uint32_t call_nodes_child(struct call_nodes *nodes, const struct call_node *key, uint64_t site);

/* Adds a provisional node with the parent, function, kind and flags of `key`. */
uint32_t call_nodes_add_provisional(struct call_nodes *nodes, const struct call_node *key,
				    uint64_t site);

/* Marks a node and all that it refers to as in use, for the next of the two passes below. */
void call_nodes_mark(struct call_nodes *nodes, uint32_t number);

/*
 * Makes shared nodes of the provisional ones that are not marked, and removes those that are then
 * the same as another node, which gets their counts.
 */
void call_nodes_merge(struct call_nodes *nodes);

/* Removes the nodes that are not marked, with any counts, or with `keeps_none` all nodes. */
void call_nodes_sweep(struct call_nodes *nodes, bool keeps_none);

/* Rebuilds the index, as is needed after nodes' functions have been renumbered. */
void call_nodes_reindex(struct call_nodes *nodes);

/* The number that a node has after a merge or a sweep, or 0. Ask before adding any node. */
static inline uint32_t call_nodes_renumbered(const struct call_nodes *nodes, uint32_t before)
{
	return nodes->rows[before].scratch[1];
}

_Static_assert((int)NODE_NUMBER_BITS <= (int)ROW_REF_BITS, "a reference holds any node's number");

/* A reference to a node, or for 0 to none. */
static inline struct row_ref call_nodes_ref(const struct call_nodes *nodes, uint32_t number)
{
	assert(number < nodes->count);
	return row_ref_to(number, nodes->generation);
}

/* The node's number, or 0. The reference must have been renumbered at each merge and sweep. */
static inline uint32_t call_nodes_number(const struct call_nodes *nodes, struct row_ref ref)
{
	return row_ref_number(ref, nodes->generation);
}

/* One of the two passes of a merge or a sweep over all that refers to nodes. */
struct node_pass {
	struct call_nodes *nodes;
	bool is_marking; /* before it; the other pass comes after it, and renumbers */
};

/* Keeps a node with all its callers. `*ref` need not be set, and is unset if the node had to go. */
static inline void node_pass_keep(const struct node_pass *pass, struct row_ref *ref)
{
	struct call_nodes *nodes = pass->nodes;

	if (pass->is_marking) {
		call_nodes_mark(nodes, call_nodes_number(nodes, *ref));
		return;
	}

	uint32_t before = row_ref_number(*ref, nodes->generation - 1);

	*ref = call_nodes_ref(nodes, call_nodes_renumbered(nodes, before));
}

/* How many more nodes fit. */
static inline uint32_t call_nodes_room(const struct call_nodes *nodes)
{
	return nodes->capacity - nodes->count;
}

/* Gives a provisional node the same callers as node `other`, whatever is learned of those. */
static inline void call_nodes_alias(struct call_nodes *nodes, struct call_node *node,
				    uint32_t other)
{
	node->parent = other;
	node->flags |= NODE_ALIAS;
	nodes->has_aliases = true;
}

/* The node whose `parent` is this one's caller: itself, unless it is an alias. */
static inline struct call_node *call_nodes_unalias(const struct call_nodes *nodes, uint32_t number)
{
	while (nodes->rows[number].flags & NODE_ALIAS)
		number = nodes->rows[number].parent;
	return &nodes->rows[number];
}

/* The next node outwards in a stack. */
static inline uint32_t call_nodes_caller(const struct call_nodes *nodes, uint32_t number)
{
	return call_nodes_unalias(nodes, number)->parent;
}

/* What a child is found by. Without call sites, `site` is 0. */
static inline uint32_t call_nodes_hash(uint32_t parent, uint32_t function, uint64_t site)
{
	return (uint32_t)(((uint64_t)function << 32 ^ parent ^ site << 20) *
				  UINT64_C(0x9e3779b97f4a7c15) >>
			  32);
}

static inline uint32_t call_nodes_first_slot(uint32_t hash)
{
	return hash >> (32 - NODE_NUMBER_BITS - 1);
}

/* A slot has more of the hash above the number, which spares a search most of the wrong nodes. */
static inline uint32_t call_nodes_mark_of(uint32_t hash)
{
	return hash << NODE_NUMBER_BITS;
}

/* Returns the shared node for a plain call of `function` from `parent`, or 0. It ignores sites. */
static inline uint32_t call_nodes_find_call(const struct call_nodes *nodes, uint32_t parent,
					    uint32_t function)
{
	uint32_t hash = call_nodes_hash(parent, function, 0), mark = call_nodes_mark_of(hash);

	for (uint32_t at = call_nodes_first_slot(hash);; at++) {
		uint32_t slot = nodes->slots[at & nodes->slot_mask], number = slot ^ mark;

		if (UNLIKELY(!slot))
			return 0;
		if (LIKELY(!(number >> NODE_NUMBER_BITS) && nodes->rows[number].parent == parent &&
			   nodes->rows[number].function == function &&
			   nodes->rows[number].kind == NODE_CALL))
			return number;
	}
}

#endif
