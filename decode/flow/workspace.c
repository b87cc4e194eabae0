#include "decode/flow/workspace.h"

#include "decode/count/emit.h"
#include "decode/count/step.h"
#include "decode/flow/flow.h"

int workspace_init(struct workspace *workspace, const struct budget *budget, bool wants_paths,
		   const struct image_search *search, struct row_consumer *consumer)
{
	*workspace = (struct workspace){ .diagnostics.consumer = consumer, .stack_epoch = 1 };
	if (images_init(&workspace->images, &budget->images, search, &workspace->diagnostics) ||
	    tasks_init(&workspace->tasks, budget->tasks, &workspace->images) ||
	    counters_init(&workspace->counters, budget->counters, wants_paths,
			  &workspace->images) ||
	    run_cache_init(&workspace->runs, budget->runs, &workspace->counters) ||
	    sequence_cache_init(&workspace->sequences, budget->sequences, &workspace->runs))
		return -1;
	return 0;
}

void workspace_fini(struct workspace *workspace)
{
	sequence_cache_fini(&workspace->sequences);
	run_cache_fini(&workspace->runs);
	counters_fini(&workspace->counters);
	tasks_fini(&workspace->tasks);
	images_fini(&workspace->images);
}

static void emit_owner(struct workspace *workspace, struct owner *owner)
{
	struct row row = { .type = ROW_OWNER,
			   .owner = { owner->pid, owner->cpu, owner->comm, owner->instructions } };

	if (owner->instructions)
		workspace->diagnostics.consumer->put(workspace->diagnostics.consumer, &row);
	owner->instructions = 0;
}

void workspace_credit(struct workspace *workspace, const struct owner *owner)
{
	uint64_t hash = hash_mix((uint32_t)owner->pid, (uint64_t)owner->cpu << 32);
	struct owner *cached = &workspace->owners[hash % OWNERS_CACHED];

	if (cached->pid != owner->pid || cached->cpu != owner->cpu)
		emit_owner(workspace, cached);

	uint64_t before = cached->instructions;

	*cached = *owner;
	cached->instructions += before;
}

static void flush_caches(struct workspace *workspace)
{
	sequence_cache_flush(&workspace->sequences);
	run_cache_flush(&workspace->runs);
}

void workspace_clear_caches(struct workspace *workspace)
{
	flush_caches(workspace);
	sequence_cache_clear(&workspace->sequences);
	run_cache_clear(&workspace->runs);
}

void workspace_flush(struct workspace *workspace)
{
	flush_caches(workspace);
	emit_counts(&workspace->counters, workspace->diagnostics.consumer, workspace->index_base);
	for (struct flow *flow = workspace->flows; flow; flow = flow->next)
		flow_settle(flow);
	for (size_t i = 0; i < OWNERS_CACHED; i++)
		emit_owner(workspace, &workspace->owners[i]);
	diagnostics_flush(&workspace->diagnostics);
}

/* For each row of a table: first whether it stays, then its new number. */
struct survivors {
	uint32_t *blocks, *functions, *call_nodes;
};

/* A table's index is rebuilt afterwards anyway, and has more slots than the table has rows. */
static uint32_t *borrow_index(struct table *table)
{
	return memset(table->slots, 0, table->count * sizeof(uint32_t));
}

/* Marks a stack's node if `numbers` is being filled, and renumbers it afterwards. */
static void visit_stack(uint32_t *node, uint32_t *numbers, bool is_marking)
{
	if (is_marking)
		numbers[*node] = 1;
	else
		*node = numbers[*node];
}

static void visit_stacks(struct workspace *workspace, uint32_t *numbers, bool is_marking)
{
	for (uint32_t i = 1; i < workspace->tasks.end; i++)
		if (workspace->tasks.slots[i].stack.epoch == workspace->stack_epoch)
			visit_stack(&workspace->tasks.slots[i].stack.node, numbers, is_marking);
	for (struct flow *flow = workspace->flows; flow; flow = flow->next) {
		visit_stack(&flow->at.node, numbers, is_marking);
		if (flow->nameless_stack.epoch == workspace->stack_epoch)
			visit_stack(&flow->nameless_stack.node, numbers, is_marking);
	}
}

