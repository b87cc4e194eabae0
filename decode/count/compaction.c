#include "decode/count/compaction.h"

/* For each row of a table: first whether it stays, then its new number. */
struct compaction {
	uint32_t *blocks, *functions, *call_nodes;
	bool is_marking;
};

/* A table's index is rebuilt afterwards anyway, and has more slots than the table has rows. */
static uint32_t *borrow_index(struct table *table)
{
	return memset(table->slots, 0, table->count * sizeof(uint32_t));
}

static void keep(const struct compaction *compaction, uint32_t *numbers, uint32_t *row)
{
	if (compaction->is_marking)
		numbers[*row] = 1;
	else
		*row = numbers[*row];
}

void compaction_keep_stack(struct compaction *compaction, uint32_t *node)
{
	keep(compaction, compaction->call_nodes, node);
}

void compaction_keep_block(struct compaction *compaction, uint32_t *block)
{
	keep(compaction, compaction->blocks, block);
}

/* Marks the callers and functions of the marked nodes. Returns whether they fit half the tables. */
static bool mark_callers(const struct counters *counters, const struct compaction *marks)
{
	size_t nodes = 0, functions = 0, names = 0;

	/* A caller is always older than its callee, so one pass from the end finds them all. */
	for (uint32_t i = counters->call_nodes.count; --i;) {
		const struct call_node *node = call_node_at(counters, i);

		if (!marks->call_nodes[i])
			continue;
		nodes++;
		marks->call_nodes[node->parent] = 1;
		if (node->kind != NODE_ROOT && !marks->functions[node->function]++) {
			functions++;
			names += strlen(counters->names +
					function_at(counters, node->function)->name);
		}
	}
	return nodes < counters->call_nodes.capacity / 2 &&
	       functions < counters->functions.capacity / 2 && names < counters->names_size / 2;
}

static void mark_functions_of_blocks(const struct counters *counters,
				     const struct compaction *marks)
{
	for (uint32_t i = 1; i < counters->blocks.count; i++)
		if (marks->blocks[i])
			marks->functions[block_at(counters, i)->function] = 1;
}

static void compact_functions(struct counters *counters, uint32_t *numbers)
{
	numbers[FUNCTION_ELIDED] = 1;
	table_compact(&counters->functions, numbers);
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

static void move_rows(struct counters *counters, const struct compaction *numbers)
{
	compact_functions(counters, numbers->functions);
	table_compact(&counters->blocks, numbers->blocks);
	table_compact(&counters->call_nodes, numbers->call_nodes);
	for (uint32_t i = 1; i < counters->blocks.count; i++) {
		struct block *block = block_at(counters, i);

		block->function = numbers->functions[block->function];
		block->next[0] = block->next[1] = 0;
	}
	for (uint32_t i = 1; i < counters->call_nodes.count; i++) {
		struct call_node *node = call_node_at(counters, i);

		node->parent = numbers->call_nodes[node->parent];
		node->elision_anchor = numbers->call_nodes[node->elision_anchor];
		if (node->kind != NODE_ROOT)
			node->function = numbers->functions[node->function];
	}
}

bool counters_compact(struct counters *counters, compaction_roots *roots, void *context)
{
	struct compaction compaction = { borrow_index(&counters->blocks),
					 borrow_index(&counters->functions),
					 borrow_index(&counters->call_nodes), true };

	roots(context, &compaction);

	bool keeps_stacks = mark_callers(counters, &compaction);

	if (!keeps_stacks) {
		borrow_index(&counters->functions);
		borrow_index(&counters->call_nodes);
	}
	mark_functions_of_blocks(counters, &compaction);
	move_rows(counters, &compaction);
	compaction.is_marking = false;
	roots(context, &compaction);
	table_reindex(&counters->functions);
	table_reindex(&counters->blocks);
	table_reindex(&counters->call_nodes);
	table_clear(&counters->edges);
	table_clear(&counters->paths);
	counters_check_room(counters);
	return keeps_stacks;
}
