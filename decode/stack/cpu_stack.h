/*
 * The steps that one CPU feeds to the call stacks, in the order of its trace.
 *
 * Within a chunk, a thread resumes, runs instructions and takes call steps, and then stops or meets
 * a gap. At a stop its stack is parked with the thread. That stack is taken up again, on any CPU
 * and in any later chunk, if no trace of the thread can have been lost and the thread goes on where
 * it stopped. Otherwise the thread starts with a floating stack (decode/stack/call_tree.h).
 *
 * A `site` is as in decode/stack/call_tree.h. The feeder never holds a node's number.
 */
#ifndef DECODE_STACK_CPU_STACK_H
#define DECODE_STACK_CPU_STACK_H

#include "decode/stack/state.h"
#include "decode/task/address_space.h"

/* Where and why a thread stops. */
struct stack_stop {
	enum resumption resumption;
	uint64_t pc;              /* at which the thread should go on; 0 if unknown */
	enum branch_kind pending; /* a taken branch whose target has not run */
	enum exception_kind exception;
	enum branch_kind faulting_branch; /* at `pc`, which the kernel may take for the thread */
	bool may_fork;                    /* by a system call that can make a thread or a process */
	bool may_end_signal;              /* by a system call that can be sigreturn */
};

/* Where a thread goes on. */
struct stack_resumption {
	struct code_point point;
	uint64_t site; /* the last instruction that ran before */
	bool is_in_kernel;
};

/*
 * Adds CPU `number` to the stacks for as long as those last, so `cpu` must not move. `switches`
 * holds that CPU's switch records, and must last as long.
 */
void cpu_stack_init(struct cpu_stack *cpu, struct stacks *stacks, int32_t number,
		    const struct switches *switches);

/*
 * Notes a switch to another thread. Call it between chunks, in time order. `sink` is a number other
 * than 0 that all CPUs on this CPU's sink share.
 */
void cpu_stack_note_switch(struct cpu_stack *cpu, const struct task_event *next, uint64_t time,
			   uint64_t sink);

/* These two bracket the CPU's trace in a chunk. The thread must have stopped before the end. */
void cpu_stack_begin_chunk(struct cpu_stack *cpu, const struct chunk_facts *chunk,
			   struct stack_thread thread);
void cpu_stack_end_chunk(struct cpu_stack *cpu);

/* The CPU runs another thread from here on. The last thread must have stopped. */
void cpu_stack_change_thread(struct cpu_stack *cpu, struct stack_thread thread);

/* The thread, which is not running, goes on. */
void cpu_stack_resume(struct cpu_stack *cpu, const struct stack_resumption *resumption,
		      const struct trace_time *time);

/* The thread runs so many instructions in the function that it is in. */
static inline void cpu_stack_run(struct cpu_stack *cpu, uint32_t instructions)
{
	if (cpu->node)
		call_node_at(&cpu->stacks->tree, cpu->node)->self += instructions;
	cpu->position += instructions;
}

/* The next flush is to leave the thread's latest instructions for the flush after it. */
static inline void cpu_stack_hold_back(struct cpu_stack *cpu, uint32_t instructions)
{
	cpu->held_back = instructions;
}

/* The thread makes a call, a return or a jump to another function. It needs call paths. */
void cpu_stack_step(struct cpu_stack *cpu, struct call_step step, uint64_t site);

/* The thread runs `instructions`, and meanwhile takes the list's steps. It needs call paths. */
void cpu_stack_take_steps(struct cpu_stack *cpu, const struct step_list *list,
			  uint32_t instructions);

/* The same for whole sequences of steps, of which the last ends within `instructions`. */
void cpu_stack_take_sequences(struct cpu_stack *cpu, const struct sequence_hit *hits, size_t count,
			      uint32_t instructions);

/* The thread stops. If it was not running, nothing is parked. */
void cpu_stack_stop(struct cpu_stack *cpu, const struct stack_stop *stop,
		    const struct trace_time *time);

/* Some of this CPU's trace is missing here, so its thread loses its stacks. */
void cpu_stack_gap(struct cpu_stack *cpu, const struct trace_time *time);

/* The thread has taken an exception from user code. Call it before the stop. */
static inline void cpu_stack_exception(struct cpu_stack *cpu, enum exception_kind kind, uint64_t pc,
				       bool ends_process)
{
	stacks_notify(cpu->stacks,
		      &(struct stack_notice){ .change = STACK_EXCEPTION,
					      .cpu = cpu,
					      .exception = { pc, kind, ends_process } });
}

/* The thread has branched to `pc`, which cannot be read. Call it before the stop. */
void cpu_stack_unreadable(struct cpu_stack *cpu, uint64_t pc);

/*
 * The thread is interrupted at `pc`, which may have THUMB_BIT. If the interrupt took a stack
 * sample, the stack gets its callers from that; `space` and `process` say where the sample's
 * addresses lead. Call it before the stop. It may add functions, until their table is full.
 */
void cpu_stack_interrupt(struct cpu_stack *cpu, uint64_t pc, const struct address_space *space,
			 struct task *process);

/*
 * Takes a cycle count, or 0 for an unknown one. Returns how much of the count was in traced code.
 * If `is_charged`, that much goes to the call that ran last.
 */
static inline uint32_t cpu_stack_cycles(struct cpu_stack *cpu, uint32_t cycles, bool is_charged)
{
	struct call_nodes *nodes = &cpu->stacks->tree.nodes;

	cycles = stopwatch_count(&cpu->stopwatch, cycles, cpu->position);
	if (is_charged && cycles) {
		nodes->has_cycles = true;
		nodes->cycles[cpu->is_running ? cpu->node
					      : call_nodes_number(nodes, cpu->last_node)] += cycles;
	}
	return cycles;
}

/* Takes the cycles since the last count, from the timestamp that comes next. */
static inline void cpu_stack_cycles_so_far(struct cpu_stack *cpu, uint32_t cycles)
{
	stopwatch_count_part(&cpu->stopwatch, cycles, cpu->position);
}

/*
 * As cpu_stack_time(), for the first timestamp after a break, or one while the thread is stopped.
 */
void cpu_stack_time_at_break(struct cpu_stack *cpu, uint64_t ns);

/* Takes a timestamp, in nanoseconds. */
static inline void cpu_stack_time(struct cpu_stack *cpu, uint64_t ns)
{
	if (LIKELY(cpu->is_running && cpu->stopwatch.is_exact))
		stopwatch_stamp(&cpu->stopwatch, ns, cpu->position);
	else
		cpu_stack_time_at_break(cpu, ns);
}

/* Whether the next timestamp must come after all the steps that were before it in the trace. */
static inline bool cpu_stack_times_steps(const struct cpu_stack *cpu)
{
	return stacks_steps_wanted(cpu->stacks) != STEPS_NONE;
}

/* Otherwise it may overtake them: this moves the position to the timestamp's, and then back. */
static inline void cpu_stack_shift(struct cpu_stack *cpu, int64_t instructions)
{
	cpu->position += (uint64_t)instructions;
}

/* Whether a timestamp has ever been taken. */
static inline bool cpu_stack_has_time(const struct cpu_stack *cpu)
{
	return cpu->stopwatch.has_stamp;
}

/* An unknown time has passed since the last step. */
static inline void cpu_stack_skip_time(struct cpu_stack *cpu)
{
	stopwatch_break(&cpu->stopwatch);
}

/* Lists the sites of up to `limit` calls that led here, innermost first. Returns how many. */
uint32_t cpu_stack_sites(const struct cpu_stack *cpu, uint64_t *sites, uint32_t limit);

#endif
