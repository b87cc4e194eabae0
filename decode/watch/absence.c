#include "decode/watch/absence.h"

#include "decode/stack/call_tree.h"

static bool was_switched_out(const struct cpu_stack *cpu, const struct parked_stack *parked,
			     const struct trace_time *time)
{
	return parked->cpu != cpu->number ||
	       (time->is_perf_time && switches_between(cpu->switches, parked->left_ns, time->now));
}

static const char *name_at(const struct call_tree *tree, uint32_t node)
{
	return tree->functions->names +
	       function_at(tree->functions, call_node_at(tree, node)->function)->name;
}

/*
 * For a thread that stopped in the kernel's scheduler: the node of the function that chose to
 * sleep, or 0 if it was preempted. It also calls schedule() on its way back to user space.
 */
static uint32_t find_sleeper(const struct call_tree *tree, uint32_t node)
{
	enum { FRAMES_SEARCHED = 6 };

	for (unsigned i = 0; node && i < FRAMES_SEARCHED; i++) {
		bool is_schedule = !strcmp(name_at(tree, node), "schedule");

		node = call_nodes_caller(&tree->nodes, node);
		if (is_schedule)
			return strstr(name_at(tree, node), "notify_resume") ||
					       strstr(name_at(tree, node), "exit_to_user")
				       ? 0
				       : node;
	}
	return 0;
}

static enum away_kind why_away(const struct stack_notice *resumption)
{
	const struct cpu_stack *cpu = resumption->cpu;
	const struct parked_stack *parked = resumption->resumed.parked;
	const struct trace_time *time = resumption->resumed.time;

	if (!resumption->from || !cpu->stopwatch.has_stamp || !parked->left_ns)
		return AWAY_NOT;
	if (parked->resumption == RESUME_STRAIGHT)
		return cpu->is_in_kernel || was_switched_out(cpu, parked, time) ? AWAY_PREEMPTED
										: AWAY_NOT;
	if (parked->resumption != RESUME_EXCEPTION || cpu->is_in_kernel)
		return AWAY_NOT;
	if (parked->exception == EXCEPTION_INTERRUPT)
		return was_switched_out(cpu, parked, time) ? AWAY_PREEMPTED : AWAY_INTERRUPT;
	return parked->exception == EXCEPTION_CALL ? AWAY_SYSTEM_CALL : AWAY_FAULT;
}

struct absence absence_before(const struct stack_notice *resumption)
{
	struct cpu_stack *cpu = resumption->cpu;
	const struct call_tree *tree = &cpu->stacks->tree;
	enum away_kind kind = why_away(resumption);
	uint32_t sleeper = kind && cpu->is_in_kernel ? find_sleeper(tree, resumption->from) : 0;

	return (struct absence){
		.left_ns = resumption->resumed.parked->left_ns,
		.back_ns = kind ? cpu_stack_now(cpu) : 0,
		.chunk = resumption->resumed.parked->chunk,
		.function = call_node_at(tree, sleeper ? sleeper : resumption->from)->function,
		.kind = (uint8_t)(sleeper ? AWAY_SYSTEM_CALL : kind),
	};
}

/* A thread that an interrupt wakes has slept for as long as it would have without the hold. */
uint64_t absence_own_ns(const struct cpu_stack *cpu, uint64_t length_ns, const struct holds *holds,
			const struct schedule_log *schedule)
{
	enum { SHORTEST_TURN_NS = 10000 };
	const struct absence *absence = &watched_cpu_of(cpu)->absence;
	uint64_t held_ns = holds_since(holds, absence->chunk);
	struct wait wait;

	if (held_ns && (absence->kind == AWAY_INTERRUPT || absence->kind == AWAY_PREEMPTED))
		return length_ns;
	if (schedule && length_ns >= SHORTEST_TURN_NS &&
	    schedule_match_wait(schedule, cpu->thread.tid, cpu->chunk.begin_time, length_ns,
				&wait) &&
	    (!held_ns || !wait.waker))
		held_ns = schedule_own_ns(schedule, &wait, cpu->stacks->tasks);
	return min64(length_ns, held_ns);
}
