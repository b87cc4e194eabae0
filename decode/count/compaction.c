#include "decode/count/compaction.h"

/* One of the two is set. `blocks` has, for each row, first whether it stays and then its number. */
struct compaction {
	struct call_nodes *nodes;
	uint32_t *blocks;
	bool is_marking;
};

/* A table's index is rebuilt afterwards anyway, and has more slots than the table has rows. */
static uint32_t *borrow_index(struct table *table)
{
	return memset(table->slots, 0, table->count * sizeof(uint32_t));
}

void compaction_keep_stack(struct compaction *compaction, uint32_t *node)
{
	if (compaction->nodes && compaction->is_marking)
		call_nodes_mark(compaction->nodes, *node);
	else if (compaction->nodes)
		*node = call_nodes_renumbered(compaction->nodes, *node);
}

void compaction_keep_block(struct compaction *compaction, uint32_t *block)
{
	if (compaction->blocks && compaction->is_marking)
		compaction->blocks[*block] = 1;
	else if (compaction->blocks)
		*block = compaction->blocks[*block];
}

void compaction_merge_stacks(struct counters *counters, struct compaction_roots *roots)
{
	struct call_nodes *nodes = &counters->call_nodes;

	if (!nodes->has_loose)
		return;
	roots->visit(roots, &(struct compaction){ .nodes = nodes, .is_marking = true });
	call_nodes_merge(nodes);
	roots->visit(roots, &(struct compaction){ .nodes = nodes });
}

/* Whether the marked nodes, and their functions and names, each fit half of their table. */
static bool marked_stacks_fit(struct counters *counters)
{
	size_t nodes = 0, functions = 0, names = 0;

	for (uint32_t i = 0; i < counters->functions.count; i++)
		function_at(counters, i)->is_marked = false;
	for (uint32_t i = 1; i < counters->call_nodes.count; i++) {
		const struct call_node *node = call_node_at(counters, i);
		struct function *function = function_at(counters, node->function);

		if (!(node->flags & NODE_MARKED))
			continue;
		nodes++;
		functions += !function->is_marked;
		names += function->is_marked ? 0 : strlen(counters->names + function->name);
		function->is_marked = true;
	}
	return nodes < counters->call_nodes.capacity / 2 &&
	       functions < counters->functions.capacity / 2 && names < counters->names_size / 2;
}

bool compaction_sweep_stacks(struct counters *counters, struct compaction_roots *roots)
{
	struct call_nodes *nodes = &counters->call_nodes;

	roots->visit(roots, &(struct compaction){ .nodes = nodes, .is_marking = true });

	bool fits = marked_stacks_fit(counters);

	call_nodes_sweep(nodes, !fits);
	roots->visit(roots, &(struct compaction){ .nodes = nodes });
	return fits;
}

void compaction_sweep_blocks(struct counters *counters, struct compaction_roots *roots)
{
	struct compaction compaction = { .blocks = borrow_index(&counters->blocks),
					 .is_marking = true };

	roots->visit(roots, &compaction);
	table_compact(&counters->blocks, compaction.blocks);
	for (uint32_t i = 1; i < counters->blocks.count; i++)
		block_at(counters, i)->next[0] = block_at(counters, i)->next[1] = 0;
	compaction.is_marking = false;
	roots->visit(roots, &compaction);
	table_reindex(&counters->blocks);
	table_clear(&counters->edges);
	path_trie_clear(&counters->paths);
	counters_check_room(counters);
}

static void compact_names(struct counters *counters)
{
	counters->names_used = 1;
	for (uint32_t i = FUNCTION_FIRST_REAL; i < counters->functions.count; i++) {
		struct function *function = function_at(counters, i);
		size_t size = strlen(counters->names + function->name) + 1;

		memmove(counters->names + counters->names_used, counters->names + function->name,
			size);
		function->name = (uint32_t)counters->names_used;
		counters->names_used += size;
	}
}

void compaction_sweep_functions(struct counters *counters)
{
	uint32_t *numbers = borrow_index(&counters->functions);

	numbers[FUNCTION_ELIDED] = 1;
	for (uint32_t i = 1; i < counters->blocks.count; i++)
		numbers[block_at(counters, i)->function] = 1;
	for (uint32_t i = 1; i < counters->call_nodes.count; i++)
		numbers[call_node_at(counters, i)->function] = 1;
	table_compact(&counters->functions, numbers);
	compact_names(counters);
	for (uint32_t i = 1; i < counters->blocks.count; i++)
		block_at(counters, i)->function = numbers[block_at(counters, i)->function];
	for (uint32_t i = 1; i < counters->call_nodes.count; i++)
		call_node_at(counters, i)->function =
			(uint16_t)numbers[call_node_at(counters, i)->function];
	table_reindex(&counters->functions);
	call_nodes_reindex(&counters->call_nodes);
	counters_check_room(counters);
}
