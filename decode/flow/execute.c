/* The part of decode/flow/flow.h that blocks pass through: singly, or after a walk ahead. */
#include "decode/flow/flow.h"

/* Sets next_pc from the cursor, whose block is `block`, and the bias. */
static inline void predict(struct flow *flow, const struct block *block)
{
	bool taken = flow->at.taken;
	uint64_t place = flow->bias + block_place(block);
	uint64_t next = place + (uint64_t)(taken ? block->target : block->size);

	flow->knows_next = !taken || block->has_target;
	flow->next_pc = without_thumb_bit(next);
	flow->next_is_thumb = next & THUMB_BIT;
	if (block->is_thumb && block->kind == BRANCH_CALL)
		flow->thumb_return = without_thumb_bit(place) + block->size;
}

static void show_observer(struct flow *flow, const struct block *block, uint64_t pc)
{
	struct flow_observer *observer = flow->set->observer;

	observer->ran(observer, flow, block, pc);
	if (observer->wants_call_sites && block->size)
		flow->call_site = pc + block->size - block->last_size;
}

static void resume_stack(struct flow *flow, const struct block *block, uint64_t pc)
{
	cpu_stack_resume(&flow->stack,
			 &(struct stack_resumption){ { pc, block->start, block->function },
						     flow->call_site,
						     flow->thread.context.level > 0 },
			 &flow->time);
}

/* Gives the stack the step to `block`, which is about to run, if that is a call step. */
static inline void step_stack(struct flow *flow, const struct block *block, bool is_entry)
{
	const struct counters *counters = flow->counters;
	enum branch_kind kind = cursor_pending_branch(&counters->graph, &flow->at);

	if (call_step_is_needed(counters->functions,
				path_node_at(&counters->graph, flow->at.node)->function, kind,
				block->function, is_entry))
		cpu_stack_step(
			&flow->stack,
			call_step_to(counters->functions, kind, block->function, block->start),
			flow->call_site);
}

void flow_expect(struct flow *flow, uint64_t pc)
{
	if (UNLIKELY(flow->knows_next && pc != flow->next_pc && flow->at.node)) {
		flow_disagree_here(flow);
		flow_gap(flow);
	}
}

void flow_execute(struct flow *flow, uint32_t number, uint64_t pc, bool taken)
{
	struct counters *counters = flow->counters;

	/* A compaction leaves few nodes, so a number from before it is all but sure to fail. */
	assert(number < counters->graph.count);

	struct block block = path_graph_block(&counters->graph, number);

	flow_check_branch(flow);
	if (flow->at.node) {
		tally_move(counters, &flow->at, number);
		flow_take_tallies(flow);
	}
	if (UNLIKELY(flow->notes_paths) && !path_node_at(&counters->graph, number)->parent)
		recent_paths_add(&flow->watched.recent, (struct recent_path){ number, PATH_BEGUN });
	if (UNLIKELY(!flow->at.node))
		resume_stack(flow, &block, pc);
	else if (counters->wants_paths)
		step_stack(flow, &block, path_node_at(&counters->graph, number)->is_entry);
	cpu_stack_run(&flow->stack, block.instructions);
	flow->at = (struct cursor){ .node = number,
				    .taken = taken && branch_can_be_taken(block.kind) };
	flow->instructions += block.instructions;
	flow->bias = pc - block.start;
	predict(flow, &block);
	if (UNLIKELY(flow->set->observer))
		show_observer(flow, &block, pc);
	if (UNLIKELY(flow->at.taken && block.kind == BRANCH_EXCEPTION_RETURN))
		flow_exception_return(flow, false);
}

void flow_catch_up(struct flow *flow, uint64_t origin)
{
	struct block block = flow_block(flow);

	flow->at.taken &= branch_can_be_taken(block.kind);
	flow->bias = origin - (block.start - (uint32_t)block.start);
	predict(flow, &block);
}
