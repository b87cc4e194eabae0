#include "decode/count/tally.h"

#include <assert.h>

#include "decode/count/emit.h"

void count_extra(struct counters *counters, uint32_t node, uint32_t what, uint64_t amount)
{
	struct extra key = { node, what, 0 };
	uint32_t number = table_find(&counters->extras, &key, EXTRA_KEY);

	if (UNLIKELY(!number)) {
		if (!table_room(&counters->extras))
			emit_extras(counters);
		number = table_add(&counters->extras, &key);
	}
	((struct extra *)counters->extras.rows)[number].count += amount;
}

static void log_tally(struct counters *counters, enum tally_kind kind, uint32_t node)
{
	assert(counters->log.count < TALLY_LOG_SIZE);
	counters->log.tallies[counters->log.count++] = (uint32_t)kind << PATH_NODE_BITS | node;
}

void count_path_end(struct counters *counters, struct cursor *at)
{
	struct path_node *node = path_node_at(&counters->graph, at->node);

	if (!at->node || at->is_counted)
		return;
	at->is_counted = true;
	if (at->taken && link_type_of(node->links[1]) == LINK_INDIRECT) {
		node->count++;
		log_tally(counters, TALLY_LINKED_PATH, at->node);
		/* One node then stands for all paths to this branch, so their edges add up. */
		at->node = node->links[1] >> LINK_TYPE_BITS;
	} else {
		count_extra(counters, at->node, EXTRA_PATH + at->taken, 1);
		log_tally(counters, TALLY_PATH + at->taken, at->node);
	}
}

void count_move(struct counters *counters, struct cursor *at, uint32_t to)
{
	struct path_node *from = path_node_at(&counters->graph, at->node);

	if (path_node_at(&counters->graph, to)->parent)
		return;
	if (at->taken && !at->is_counted && path_node_next(from, true) == to) {
		from->count++;
		log_tally(counters, TALLY_LINKED_PATH, at->node);
		return;
	}
	count_path_end(counters, at);
	if (!at->taken)
		return;
	count_extra(counters, at->node, to, 1);
	log_tally(counters, TALLY_EDGE, at->node);
	log_tally(counters, TALLY_EDGE, to);
}

void count_tallies(struct counters *counters, const uint32_t *tallies, size_t size, uint32_t times)
{
	for (const uint32_t *end = tallies + size; tallies < end; tallies++) {
		uint32_t node = tally_node(*tallies), count = times * tally_times(*tallies);
		enum tally_kind kind = tally_kind_of(*tallies);

		if (kind == TALLY_LINKED_PATH)
			path_node_at(&counters->graph, node)->count += count;
		else if (kind == TALLY_EDGE)
			count_extra(counters, node, tally_node(*++tallies), count);
		else
			count_extra(counters, node, EXTRA_PATH + (kind == TALLY_TAKEN_PATH), count);
	}
}
