#include "decode/watch/crashes.h"

#include <stdlib.h>

#include "decode/base/clock.h"

/* A process that lives on for so long after a fault has dealt with it. */
#define LONGEST_HANDLER_NS (10 * NS_PER_SECOND)

static void forget(struct fault *fault)
{
	free(fault->incident);
	fault->incident = NULL;
	fault->time = 0;
}

void crashes_fini(struct crashes *crashes)
{
	for (size_t i = 0; i < FAULTS_KEPT; i++)
		forget(&crashes->faults[i]);
}

static struct fault *fault_of(struct crashes *crashes, int32_t pid)
{
	for (size_t i = 0; crashes->knows_signals && i < FAULTS_KEPT; i++)
		if (crashes->faults[i].time && crashes->faults[i].stack.pid == pid)
			return &crashes->faults[i];
	return NULL;
}

/* The kernel's signal frame has a frame record with the link register of the fault. */
static bool is_in_handler(const struct fault *fault, const struct thread_stack *stack)
{
	for (size_t i = 2; stack->tid == fault->stack.tid && i < stack->count; i++)
		if ((uint32_t)stack->addresses[i] == (uint32_t)fault->stack.link)
			return true;
	return false;
}

/*
 * A handler gives up by raising the signal again, by letting the fault happen again without it, or
 * by another signal from within it. Any other signal shows that the process had recovered.
 */
static bool is_sequel(const struct fault *fault, const struct signal_event *signal, uint64_t time)
{
	if (time - fault->time >= LONGEST_HANDLER_NS || !(signal->is_fatal || signal->is_sent))
		return false;
	return (signal->is_sent && signal->number == fault->signal) ||
	       signal->stack->addresses[0] == fault->stack.addresses[0] ||
	       is_in_handler(fault, signal->stack);
}

void crashes_see_signal(struct crashes *crashes, const struct signal_event *signal, uint64_t time)
{
	crashes->knows_signals = true;
	if (!signal->number)
		return;

	struct fault *fault = fault_of(crashes, signal->stack->pid);

	if (fault && is_sequel(fault, signal, time))
		return;
	if (!fault) {
		fault = crashes->faults;
		for (size_t i = 1; i < FAULTS_KEPT; i++)
			fault = crashes->faults[i].time < fault->time ? &crashes->faults[i] : fault;
	}
	forget(fault);
	*fault = (struct fault){ time, signal->number, signal->cpu, .stack = *signal->stack };
}

static struct incident_row *make(struct crashes *crashes, struct incident_row row,
				 struct incident_source *source)
{
	row.kind = INCIDENT_CRASH;
	row.trigger = "crash";
	row.severity = SEVERITY_CRASH;
	row.is_truncated = crashes->reporter->log.first;
	source->lists_threads = true;
	return reporter_make(crashes->reporter, &row, source);
}

static const struct task *task_of(const struct crashes *crashes, int32_t tid)
{
	return tasks_find(crashes->reporter->stacks->tasks, tid);
}

/* Whether the thread's trace ends at the fault, in a chunk that lasted until `time`. */
static bool is_at_fault(const struct crashes *crashes, const struct fault *fault, uint64_t time)
{
	const struct task *task = task_of(crashes, fault->stack.tid);

	return task && task->ending.pc == fault->stack.addresses[0] &&
	       task->ending.traced_until >= time;
}

/* `node` may be 0. Branches that stop short of the fault would seem to lead to it. */
static void anchor(struct crashes *crashes, struct fault *fault, uint32_t node)
{
	struct incident_source source = reporter_source(crashes->reporter, fault->stack.tid);
	bool is_reached = is_at_fault(crashes, fault, 0);

	source.node = node ? node : is_reached ? source.node : 0;
	source.branches = is_reached ? source.branches : NULL;
	source.found = &fault->stack;
	source.stack_count = 1;
	source.alive_at = fault->time;
	fault->incident = make(crashes,
			       (struct incident_row){ .pid = fault->stack.pid,
						      .tid = fault->stack.tid,
						      .cpu = fault->cpu,
						      .signal = fault->signal,
						      .gaps = !is_reached },
			       &source);
}

static void report_fault(struct crashes *crashes, struct fault *fault)
{
	if (!fault->incident)
		anchor(crashes, fault, 0);
	if (reporter_admit(crashes->reporter, SEVERITY_CRASH)) {
		reporter_send(crashes->reporter, ROW_INCIDENT, fault->incident);
		fault->incident = NULL;
	}
	forget(fault);
}

static bool is_raising(const struct cpu_stack *cpu, uint32_t node)
{
	/* As from abort, through raise and pthread_kill, to the function that does the work. */
	enum { FRAMES_SEARCHED = 4 };
	const struct call_tree *tree = &cpu->stacks->tree;

	for (unsigned i = 0; i < FRAMES_SEARCHED; i++, node = call_nodes_caller(&tree->nodes, node))
		if (call_node_roles(tree, node) & ROLE_RAISES)
			return true;
	return false;
}

