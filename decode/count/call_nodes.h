/*
 * The nodes of the call tree. A node with its ancestors is a whole call stack, so a thread's stack
 * is one number, and a call or a return is a step to another node.
 *
 * Most nodes are shared: they are found by their parent and function, and every call along the same
 * path ends in the same one. A loose node is in no index, and its parent may be changed. That is
 * how counts from before a thread's callers were known get the right callers later. Once no thread
 * runs below a loose node, a merge folds it into the shared ones.
 */
#ifndef DECODE_COUNT_CALL_NODES_H
#define DECODE_COUNT_CALL_NODES_H

#include <stdbool.h>

#include "decode/count/shortcuts.h"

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
	NODE_LOOSE = 1 << 0,
	NODE_PRIVATE = 1 << 1, /* it is loose, or below one that is */
	NODE_GUESSED = 1 << 2, /* loose, and the trace has not yet shown that it is a caller */
	NODE_ALIAS = 1 << 3,   /* loose, and its callers are whatever those of its `parent` are */
	NODE_SPECIAL = 1 << 4, /* entering or leaving its function takes more than a step */
	NODE_MARKED = 1 << 5,  /* these two are clear outside a pass over all nodes */
	NODE_VISITED = 1 << 6,
};

struct stack_owner {
	int32_t pid, tid, cpu;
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
		struct stack_owner owner; /* of a root */
	};
	uint32_t scratch[2]; /* for one pass at a time */
};

_Static_assert(sizeof(struct call_node) == 32, "two nodes share a cache line");

struct call_nodes {
	struct call_node *rows; /* row 0 is all zero, and stands for none */
	uint32_t *slots;        /* open addressing; holds the numbers of shared nodes */
	/* Beside the rows, so that they take no memory unless they are used. */
	uint64_t *cycles;
	uint64_t *sites; /* the run-time address of the call, which tells shared nodes apart */
	struct shortcuts shortcuts; /* forgotten whenever the index is rebuilt */
	uint32_t count, capacity, slot_mask;
	uint32_t reindexings;
	bool has_cycles, has_sites;
	bool has_loose; /* so that a merge may find something to do */
};

/* Reserves `bytes`. Returns -1 if memory is short; it needs call_nodes_fini() either way. */
int call_nodes_init(struct call_nodes *nodes, size_t bytes);

/* Frees the nodes. Also takes a table that is all zero. */
void call_nodes_fini(struct call_nodes *nodes);

/* Returns the owner's root. This and the next two need room for a node. */
uint32_t call_nodes_root(struct call_nodes *nodes, const struct stack_owner *owner);

/* Returns the shared node with the parent, function and kind of `key`; if new, with its flags. */
uint32_t call_nodes_child(struct call_nodes *nodes, const struct call_node *key, uint64_t site);

/* Adds a loose node with the parent, function, kind and flags of `key`. */
uint32_t call_nodes_add_loose(struct call_nodes *nodes, const struct call_node *key, uint64_t site);

/* Marks a node and all that it refers to as in use, for the next of the two passes below. */
void call_nodes_mark(struct call_nodes *nodes, uint32_t number);

/*
 * Makes shared nodes of the loose ones that are not marked, and removes those that are then the
 * same as another, which gets their counts. call_nodes_renumbered() works until the next change.
 */
void call_nodes_merge(struct call_nodes *nodes);

/* Removes the nodes that are not marked, with any counts, or with `keeps_none` all. Likewise. */
void call_nodes_sweep(struct call_nodes *nodes, bool keeps_none);

/* Rebuilds the index, as is needed after nodes' functions have been renumbered. */
void call_nodes_reindex(struct call_nodes *nodes);

/* The number that a node has after a merge or a sweep; 0 if it is gone. */
static inline uint32_t call_nodes_renumbered(const struct call_nodes *nodes, uint32_t before)
{
	return nodes->rows[before].scratch[1];
}

/* How many more nodes fit. */
static inline uint32_t call_nodes_room(const struct call_nodes *nodes)
{
	return nodes->capacity - nodes->count;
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

/* Where the search for a child begins. Without call sites, `site` is 0. */
static inline uint32_t call_nodes_hash(uint32_t parent, uint32_t function, uint64_t site)
{
	return (uint32_t)(((uint64_t)function << 32 ^ parent ^ site << 20) *
				  UINT64_C(0x9e3779b97f4a7c15) >>
			  40);
}

/* Returns the shared node for a plain call of `function` from `parent`, or 0. It ignores sites. */
static inline uint32_t call_nodes_find_call(const struct call_nodes *nodes, uint32_t parent,
					    uint32_t function)
{
	for (uint32_t slot = call_nodes_hash(parent, function, 0);; slot++) {
		uint32_t number = nodes->slots[slot & nodes->slot_mask];
		const struct call_node *node = &nodes->rows[number];

		if (LIKELY(node->parent == parent && node->function == function &&
			   node->kind == NODE_CALL) ||
		    !number)
			return number;
	}
}

#endif
