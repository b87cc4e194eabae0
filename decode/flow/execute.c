/* The part of decode/flow/flow.h that every block passes through, singly or from a cache. */
#include "decode/count/step.h"
#include "decode/flow/flow.h"

/* Sets next_pc from the cursor, whose block is `block`, and the bias. */
static inline void predict(struct flow *flow, const struct block *block)
{
	bool taken = flow->at.taken;

	flow->knows_next = !taken || (block->flags & BLOCK_HAS_TARGET);
	flow->next_pc = flow->bias + block->start + (uint64_t)(taken ? block->target : block->size);
}

static void show_observer(struct flow *flow, const struct block *block, uint64_t pc)
{
	struct flow_observer *observer = flow->set->observer;

	observer->ran(observer, flow, block, pc);
	if (observer->wants_call_sites && block->size)
		flow->call_site = pc + block->size - block->last_size;
}

static void log_step(struct step_log *log, struct call_step step)
{
	step.offset = log->instructions & CALL_STEP_MAX_OFFSET;
	if (log->count < FLOW_LOGGED_STEPS)
		log->steps[log->count] = step;
	log->count++;
}

/* Moves the stack on to `block`, which is about to run at `pc`, and credits it there. */
static inline void track_stack(struct flow *flow, const struct block *block, uint64_t pc)
{
	const struct counters *counters = flow->counters;
	enum branch_kind kind = cursor_pending_branch(counters, &flow->at);

	if (UNLIKELY(!flow->at.block)) {
		stack_tracker_resume(flow, block, pc);
	} else if (call_step_is_needed(block_at(counters, flow->at.block)->function, kind, block)) {
		struct call_step step = call_step_to(counters, kind, block);

		log_step(&flow->log, step);
		stack_tracker_follow(flow, step);
	}
	call_node_at(counters, flow->stack.node)->self += block->instructions;
	flow->log.instructions += block->instructions;
}

/* Returns false at a step that may trigger, which must find the recent runs up to date. */
static bool record_block(struct flow *flow, uint32_t number, bool taken)
{
	const struct counters *counters = flow->counters;
	const struct block *block = block_at(counters, number);
	uint32_t from = block_at(counters, flow->at.block)->function;

	recent_runs_add(&flow->recent, (struct recent_run){ number, 0, taken });
	return !call_step_is_needed(from, cursor_pending_branch(counters, &flow->at), block) ||
	       !(function_at(counters, from)->watches |
		 function_at(counters, block->function)->watches);
}

bool flow_execute(struct flow *flow, uint32_t number, uint64_t pc, bool taken)
{
	struct counters *counters = flow->counters;
	const struct block *block = block_at(counters, number);
	bool is_repeatable = true;

	counters->call_site = flow->call_site;
	if (UNLIKELY(flow->knows_next && pc != flow->next_pc && flow->at.block)) {
		flow_disagree_here(flow);
		flow_gap(flow);
		is_repeatable = false;
	}
	if (UNLIKELY(flow_is_recorded(flow)))
		is_repeatable &= record_block(flow, number, taken);
	if (counters->wants_paths)
		track_stack(flow, block, pc);
	if (UNLIKELY(!taken && block->kind >= BRANCH_JUMP && !(block->flags & BLOCK_CONDITIONAL))) {
		flow_disagree(flow, block->image);
		is_repeatable = false;
	}
	step(counters, &flow->at, number, taken, 1);
	flow->instructions += block->instructions;
	flow->bias = pc - block->start;
	predict(flow, block);
	if (UNLIKELY(flow->set->observer))
		show_observer(flow, block, pc);
	if (UNLIKELY(taken && block->kind == BRANCH_EXCEPTION_RETURN)) {
		flow_exception_return(flow, false);
		is_repeatable = false;
	}
	return is_repeatable;
}

void flow_resume(struct flow *flow, uint32_t number, uint64_t pc)
{
	if (!flow->at.block && flow->counters->wants_paths)
		stack_tracker_resume(flow, block_at(flow->counters, number), pc);
}

void flow_take_steps(struct flow *flow, struct step_queue *queue, uint32_t instructions)
{
	if (flow->counters->wants_paths && (instructions || queue->count))
		stack_tracker_follow_queue(flow, queue, instructions);
	else
		flow->instructions += instructions;
}

void flow_commit_cached(struct flow *flow, const struct cursor *at, const uint64_t *address)
{
	uint32_t image;

	/* Direct branches stay within an image, so the last address tells where that is loaded. */
	const struct region *region =
		address ? address_space_find(&flow->space, *address, &image) : NULL;

	if (region)
		flow->bias = region->bias;
	flow->at = *at;
	predict(flow, block_at(flow->counters, at->block));
}
