#include "decode/flow/flow_set.h"

#include "decode/count/emit.h"
#include "decode/count/step.h"
#include "decode/flow/flow.h"

void flow_set_init(struct flow_set *set, struct counters *counters, struct tasks *tasks,
		   struct diagnostics *diagnostics)
{
	*set = (struct flow_set){ .counters = counters,
				  .tasks = tasks,
				  .diagnostics = diagnostics,
				  .owners.consumer = diagnostics->consumer };
	parked_stacks_init(&set->stacks, counters, tasks);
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

void flow_set_flush(struct flow_set *set)
{
	flush_cache(set);
	emit_counts(set->counters, set->diagnostics->consumer, set->index_base);
	for (struct flow *flow = set->first; flow; flow = flow->next)
		flow_credit_owner(flow);
	owners_flush(&set->owners);
	diagnostics_flush(set->diagnostics);
}

static void keep_live_rows(void *context, struct compaction *compaction)
{
	struct flow_set *set = context;

	parked_stacks_keep(&set->stacks, compaction);
	for (struct flow *flow = set->first; flow; flow = flow->next) {
		stack_tracker_keep(&flow->stack, compaction);
		compaction_keep_stack(compaction, &flow->at.node);
		compaction_keep_block(compaction, &flow->at.block);
	}
}

/* A CPU that is running needs a stack, so one that has lost its own gets unknown callers. */
static void replace_dropped_stacks(struct flow_set *set)
{
	struct counters *counters = set->counters;

	for (struct flow *flow = set->first; flow && !counters->needs_compaction; flow = flow->next)
		if (counters->wants_paths && flow->at.block && !flow->at.node)
			flow->at.node = call_tree_orphan(
				counters, call_tree_root(counters, flow->thread.pid, flow->cpu),
				block_at(counters, flow->at.block)->function);
}

void flow_set_compact(struct flow_set *set)
{
	struct counters *counters = set->counters;

	for (struct flow *flow = set->first; flow; flow = flow->next)
		step_end_path(counters, &flow->at, 1);
	diagnostics_lose(set->diagnostics, LOSS_CACHE_RESETS, 1);
	flow_set_flush(set);
	clear_cache(set);
	if (!counters_compact(counters, keep_live_rows, set))
		diagnostics_lose(set->diagnostics, LOSS_EVICTED_STACKS, 1);
	replace_dropped_stacks(set);
	set->compactions++;
	if (!counters->needs_compaction)
		return;
	/* So many CPUs that their positions alone fill a table: each loses its pending edge. */
	for (struct flow *flow = set->first; flow; flow = flow->next)
		flow->at = (struct cursor){ 0 };
	diagnostics_lose(set->diagnostics, LOSS_EVICTED_STACKS, 1);
	parked_stacks_void(&set->stacks);
	counters_clear(counters);
}
