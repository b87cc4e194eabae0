#include "decode/flow/flow_set.h"

#include "decode/count/emit.h"
#include "decode/flow/pause.h"
#include "decode/stack/stacks.h"

void flow_set_init(struct flow_set *set, struct counters *counters, struct stacks *stacks)
{
	*set = (struct flow_set){ .counters = counters,
				  .stacks = stacks,
				  .tasks = stacks->tasks,
				  .diagnostics = stacks->diagnostics,
				  .owners.diagnostics = stacks->diagnostics };
}

void flow_set_credit(struct flow_set *set, struct flow *flow)
{
	struct thread_tracker *thread = &flow->thread;
	struct owner_count count = { .pid = thread->pid,
				     .tid = thread->tid,
				     .cpu = flow->cpu,
				     .instructions = flow->instructions,
				     .cycles = flow->cycles };
	const struct task *named = thread->process ? thread->process : thread->task;

	if (!flow->instructions && !flow->cycles)
		return;
	if (named)
		memcpy(count.comm, named->comm, COMM_SIZE);
	if (thread->task)
		memcpy(count.thread_comm, thread->task->comm, COMM_SIZE);
	owners_add(&set->owners, &count);
	flow->diagnostics->totals.by_engine[flow->engine] += flow->instructions;
	if (thread->context.level <= 0)
		flow->diagnostics->audit.fresh.instructions += flow->instructions;
	flow->instructions = flow->cycles = 0;
	if (thread->is_guessed) {
		diagnostics_lose(flow->diagnostics, LOSS_GUESSED_THREADS, 1);
		diagnostics_warn(
			flow->diagnostics, ERROR_UNKNOWN_THREAD,
			"CPU %d: the trace does not say which thread ran, so some of it may be "
			"misattributed; record with context IDs or timestamps",
			flow->cpu);
		thread->is_guessed = false;
	}
}

static void flush_cache(struct flow_set *set)
{
	if (set->cache)
		set->cache->flush(set->cache);
}

static void clear_cache(struct flow_set *set)
{
	if (set->cache)
		set->cache->clear(set->cache);
}

void flow_set_begin_chunk(struct flow_set *set)
{
	if (!tags_recycle(&set->tags, set->tasks))
		return;
	flush_cache(set);
	clear_cache(set);
}

void flow_set_end_chunk(struct flow_set *set, uint64_t end_time)
{
	stacks_end_chunk(set->stacks);
	watch_end_chunk(set->watch, end_time);
}

void flow_set_gap(struct flow_set *set)
{
	stacks_gap(set->stacks);
}

/* An open path is counted when it ends, so its instructions wait for that in all other rows too. */
static uint32_t open_instructions(const struct flow *flow)
{
	return flow->at.is_counted ? 0
				   : path_graph_instructions(&flow->counters->graph, flow->at.node);
}

void flow_set_flush(struct flow_set *set)
{
	flush_cache(set);
	functions_begin_batch(set->counters->functions);
	emit_counts(set->counters);
	for (struct flow *flow = set->first; flow; flow = flow->next)
		cpu_stack_hold_back(&flow->stack, open_instructions(flow));
	stacks_flush(set->stacks);
	for (struct flow *flow = set->first; flow; flow = flow->next) {
		uint64_t held = min64(flow->instructions, open_instructions(flow));

		flow->instructions -= held;
		flow_set_credit(set, flow);
		flow->instructions = held;
	}
	owners_flush(&set->owners);
	watch_flush(set->watch);
	diagnostics_flush(set->diagnostics);
}

/* Makes a root of a block that was kept, if it is one and there is room. */
static uint32_t restore(struct counters *counters, const struct block *block)
{
	const struct cursor nowhere = { 0 };

	if (!block->function || path_graph_is_full(&counters->graph))
		return 0;

	uint32_t number = path_graph_find(&counters->graph, &nowhere, block);

	return number ? number : path_graph_add(&counters->graph, &nowhere, block, false);
}

/* Empties the graph of all but the blocks that the CPUs are in. Their paths must have ended. */
static void sweep_paths(struct flow_set *set)
{
	struct counters *counters = set->counters;

	for (struct flow *flow = set->first; flow; flow = flow->next) {
		flow->kept[0] = flow_block(flow);
		flow->kept[1] = path_graph_block(&counters->graph, flow->last_node);
	}
	path_graph_clear(&counters->graph);
	for (struct flow *flow = set->first; flow; flow = flow->next) {
		flow->at.node = restore(counters, &flow->kept[0]);
		flow->last_node = restore(counters, &flow->kept[1]);
	}
	counters_check_room(counters);
}

static void sweep_functions(struct flow_set *set)
{
	stacks_sweep(set->stacks);
	watch_forget_functions(set->watch);
	compaction_sweep_functions(set->counters, stacks_keep_functions, set->stacks);
}

void flow_set_compact(struct flow_set *set, bool frees_images)
{
	struct counters *counters = set->counters;

	for (struct flow *flow = set->first; flow; flow = flow->next)
		flow_end_path(flow);
	diagnostics_lose(set->diagnostics, LOSS_CACHE_RESETS, 1);
	flow_set_flush(set);
	clear_cache(set);
	sweep_paths(set);
	if (counters->needs_compaction || frees_images)
		sweep_functions(set);
	if (!counters->needs_compaction)
		return;
	/* There are so many CPUs that their places alone fill a table, so all lose their places. */
	for (struct flow *flow = set->first; flow; flow = flow->next) {
		flow->at = (struct cursor){ 0 };
		flow->last_node = 0;
	}
	stacks_drop(set->stacks);
	sweep_paths(set);
	sweep_functions(set);
}
