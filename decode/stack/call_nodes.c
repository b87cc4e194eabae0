#include "decode/stack/call_nodes.h"

#include <assert.h>
#include <stdlib.h>

enum {
	FIRST_SLOTS = 1 << 10,
	MAX_NODES = 1 << NODE_NUMBER_BITS,
	SLOTS_PER_SHORTCUT = 8,
	MAX_SHORTCUTS = 1 << 13
};

/* What a merge or a sweep keeps in a node's scratch words. */
enum { SAME_AS, NEW_NUMBER };

/* The index is at most three quarters full. */
static size_t slots_for(size_t count)
{
	size_t slots = FIRST_SLOTS;

	while (slots / 4 * 3 < count)
		slots *= 2;
	return slots;
}

static size_t shortcuts_for(size_t capacity)
{
	return min_size(MAX_SHORTCUTS, slots_for(capacity) / SLOTS_PER_SHORTCUT);
}

COLD int call_nodes_init(struct call_nodes *nodes, size_t bytes)
{
	size_t cost = sizeof(struct call_node) + sizeof(uint64_t) + 2 * sizeof(uint32_t);
	size_t capacity = min_size(MAX_NODES, bytes / cost);

	*nodes = (struct call_nodes){ .rows = calloc(capacity, sizeof(struct call_node)),
				      .slots = calloc(slots_for(capacity), sizeof(uint32_t)),
				      .cycles = calloc(capacity, sizeof(uint64_t)),
				      .sites = calloc(capacity, sizeof(uint64_t)),
				      .shortcuts = { calloc(shortcuts_for(capacity),
							    sizeof(uint64_t)),
						     (uint32_t)shortcuts_for(capacity) - 1 },
				      .count = 1,
				      .capacity = (uint32_t)capacity,
				      .slot_mask = FIRST_SLOTS - 1 };
	return nodes->rows && nodes->slots && nodes->cycles && nodes->sites &&
			       nodes->shortcuts.entries
		       ? 0
		       : -1;
}

COLD void call_nodes_fini(struct call_nodes *nodes)
{
	free(nodes->rows);
	free(nodes->slots);
	free(nodes->cycles);
	free(nodes->sites);
	free(nodes->shortcuts.entries);
}

static uint64_t site_of(const struct call_nodes *nodes, uint32_t number)
{
	return nodes->has_sites ? nodes->sites[number] : 0;
}

static bool is_same(const struct call_node *node, const struct call_node *key)
{
	return node->parent == key->parent && node->function == key->function &&
	       node->kind == key->kind &&
	       (key->kind != NODE_ROOT || !memcmp(&node->owner, &key->owner, sizeof(key->owner)));
}

/*
 * The slot of the shared node with this key, or the empty one where it belongs. `*mark` gets what
 * that slot has above a number.
 */
static inline uint32_t *slot_for(const struct call_nodes *nodes, const struct call_node *key,
				 uint64_t site, uint32_t *mark)
{
	uint32_t hash = key->kind == NODE_ROOT ? call_nodes_hash((uint32_t)key->owner.tid,
								 (uint32_t)key->owner.cpu, 0)
					       : call_nodes_hash(key->parent, key->function, site);

	*mark = call_nodes_mark_of(hash);
	for (uint32_t at = call_nodes_first_slot(hash);; at++) {
		uint32_t *slot = &nodes->slots[at & nodes->slot_mask], number = *slot ^ *mark;

		if (!*slot || (number < MAX_NODES && is_same(&nodes->rows[number], key) &&
			       site_of(nodes, number) == site))
			return slot;
	}
}

static void clear_index(struct call_nodes *nodes)
{
	size_t slots = slots_for(min_size(nodes->capacity, 3 * (uint64_t)nodes->count));

	nodes->slot_mask = (uint32_t)slots - 1;
	memset(nodes->slots, 0, slots * sizeof(uint32_t));
}

COLD void call_nodes_reindex(struct call_nodes *nodes)
{
	clear_index(nodes);
	nodes->reindexings++;
	memset(nodes->shortcuts.entries, 0, ((size_t)nodes->shortcuts.mask + 1) * sizeof(uint64_t));
	for (uint32_t i = 1, mark; i < nodes->count; i++) {
		if (nodes->rows[i].flags & NODE_PROVISIONAL)
			continue;

		uint32_t *slot = slot_for(nodes, &nodes->rows[i], site_of(nodes, i), &mark);

		*slot = mark | i;
	}
}

static uint32_t add(struct call_nodes *nodes, const struct call_node *key, uint64_t site)
{
	assert(call_nodes_room(nodes) && key->parent < nodes->count);

	uint32_t number = nodes->count++;
	const struct call_node *parent = &nodes->rows[key->parent];
	struct call_node *node = &nodes->rows[number];

	*node = *key;
	node->flags |= parent->flags & NODE_PRIVATE;
	node->root = key->parent ? parent->root : number;
	if (nodes->has_cycles)
		nodes->cycles[number] = 0;
	nodes->has_sites |= site != 0;
	if (nodes->has_sites)
		nodes->sites[number] = site;
	return number;
}

uint32_t call_nodes_child(struct call_nodes *nodes, const struct call_node *key, uint64_t site)
{
	if (nodes->count > (nodes->slot_mask + 1) / 4 * 3)
		call_nodes_reindex(nodes);

	uint32_t mark, *slot = slot_for(nodes, key, site, &mark);

	if (!*slot)
		*slot = mark | add(nodes, key, site);
	return *slot ^ mark;
}