void crashes_see_exception(struct crashes *crashes, const struct stack_notice *notice)
{
	const struct cpu_stack *cpu = notice->cpu;
	enum exception_kind kind = notice->exception.kind;
	struct task *task = cpu->thread.task;

	if (!task)
		return;
	task->ending = (struct ending){
		.may_be_fatal = kind == EXCEPTION_FAULT ||
				(kind == EXCEPTION_CALL && is_raising(cpu, cpu->node)),
		.pc = notice->exception.pc,
		.cpu = cpu->number,
		.epoch = cpu->stacks->epoch,
		.traced_until = cpu->chunk.end_time,
	};
	if (!notice->exception.ends_process)
		return;

	struct task *process = tasks_find(cpu->stacks->tasks, task->pid);
	struct fault *fault = fault_of(crashes, task->pid);

	if (process)
		process->has_ended = true;
	if (fault && fault->stack.tid == task->tid)
		fault->exits_in_handler = call_tree_handler(&cpu->stacks->tree, cpu->node);
}

void crashes_see_resumption(struct crashes *crashes, const struct stack_notice *notice)
{
	struct task *task = notice->cpu->thread.task;

	if (!task || notice->cpu->is_in_kernel)
		return;

	struct fault *fault = fault_of(crashes, task->pid);

	if (fault && !fault->incident && fault->stack.tid == task->tid && notice->is_entry &&
	    notice->cpu->chunk.end_time >= fault->time && is_at_fault(crashes, fault, 0))
		anchor(crashes, fault, notice->from);
	task->ending.pc = 0;
	task->ending.may_be_fatal = false;
}

/* The other threads of a process die with it, wherever they are, so it crashes only once. */
static void report_thread(struct crashes *crashes, struct incident_row row)
{
	struct task *process = tasks_find(crashes->reporter->stacks->tasks, row.pid);
	struct incident_source source = reporter_source(crashes->reporter, row.tid);

	if (process && process->has_ended)
		return;
	if (process)
		process->has_ended = true;
	if (reporter_admit(crashes->reporter, SEVERITY_CRASH))
		reporter_send(crashes->reporter, ROW_INCIDENT, make(crashes, row, &source));
}

static bool ends_badly(const struct stacks *stacks, const struct task *task)
{
	return task->ending.may_be_fatal && task->ending.epoch == stacks->epoch;
}

static void review_exits(struct crashes *crashes)
{
	/* A thread's own tracer stops as it exits, just before the exit record. */
	enum { EXIT_DELAY_NS = 1000000 };
	const struct stacks *stacks = crashes->reporter->stacks;
	struct tasks *tasks = stacks->tasks;

	crashes->has_exits = false;
	for (struct task *task = tasks->slots + 1; task < tasks->slots + tasks->end; task++) {
		uint64_t until = max64(crashes->decoded_until, task->ending.traced_until);

		if (!task->has_exited || task->exit_time == UINT64_MAX)
			continue;
		if (task->exit_time - min64(task->exit_time, until) >
		    (task->last_sink.sink ? 0 : EXIT_DELAY_NS)) {
			crashes->has_exits = true;
			continue;
		}
		/* All the trace of the thread is in, so it need not be looked at again. */
		task->exit_time = UINT64_MAX;
		if (ends_badly(stacks, task))
			report_thread(crashes, (struct incident_row){ .pid = task->pid,
								      .tid = task->tid,
								      .cpu = task->ending.cpu });
	}
}

void crashes_review(struct crashes *crashes)
{
	if (!crashes->reporter->settings->triggers_on_crash)
		return;
	if (crashes->has_exits && !crashes->knows_signals)
		review_exits(crashes);
	for (struct fault *fault = crashes->faults; fault < crashes->faults + FAULTS_KEPT;
	     fault++) {
		if (fault->time && fault->exits_in_handler)
			report_fault(crashes, fault);
		else if (fault->time && !fault->incident &&
			 is_at_fault(crashes, fault, fault->time))
			anchor(crashes, fault, 0);
	}
}

/* Without its signal, the thread is the one that ended badly, or else that ran last. */
void crashes_see_death(struct crashes *crashes, const struct trigger_event *death)
{
	const struct reporter *reporter = crashes->reporter;
	struct fault *fault = fault_of(crashes, death->pid);
	const struct task *subject = NULL;

	if (fault)
		report_fault(crashes, fault);
	if (crashes->knows_signals)
		return;
	for (uint64_t number = reporter->log.end; number-- > reporter->log.first;) {
		const struct task *task =
			task_of(crashes, call_log_at(&reporter->log, number)->tid);

		if (task && task->pid == death->pid &&
		    (!subject || (ends_badly(reporter->stacks, task) &&
				  !ends_badly(reporter->stacks, subject))))
			subject = task;
	}
	report_thread(crashes, (struct incident_row){ .pid = death->pid,
						      .tid = subject ? subject->tid : death->pid,
						      .cpu = subject ? subject->ending.cpu : NO_CPU,
						      .signal = death->signal });
}
