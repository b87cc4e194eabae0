#include "decode/count/tally.h"

#include <assert.h>

#include "decode/count/emit.h"

static __attribute__((noinline)) void add_extra(struct counters *counters, uint32_t node,
						uint32_t what, uint64_t amount)
{
	struct extra extra = { node, what, amount };

	if (!table_room(&counters->extras))
		emit_extras(counters);
	((struct extra *)counters->extras.rows)[table_add(&counters->extras, &extra)] = extra;
}

void count_extra(struct counters *counters, uint32_t node, uint32_t what, uint64_t amount)
{
	const struct table *table = &counters->extras;
	struct extra *extras = table->rows;
	uint64_t key = (uint64_t)what << 32 | node;

	_Static_assert(EXTRA_KEY == sizeof(key), "the key is one word");
	for (uint32_t slot = table_first_slot(table, &key, sizeof(key)); table->slots[slot];
	     slot = (slot + 1) & table->slot_mask) {
		if (LIKELY(load64(&extras[table->slots[slot]]) == key)) {
			extras[table->slots[slot]].count += amount;
			return;
		}
	}
	add_extra(counters, node, what, amount);
}

static void log_tally(struct counters *counters, enum tally_kind kind, uint32_t node)
{
	assert(counters->log.count < TALLY_LOG_SIZE);
	counters->log.tallies[counters->log.count++] = (uint32_t)kind << PATH_NODE_BITS | node;
}

void tally_path_end(struct counters *counters, struct cursor *at)
{
	const struct path_node *node = path_node_at(&counters->graph, at->node);

	if (!at->node || at->is_counted)
		return;
	at->is_counted = true;
	if (at->taken && link_type_of(node->links[1]) == LINK_INDIRECT) {
		log_tally(counters, TALLY_LINKED_PATH, at->node);
		/* One node then stands for all paths to this branch, so their edges add up. */
		at->node = node->links[1] >> LINK_TYPE_BITS;
	} else {
		log_tally(counters, TALLY_PATH + at->taken, at->node);
	}
}

void tally_move(struct counters *counters, struct cursor *at, uint32_t to)
{
	const struct path_node *from = path_node_at(&counters->graph, at->node);

	if (path_node_at(&counters->graph, to)->parent)
		return;
	if (at->taken && !at->is_counted && path_node_next(from, true) == to) {
		log_tally(counters, TALLY_LINKED_PATH, at->node);
		return;
	}
	tally_path_end(counters, at);
	if (!at->taken)
		return;
	log_tally(counters, TALLY_EDGE, at->node);
	log_tally(counters, TALLY_EDGE, to);
}

void count_tallies(struct counters *counters, const uint32_t *tallies, size_t size, uint32_t times)
{
	for (const uint32_t *end = tallies + size; tallies < end; tallies++) {
		uint32_t node = tally_node(*tallies), count = times * tally_times(*tallies);
		enum tally_kind kind = tally_kind_of(*tallies);

		if (kind == TALLY_LINKED_PATH) {
			path_node_at(&counters->graph, node)->count += count;
			counters->counted[node / 64] |= UINT64_C(1) << node % 64;
		} else if (kind == TALLY_EDGE) {
			count_extra(counters, node, tally_node(*++tallies), count);
		} else {
			count_extra(counters, node, EXTRA_PATH + (kind == TALLY_TAKEN_PATH), count);
		}
	}
}
