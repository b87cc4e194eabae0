#include "decode/count/tally.h"

#include <assert.h>

#include "decode/count/emit.h"

void count_extra(struct counters *counters, uint32_t node, uint32_t what, uint64_t amount)
{
	uint64_t key = (uint64_t)what << 32 | node;
	uint32_t number = table_find(&counters->extras, &key, sizeof(key));

	_Static_assert(EXTRA_KEY == sizeof(key), "the key is one word");
	if (UNLIKELY(!number)) {
		if (!table_room(&counters->extras))
			emit_extras(counters);
		number = table_add(&counters->extras, &(struct extra){ node, what, 0 });
	}
	((struct extra *)counters->extras.rows)[number].count += amount;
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
