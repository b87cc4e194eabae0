#include "decode/flow/stack_tracker.h"

void parked_stacks_init(struct parked_stacks *parked, struct counters *counters,
			struct tasks *tasks)
{
	*parked = (struct parked_stacks){ counters, tasks, 1 };
}

void parked_stacks_void(struct parked_stacks *parked)
{
	parked->epoch++;
}

static void keep(const struct parked_stacks *parked, struct parked_stack *stack,
		 struct compaction *compaction)
{
	if (stack->epoch == parked->epoch)
		compaction_keep_stack(compaction, &stack->node);
}

void parked_stacks_keep(struct parked_stacks *parked, struct compaction *compaction)
{
	for (uint32_t i = 1; i < parked->tasks->end; i++)
		keep(parked, &parked->tasks->slots[i].stack, compaction);
}

void stack_tracker_keep(struct stack_tracker *stack, struct compaction *compaction)
{
	keep(stack->parked, &stack->nameless, compaction);
}

void stack_tracker_change_thread(struct stack_tracker *stack)
{
	stack->nameless.epoch = 0;
}

static struct parked_stack *parking_place(struct stack_tracker *stack)
{
	const struct thread_tracker *thread = stack->thread;

	/* Every CPU's idle thread has the number 0. */
	return thread->task && thread->tid ? &thread->task->stack : &stack->nameless;
}

void stack_tracker_park(struct stack_tracker *stack, const struct cursor *at, enum pause why)
{
	const struct counters *counters = stack->parked->counters;
	enum branch_kind pending = at->taken ? block_at(counters, at->block)->kind : BRANCH_NONE;

	if (at->node)
		*parking_place(stack) =
			(struct parked_stack){ call_tree_leave(counters, at->node, pending),
					       stack->parked->epoch, (uint8_t)why,
					       stack->time->is_known ? stack->time->now : 0 };
}

bool stack_tracker_has_room(struct stack_tracker *stack)
{
	const struct counters *counters = stack->parked->counters;
	const struct table *nodes = &counters->call_nodes;
	const struct parked_stack *parked = parking_place(stack);

	return parked->epoch != stack->parked->epoch ||
	       table_room(nodes) / 2 > call_node_at(counters, parked->node)->depth ||
	       nodes->count < nodes->capacity / 2;
}

/* Whether the thread can have run since, in trace that is not in this chunk or not yet decoded. */
static bool is_stale(const struct stack_tracker *stack, const struct parked_stack *parked)
{
	const struct task *task = stack->thread->task;
	const struct switches *switches = &stack->thread->switches;
	const struct time_tracker *time = stack->time;

	if (parked->epoch != stack->parked->epoch || (time->is_fresh && parked->time > time->now))
		return true;
	if (!task || stack->chunk->has_all_cpus || task->moved_at[1] <= stack->chunk->begin_time)
		return false;
	/* It has been to another sink and back. Only timestamps can show that it was not just now.
	 */
	return !time->is_perf_time || !time->is_fresh ||
	       switches_at(switches, parked->time) != switches_at(switches, time->now);
}

uint32_t stack_tracker_resume(struct stack_tracker *stack, int32_t cpu, const struct block *block)
{
	struct counters *counters = stack->parked->counters;
	struct parked_stack *parked = parking_place(stack);
	uint32_t root = call_tree_root(counters, stack->thread->pid, cpu), node = 0;

	if (parked->node && !is_stale(stack, parked)) {
		node = call_tree_move(counters, parked->node, root);
		diagnostics_lose(counters->images->diagnostics, LOSS_EVICTED_STACKS, !node);
	}
	parked->epoch = 0;
	return call_tree_resume(counters, root, node, parked->pause, block);
}
