#include "decode/flow/stack_relay.h"

#include "decode/flow/flow.h"

/* Whether all the trace that the thread made before this visit has been decoded. */
static bool is_due(const struct flow_set *set, const struct visit *visit)
{
	for (const struct flow *flow = set->first; flow; flow = flow->next)
		if (flow->cpu == visit->from_cpu)
			return flow->chunk.end_time >= visit->begin;
	return false;
}

/* The stacks that a visit goes on from; NULL if they are yet to come, or gone. */
static struct thread_stacks *stacks_before(const struct flow_set *set, const struct visit *visit)
{
	/* A visit may have no trace at all, if only the kernel ran. */
	while (visit && is_due(set, visit)) {
		if (!visit->previous) {
			struct task *task = tasks_find(set->tasks, visit->tid);

			return task ? &task->stacks : NULL;
		}

		struct visit *previous = visits_get(&set->tasks->visits, visit->previous);

		if (previous && previous->has_run)
			return &previous->stacks;
		visit = previous;
	}
	return NULL;
}

void stack_relay_arrive(struct flow *flow)
{
	const struct task *task = flow->thread.task;
	const struct visits *visits = &flow->set->tasks->visits;
	const struct time_tracker *time = &flow->time;

	flow->stack.visit = 0;
	if (!task || !task->itinerary.latest || flow->chunk.has_all_cpus)
		return;
	flow->stack.visit = visits_find(
		visits, &task->itinerary, flow->sink,
		time->is_perf_time ? time->now : flow->chunk.begin_time,
		time->is_perf_time && time->is_fresh ? time->now : flow->chunk.end_time);

	struct visit *visit = visits_get(visits, flow->stack.visit);
	struct thread_stacks *before =
		visit && !visit->has_run ? stacks_before(flow->set, visit) : NULL;

	if (flow->stack.visit == VISIT_UNKNOWN)
		flow->stack.nameless = (struct thread_stacks){ 0 };
	if (!before)
		return;
	visit->has_run = true;
	visit->stacks = *before;
	*before = (struct thread_stacks){ 0 };
}

void stack_relay_wait(struct flow *flow, uint64_t pc)
{
	struct visit *visit = visits_get(&flow->set->tasks->visits, flow->stack.visit);

	if (!visit || visit->has_run)
		return;
	visit->has_run = true;
	visit->began_in_kernel = flow->stack.is_in_kernel;
	visit->first_node = flow->stack.node;
	visit->first_pc = pc;
}

/* Returns false if the visit should go on waiting. */
static bool join(struct flow_set *set, const struct visit *visit, const struct parked_stack *end)
{
	struct counters *counters = set->counters;
	struct parked_stacks *parked = &set->stacks;

	if (!parked_stacks_hold(parked, end) || !end->node || end->pc != visit->first_pc ||
	    end->cpu_gaps != parked->cpu_gaps ||
	    parked_stacks_trust_in_source(parked) == TRUST_NONE)
		return true;
	if (2 * graft_depth(counters, end->node) > call_nodes_room(&counters->call_nodes))
		flow_set_compact_stacks(set);
	if (!end->node || !visit->first_node ||
	    2 * graft_depth(counters, end->node) > call_nodes_room(&counters->call_nodes))
		return true;

	enum witness_result result = graft_compare(counters, visit->first_node, end->node);

	if (result == WITNESS_EXTENDS || result == WITNESS_AGREES)
		graft_extend(counters, visit->first_node, end->node,
			     end->resumption == RESUME_CHILD ? 0 : GRAFT_MOVES);
	if (result == WITNESS_EXTENDS)
		parked_stacks_note_check(parked, true);
	/* The earlier one knows less, but may itself be waiting for more. */
	return result != WITNESS_AGREES;
}

void stack_relay_catch_up(struct flow_set *set)
{
	const struct visits *visits = &set->tasks->visits;

	for (uint64_t number = visits_first(visits); number <= visits->count; number++) {
		struct visit *visit = visits_get(visits, number);
		struct thread_stacks *before = visit->first_node ? stacks_before(set, visit) : NULL;

		if (!before ||
		    !join(set, visit, visit->began_in_kernel ? &before->kernel : &before->user))
			continue;
		visit->first_node = 0;
		*before = (struct thread_stacks){ 0 };
	}
}

void stack_relay_keep(struct flow_set *set, struct compaction *compaction)
{
	const struct visits *visits = &set->tasks->visits;

	for (uint64_t number = visits_first(visits); number <= visits->count; number++) {
		struct visit *visit = visits_get(visits, number);

		parked_stacks_keep_thread(&set->stacks, &visit->stacks, compaction);
		compaction_keep_stack(compaction, &visit->first_node);
	}
}
