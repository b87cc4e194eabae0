#include "decode/count/compaction.h"

/* A table's index is rebuilt afterwards anyway, and has more slots than the table has rows. */
static struct compaction borrow_index(struct table *table)
{
	return (struct compaction){ memset(table->slots, 0, table->count * sizeof(uint32_t)),
				    true };
}

static void keep_functions_of_blocks(struct counters *counters, const struct compaction *compaction)
{
	for (uint32_t i = 1; i < counters->graph.count; i++) {
		struct path_node *node = path_node_at(&counters->graph, i);

		node->function = (uint16_t)compaction_keep(compaction, node->function);
	}
}

void compaction_sweep_functions(struct counters *counters, row_keeper *keep, void *holder)
{
	struct compaction compaction = borrow_index(&counters->functions->table);

	keep_functions_of_blocks(counters, &compaction);
	keep(holder, &compaction);
	functions_compact(counters->functions, compaction.numbers);
	compaction.is_marking = false;
	keep_functions_of_blocks(counters, &compaction);
	keep(holder, &compaction);
	table_reindex(&counters->functions->table);
	counters_check_room(counters);
}
