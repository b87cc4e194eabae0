/* The steps of decode/stack/cpu_stack.h at which a thread stops running, as it does to fork. */
#include "decode/stack/cpu_stack.h"
#include "decode/stack/parking.h"
#include "decode/stack/room.h"
#include "decode/stack/stacks.h"

/* The oldest of the thread's children that can have come from a fork in this chunk. */
static struct task *next_child(const struct cpu_stack *cpu)
{
	struct tasks *tasks = cpu->stacks->tasks;
	struct task *oldest = NULL;

	for (struct task *task = tasks->slots + 1; task < tasks->slots + tasks->end; task++)
		if (task->is_new && task->creator == cpu->thread.tid &&
		    task->fork_time >= cpu->chunk.begin_time &&
		    !parking_holds(cpu->stacks, &task->stacks.user) &&
		    (!oldest || task->fork_time < oldest->fork_time))
			oldest = task;
	return oldest;
}

/* The parent runs on, so a child must get its stack now, though its own trace is still to come. */
static void copy_to_child(struct task *child, struct parked_stack *parked)
{
	parked->awaits_child = false;
	child->stacks.user = *parked;
	child->stacks.user.left_ns = 0;
	child->stacks.user.resumption = child->pid == child->tid ? RESUME_CHILD : RESUME_THREAD;
}

void stacks_fork(struct stacks *stacks, const struct task_event *event)
{
	struct task *parent = tasks_find(stacks->tasks, event->parent_tid);
	struct task *child = tasks_find(stacks->tasks, event->tid);

	if (parent && child && parking_holds(stacks, &parent->stacks.user) &&
	    parent->stacks.user.awaits_child)
		copy_to_child(child, &parent->stacks.user);
}

/* After ERET in `node`. Its target is not known yet, but the stack shows what was interrupted. */
static void park_after_return(const struct stacks *stacks, struct thread_stacks *place,
			      struct parked_stack *parked, uint32_t node)
{
	const struct call_tree *tree = &stacks->tree;
	uint32_t handler = call_tree_handler(tree, node);
	uint32_t interrupted = call_nodes_caller(&tree->nodes, handler);

	if (!handler || !call_node_is_frame(call_node_at(tree, interrupted))) {
		parked->resumption = RESUME_RETURNED;
		place->is_in_kernel = false;
		return;
	}
	parked->node = stacks_hold(stacks, interrupted);
	if (call_node_at(tree, handler)->kind != NODE_KERNEL_ENTRY)
		return;
	/* The user's stack is usually still parked. If not, a stack sample has found it. */
	if (!parking_holds(stacks, &place->user))
		place->user = *parked;
	parked->resumption = RESUME_NONE;
	place->is_in_kernel = false;
}

/* Returns the node that the thread was in. */
static uint32_t leave_node(struct cpu_stack *cpu)
{
	uint32_t node = cpu->node;

	cpu->last_node = stacks_hold(cpu->stacks, node);
	cpu->node = 0;
	cpu->is_running = false;
	return node;
}

static void park(struct cpu_stack *cpu, const struct stack_stop *stop,
		 const struct trace_time *time)
{
	struct stacks *stacks = cpu->stacks;
	struct thread_stacks *place = parking_place(cpu);
	struct parked_stack *parked = cpu->is_in_kernel ? &place->kernel : &place->user;
	uint32_t node = leave_node(cpu);
	/* Only a stack can tell sigreturn, which may lead anywhere, from other system calls. */
	bool may_lead_anywhere = stop->may_end_signal && !node;

	*parked = (struct parked_stack){ .pc = may_lead_anywhere ? 0 : stop->pc,
					 .time = time->is_known ? time->now : 0,
					 .node = cpu->last_node,
					 .cpu = (int16_t)cpu->number,
					 .epoch = stacks->epoch,
					 .cpu_gaps = stacks->cpu_gaps,
					 .chunk = (uint32_t)cpu->chunk.number,
					 .resumption = (uint8_t)stop->resumption,
					 .exception = (uint8_t)stop->exception };
	if (stacks->listener && cpu->stopwatch.is_exact)
		parked->left_ns = cpu_stack_now(cpu);
	stacks_notify(stacks,
		      &(struct stack_notice){ .change = STACK_STOPPED,
					      .cpu = cpu,
					      .from = node,
					      .returns_from_exception =
						      stop->pending == BRANCH_EXCEPTION_RETURN });
	if (stop->pending == BRANCH_EXCEPTION_RETURN)
		park_after_return(stacks, place, parked, node);
	else if (stop->resumption == RESUME_STRAIGHT)
		parked->pending = (uint8_t)stop->pending;
	else if (node)
		parked->node =
			stacks_hold(stacks, call_tree_leave(&stacks->tree, node, stop->pending));
	if (stop->faulting_branch)
		parked->pending = (uint8_t)stop->faulting_branch;

	struct task *child = stop->may_fork ? next_child(cpu) : NULL;

	parked->awaits_child = stop->may_fork;
	if (child)
		copy_to_child(child, parked);
}

/* A floating stack that returns to such code goes on from there, as a whole one does. */
static void reveal_unreadable_caller(struct cpu_stack *cpu)
{
	struct call_tree *tree = &cpu->stacks->tree;

	if (room_make(cpu->stacks, 0) && !call_tree_leave(tree, cpu->node, BRANCH_RETURN))
		call_tree_reveal(tree, cpu->node, FUNCTION_UNKNOWN, NODE_CALL);
}

void cpu_stack_stop(struct cpu_stack *cpu, const struct stack_stop *stop,
		    const struct trace_time *time)
{
	if (cpu->node && stop->resumption == RESUME_NO_IMAGE && stop->pending == BRANCH_RETURN)
		reveal_unreadable_caller(cpu);
	if (cpu->is_running)
		park(cpu, stop, time);
	/* The cycles that follow are spent in the code that cannot be read. */
	if (stop->resumption == RESUME_NO_IMAGE)
		cpu->last_node = (struct row_ref){ 0 };
}

void cpu_stack_gap(struct cpu_stack *cpu, const struct trace_time *time)
{
	struct stacks *stacks = cpu->stacks;

	if (cpu->node)
		stacks_notify(stacks, &(struct stack_notice){ .change = STACK_LOST,
							      .cpu = cpu,
							      .from = cpu->node });
	if (cpu->is_running)
		leave_node(cpu);
	cpu_stack_drop_torn_sample(cpu);
	*parking_place(cpu) = (struct thread_stacks){ 0 };
	cpu->undecided = (struct row_ref){ 0 };
	cpu->signalled_at = 0;
	cpu->last_gap = ++stacks->cpu_gaps;
	if (!cpu->gaps_from || cpu->gaps_from < cpu->chunk.begin_time)
		cpu->gaps_from = time->is_perf_time ? time->now : cpu->chunk.begin_time;
	coroutines_forget(&stacks->coroutines);
	cpu_stack_skip_time(cpu);
}