/* Returns false if the stacks alone would leave the tables more than half full. */
static bool mark_stacks(struct workspace *workspace, const struct survivors *keep)
{
	const struct counters *counters = &workspace->counters;
	size_t frames = 0, functions = 0, names = 0;

	visit_stacks(workspace, keep->call_nodes, true);
	for (uint32_t i = counters->call_nodes.count; --i;) {
		const struct call_node *node = call_node_at(counters, i);

		if (!keep->call_nodes[i])
			continue;
		frames++;
		keep->call_nodes[node->parent] = 1;
		if (node->kind != NODE_ROOT && !keep->functions[node->function]++) {
			functions++;
			names += strlen(counters->names +
					function_at(counters, node->function)->name);
		}
	}
	return frames < counters->call_nodes.capacity / 2 &&
	       functions < counters->functions.capacity / 2 && names < counters->names_size / 2;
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

static void compact(struct workspace *workspace, const struct survivors *keep)
{
	struct counters *counters = &workspace->counters;

	compact_functions(counters, keep->functions);
	table_compact(&counters->blocks, keep->blocks);
	table_compact(&counters->call_nodes, keep->call_nodes);
	for (uint32_t i = 1; i < counters->blocks.count; i++) {
		struct block *block = block_at(counters, i);

		block->function = keep->functions[block->function];
		block->next[0] = block->next[1] = 0;
	}
	for (uint32_t i = 1; i < counters->call_nodes.count; i++) {
		struct call_node *node = call_node_at(counters, i);

		node->parent = keep->call_nodes[node->parent];
		node->elision_anchor = keep->call_nodes[node->elision_anchor];
		if (node->kind != NODE_ROOT)
			node->function = keep->functions[node->function];
	}
	visit_stacks(workspace, keep->call_nodes, false);
	for (struct flow *flow = workspace->flows; flow; flow = flow->next)
		flow->at.block = keep->blocks[flow->at.block];
	table_reindex(&counters->functions);
	table_reindex(&counters->blocks);
	table_reindex(&counters->call_nodes);
	table_clear(&counters->edges);
	table_clear(&counters->paths);
	counters_check_room(counters);
}

static void keep_live_rows(struct workspace *workspace)
{
	struct counters *counters = &workspace->counters;
	struct survivors keep = { borrow_index(&counters->blocks),
				  borrow_index(&counters->functions),
				  borrow_index(&counters->call_nodes) };

	if (!mark_stacks(workspace, &keep)) {
		borrow_index(&counters->functions);
		borrow_index(&counters->call_nodes);
		diagnostics_lose(&workspace->diagnostics, LOSS_EVICTED_STACKS, 1);
	}
	for (struct flow *flow = workspace->flows; flow; flow = flow->next) {
		keep.blocks[flow->at.block] = 1;
		keep.functions[block_at(counters, flow->at.block)->function] = 1;
	}
	compact(workspace, &keep);
	for (struct flow *flow = workspace->flows; flow && !counters->needs_compaction;
	     flow = flow->next)
		if (counters->wants_paths && flow->at.block && !flow->at.node)
			flow->at.node = call_tree_orphan(
				counters, call_tree_root(counters, flow->pid, flow->cpu),
				block_at(counters, flow->at.block)->function);
}

void workspace_collect(struct workspace *workspace)
{
	struct counters *counters = &workspace->counters;

	for (struct flow *flow = workspace->flows; flow; flow = flow->next)
		step_end_path(counters, &flow->at, 1);
	diagnostics_lose(&workspace->diagnostics, LOSS_CACHE_RESETS, 1);
	workspace_flush(workspace);
	workspace_clear_caches(workspace);
	keep_live_rows(workspace);
	workspace->collections++;
	if (!counters->needs_compaction)
		return;
	/* So many CPUs that their positions alone fill a table: each loses its pending edge. */
	for (struct flow *flow = workspace->flows; flow; flow = flow->next)
		flow->at = (struct cursor){ 0 };
	diagnostics_lose(&workspace->diagnostics, LOSS_EVICTED_STACKS, 1);
	workspace->stack_epoch++;
	counters_clear(counters);
}