COLD uint32_t call_nodes_root(struct call_nodes *nodes, const struct owner *owner)
{
	return call_nodes_child(nodes, &(struct call_node){ .kind = NODE_ROOT, .owner = *owner },
				0);
}

uint32_t call_nodes_add_provisional(struct call_nodes *nodes, const struct call_node *key,
				    uint64_t site)
{
	uint32_t number = add(nodes, key, site);

	nodes->rows[number].flags |= NODE_PROVISIONAL | NODE_PRIVATE;
	nodes->has_provisional = true;
	return number;
}

void call_nodes_mark(struct call_nodes *nodes, uint32_t number)
{
	for (; number && !(nodes->rows[number].flags & NODE_MARKED);
	     number = nodes->rows[number].parent) {
		nodes->rows[number].flags |= NODE_MARKED;
		/* An alias does not lead to its own root. */
		nodes->rows[nodes->rows[number].root].flags |= NODE_MARKED;
	}
}

/* Closes up the nodes that stay, whose SAME_AS is their own number. The rest follow SAME_AS. */
static COLD void renumber(struct call_nodes *nodes)
{
	struct call_node *rows = nodes->rows;
	uint32_t kept = 1;

	for (uint32_t i = 1; i < nodes->count; i++)
		rows[i].scratch[NEW_NUMBER] = rows[i].scratch[SAME_AS] == i ? kept++ : 0;
	for (uint32_t i = 1; i < nodes->count; i++)
		rows[i].scratch[NEW_NUMBER] =
			call_nodes_renumbered(nodes, rows[i].scratch[SAME_AS]);
	nodes->has_provisional = nodes->has_aliases = false;
	/* The scratch words stay where they are, since they are looked up by the old numbers. */
	for (uint32_t i = 1; i < nodes->count; i++) {
		uint32_t to = rows[i].scratch[NEW_NUMBER];

		if (rows[i].scratch[SAME_AS] != i)
			continue;
		memmove(&rows[to], &rows[i], offsetof(struct call_node, scratch));
		rows[to].parent = call_nodes_renumbered(nodes, rows[to].parent);
		rows[to].root = call_nodes_renumbered(nodes, rows[to].root);
		rows[to].flags &= (uint8_t) ~(NODE_MARKED | NODE_VISITED);
		nodes->has_aliases |= rows[to].flags & NODE_ALIAS;
		nodes->has_provisional |= rows[to].flags & NODE_PROVISIONAL;
		if (nodes->has_cycles)
			nodes->cycles[to] = nodes->cycles[i];
		if (nodes->has_sites)
			nodes->sites[to] = nodes->sites[i];
	}
	nodes->count = kept;
	nodes->generation++;
	call_nodes_reindex(nodes);
}

/* Returns false if the node must stay provisional: its callers may yet change, or are another
 * CPU's. */
static COLD bool settle(struct call_nodes *nodes, struct call_node *node)
{
	const struct call_node *parent = &nodes->rows[node->parent];

	if ((node->flags & NODE_PROVISIONAL) && (node->flags & NODE_MARKED))
		return false;
	if (node->flags & NODE_ALIAS) {
		if (parent->flags & NODE_ALIAS)
			node->parent = parent->parent;
		parent = &nodes->rows[node->parent];
		if ((parent->flags & NODE_PROVISIONAL) || parent->root != node->root)
			return false;
		node->parent = parent->parent;
		parent = &nodes->rows[node->parent];
	}
	node->flags &= NODE_SPECIAL | NODE_VISITED | NODE_SET_JUMP;
	node->flags |= parent->flags & NODE_PRIVATE;
	return true;
}

/* The node's parent has been merged already. */
static COLD void merge_one(struct call_nodes *nodes, uint32_t number)
{
	struct call_node *node = &nodes->rows[number];

	node->parent = nodes->rows[node->parent].scratch[SAME_AS];
	node->scratch[SAME_AS] = number;
	node->flags |= NODE_VISITED;
	if (!settle(nodes, node))
		return;

	uint32_t mark, *slot = slot_for(nodes, node, site_of(nodes, number), &mark);
	uint32_t same = *slot ^ mark;

	if (!*slot) {
		*slot = mark | number;
		return;
	}
	node->scratch[SAME_AS] = same;
	nodes->rows[same].flags |= node->flags & NODE_SET_JUMP;
	nodes->rows[same].calls += node->calls;
	nodes->rows[same].self += node->self;
	if (nodes->has_cycles)
		nodes->cycles[same] += nodes->cycles[number];
}

COLD void call_nodes_merge(struct call_nodes *nodes)
{
	struct call_node *rows = nodes->rows;

	clear_index(nodes);
	for (uint32_t i = 1; i < nodes->count; i++) {
		uint32_t pending = 0;

		/* A provisional node's parent may be newer than it, so ancestors are stacked up
		 * first. */
		for (uint32_t at = i; at && !(rows[at].flags & NODE_VISITED);
		     at = rows[at].parent) {
			rows[at].scratch[NEW_NUMBER] = pending;
			pending = at;
		}
		for (; pending; pending = rows[pending].scratch[NEW_NUMBER])
			merge_one(nodes, pending);
	}
	renumber(nodes);
}

COLD void call_nodes_sweep(struct call_nodes *nodes, bool keeps_none)
{
	for (uint32_t i = 1; i < nodes->count; i++)
		nodes->rows[i].scratch[SAME_AS] =
			(nodes->rows[i].flags & NODE_MARKED) && !keeps_none ? i : 0;
	renumber(nodes);
}
