#include "decode/count/path_trie.h"

#include <assert.h>
#include <stdlib.h>

int path_trie_init(struct path_trie *trie, uint32_t capacity, uint32_t blocks)
{
	*trie = (struct path_trie){ .nodes = calloc(capacity, sizeof(struct path_node)),
				    .first_nodes = calloc(blocks, sizeof(uint32_t)),
				    .count = 1,
				    .capacity = capacity };
	return trie->nodes && trie->first_nodes ? 0 : -1;
}

void path_trie_fini(struct path_trie *trie)
{
	free(trie->nodes);
	free(trie->first_nodes);
	*trie = (struct path_trie){ 0 };
}

void path_trie_clear(struct path_trie *trie)
{
	for (uint32_t i = 1; i < trie->count; i++)
		trie->first_nodes[trie->nodes[i].block] = 0;
	trie->count = 1;
}

uint32_t path_trie_add(struct path_trie *trie, uint32_t parent, uint32_t block)
{
	uint32_t *list = parent ? &trie->nodes[parent].first_child : &trie->first_nodes[block];
	uint32_t number = trie->count++;

	assert(number < trie->capacity);
	trie->nodes[number] =
		(struct path_node){ .parent = parent,
				    .block = block,
				    .next_sibling = *list & 0xffffff,
				    .length = (trie->nodes[parent].length + 1U) & 0xff };
	return *list = number;
}
