/* The steps of decode/stack/cpu_stack.h that move no stack: chunks, threads and time. */
#include "decode/stack/cpu_stack.h"

#include "decode/stack/parking.h"

void cpu_stack_init(struct cpu_stack *cpu, struct stacks *stacks, int32_t number,
		    const struct switches *switches)
{
	*cpu = (struct cpu_stack){
		.stacks = stacks, .number = number, .switches = switches, .next = stacks->first
	};
	stacks->first = cpu;
}

void cpu_stack_note_switch(struct cpu_stack *cpu, const struct task_event *next, uint64_t time,
			   uint64_t sink)
{
	struct task *task = tasks_find(cpu->stacks->tasks, next->tid);

	cpu->sink = sink;
	if (task && next->is_cpu_wide && next->tid)
		sink_periods_note(&cpu->stacks->periods, &task->last_sink, next->tid, cpu->number,
				  sink, time);
}

void cpu_stack_begin_chunk(struct cpu_stack *cpu, const struct chunk_facts *chunk,
			   struct stack_thread thread)
{
	cpu->chunk = *chunk;
	cpu_stack_skip_time(cpu);
	cpu_stack_change_thread(cpu, thread);
}

void cpu_stack_end_chunk(struct cpu_stack *cpu)
{
	cpu_stack_drop_torn_sample(cpu);
	cpu->thread.task = NULL;
}

void cpu_stack_change_thread(struct cpu_stack *cpu, struct stack_thread thread)
{
	cpu_stack_drop_torn_sample(cpu);
	cpu->thread = thread;
	cpu->nameless = (struct thread_stacks){ 0 };
	cpu->period = cpu->signalled_at = 0;
	cpu->last_node = cpu->undecided = (struct row_ref){ 0 };
	cpu->is_guess = false;
}

void cpu_stack_unreadable(struct cpu_stack *cpu, uint64_t pc)
{
	stacks_notify(cpu->stacks, &(struct stack_notice){ .change = STACK_UNREADABLE,
							   .cpu = cpu,
							   .unreadable_pc = pc });
}

void cpu_stack_time_at_break(struct cpu_stack *cpu, uint64_t ns)
{
	bool was_exact = cpu->stopwatch.is_exact;
	int64_t error = was_exact ? 0 : stopwatch_correct(&cpu->stopwatch, ns, cpu->position);

	stopwatch_stamp(&cpu->stopwatch, ns, cpu->position);
	if (cpu->node && !was_exact)
		stacks_notify(cpu->stacks, &(struct stack_notice){ .change = STACK_CORRECTED,
								   .cpu = cpu,
								   .error_ns = error });
	/* A timestamp right after an exception, with no break since, says when the thread left. */
	if (!cpu->node && row_ref_is_set(cpu->last_node) && was_exact && !cpu->is_in_kernel &&
	    parking_place(cpu)->user.left_ns)
		parking_place(cpu)->user.left_ns = ns;
}

uint32_t cpu_stack_sites(const struct cpu_stack *cpu, uint64_t *sites, uint32_t limit)
{
	const struct call_nodes *nodes = &cpu->stacks->tree.nodes;
	uint32_t count = 0;

	for (uint32_t node = cpu->node; nodes->has_sites && nodes->sites[node] && count < limit;
	     node = call_nodes_caller(nodes, node))
		sites[count++] = nodes->sites[node];
	return count;
}
