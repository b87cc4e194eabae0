/*
 * The block paths that have run, as a trie: a node stands for the path that ends with its block.
 *
 * A block has few successors within a path, so a node lists its children and needs no hash. Nodes
 * of one path are mostly made one after the other, which keeps a step within a cache line or two.
 */
#ifndef DECODE_COUNT_PATH_TRIE_H
#define DECODE_COUNT_PATH_TRIE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct path_node {
	uint32_t parent, block;
	uint32_t count; /* of paths that ended here */
	uint32_t first_child;
	uint32_t next_sibling : 24, length : 8;
};

/* Node 0 is the empty path. All memory is reserved at the start, and touched as nodes arrive. */
struct path_trie {
	struct path_node *nodes;
	uint32_t *first_nodes; /* by block: the path that has only that block, or 0 */
	uint32_t count, capacity;
};

/* For block numbers below `blocks`. Returns -1 if memory is short; it needs fini either way. */
int path_trie_init(struct path_trie *trie, uint32_t capacity, uint32_t blocks);

/* Frees the nodes. Also takes a trie that is all zero. */
void path_trie_fini(struct path_trie *trie);

/* Forgets every path, and keeps the memory. */
void path_trie_clear(struct path_trie *trie);

/* Makes a node that path_trie_find() did not find, and returns it. There must be room. */
uint32_t path_trie_add(struct path_trie *trie, uint32_t parent, uint32_t block);

/* Returns the node for the path `parent` followed by `block`, or 0. */
static inline uint32_t path_trie_find(const struct path_trie *trie, uint32_t parent, uint32_t block)
{
	if (!parent)
		return trie->first_nodes[block];

	uint32_t child = trie->nodes[parent].first_child;

	while (child && trie->nodes[child].block != block)
		child = trie->nodes[child].next_sibling;
	return child;
}

#endif
