/* A running thread's stack. stack_resume.c has the other half: taking a parked one up again. */
#include "decode/flow/stack_tracker.h"

#include "decode/flow/flow.h"

void stack_tracker_keep(struct flow *flow, struct compaction *compaction)
{
	parked_stacks_keep_thread(&flow->set->stacks, &flow->stack.nameless, compaction);
	compaction_keep_stack(compaction, &flow->stack.node);
	compaction_keep_stack(compaction, &flow->stack.landed);
}

void stack_tracker_change_thread(struct flow *flow)
{
	flow->stack.nameless = (struct thread_stacks){ 0 };
	flow->stack.visit = flow->stack.landed = 0;
	flow->stack.is_guess = false;
}

struct thread_stacks *stack_tracker_parking(struct flow *flow)
{
	const struct thread_tracker *thread = &flow->thread;
	struct visit *visit =
		flow->stack.visit ? visits_get(&flow->set->tasks->visits, flow->stack.visit) : NULL;

	if (visit)
		return &visit->stacks;
	/* Every CPU's idle thread has the number 0. */
	return thread->task && thread->tid && !flow->stack.visit ? &thread->task->stacks
								 : &flow->stack.nameless;
}

uint32_t stack_tracker_root(const struct flow *flow)
{
	return call_nodes_root(
		&flow->counters->call_nodes,
		&(struct stack_owner){ flow->thread.pid, flow->thread.tid, flow->cpu });
}

bool stack_tracker_make_room(struct flow *flow, uint32_t nodes)
{
	const struct call_nodes *table = &flow->counters->call_nodes;

	if (LIKELY(call_nodes_room(table) > nodes + CALL_TREE_RESERVE))
		return true;
	if (nodes < table->capacity / 2)
		flow_set_compact_stacks(flow->set);
	return call_nodes_room(table) > nodes + CALL_TREE_RESERVE;
}

/* The oldest of the thread's children that can have come from a fork in this chunk. */
static struct task *next_child(const struct flow *flow)
{
	struct tasks *tasks = flow->set->tasks;
	struct task *oldest = NULL;

	for (struct task *task = tasks->slots + 1; task < tasks->slots + tasks->end; task++)
		if (task->is_new && task->creator == flow->thread.tid &&
		    task->fork_time >= flow->chunk.begin_time &&
		    !parked_stacks_hold(&flow->set->stacks, &task->stacks.user) &&
		    (!oldest || task->fork_time < oldest->fork_time))
			oldest = task;
	return oldest;
}

/* The parent runs on, so a child must get its stack now, though its own trace is still to come. */
static void bequeath(const struct flow *flow, const struct parked_stack *stack)
{
	struct task *child = next_child(flow);

	if (!child)
		return;
	child->stacks.user = *stack;
	child->stacks.user.left_ns = 0;
	child->stacks.user.resumption = child->pid == child->tid ? RESUME_CHILD : RESUME_THREAD;
}

/* After ERET. Where it led is not known yet, but the stack shows what was interrupted. */
static void park_after_return(struct flow *flow, struct thread_stacks *stacks,
			      struct parked_stack *stack)
{
	const struct counters *counters = flow->counters;
	uint32_t handler = call_tree_handler(counters, stack->node);
	uint32_t interrupted = call_nodes_caller(&counters->call_nodes, handler);
	bool is_to_user = call_node_at(counters, handler)->kind == NODE_KERNEL_ENTRY;

	if (!handler || !call_node_is_frame(call_node_at(counters, interrupted))) {
		stack->resumption = RESUME_RETURNED;
		stacks->is_in_kernel = false;
		return;
	}
	stack->node = interrupted;
	if (!is_to_user)
		return;
	/* Usually it is there still. If not, a stack sample has found it. */
	if (!parked_stacks_hold(&flow->set->stacks, &stacks->user))
		stacks->user = *stack;
	stack->resumption = RESUME_NONE;
	stacks->is_in_kernel = false;
}

void stack_tracker_park(struct flow *flow, const struct stop *stop)
{
	const struct parked_stacks *parked = &flow->set->stacks;
	struct flow_watcher *watcher = flow->set->watcher;
	struct thread_stacks *stacks = stack_tracker_parking(flow);
	struct parked_stack *stack = flow->stack.is_in_kernel ? &stacks->kernel : &stacks->user;

	*stack = (struct parked_stack){ .pc = stop->pc,
					.time = flow->time.is_known ? flow->time.now : 0,
					.node = flow->stack.node,
					.cpu = (int16_t)flow->cpu,
					.epoch = parked->epoch,
					.cpu_gaps = parked->cpu_gaps,
					.chunk = (uint32_t)flow->chunk.number,
					.resumption = (uint8_t)stop->resumption,
					.exception = (uint8_t)stop->exception };
	flow->stack.node = 0;
	if (watcher)
		watcher->stopped(watcher, flow, stack->node, stack);
	if (stop->pending == BRANCH_EXCEPTION_RETURN)
		park_after_return(flow, stacks, stack);
	else if (stop->resumption == RESUME_STRAIGHT)
		stack->pending = (uint8_t)stop->pending;
	else
		stack->node = call_tree_leave(flow->counters, stack->node, stop->pending);
	if (stop->may_fork)
		bequeath(flow, stack);
}

void stack_tracker_gap(struct flow *flow)
{
	struct parked_stacks *parked = &flow->set->stacks;
	struct stack_tracker *stack = &flow->stack;

	if (flow->set->watcher && stack->node)
		flow->set->watcher->stopped(flow->set->watcher, flow, stack->node, NULL);
	*stack_tracker_parking(flow) = (struct thread_stacks){ 0 };
	stack->node = stack->landed = 0;
	stack->last_gap = ++parked->cpu_gaps;
	if (!stack->gaps_from || stack->gaps_from < flow->chunk.begin_time)
		stack->gaps_from =
			flow->time.is_perf_time ? flow->time.now : flow->chunk.begin_time;
	coroutines_forget(&parked->coroutines);
}

void stack_tracker_restart(struct flow *flow, uint32_t function)
{
	flow->stack.node = call_tree_float(flow->counters, stack_tracker_root(flow), function);
}

static bool loads_context(const struct counters *counters, uint32_t function)
{
	return function_at(counters, function)->roles & ROLE_LOADS_CONTEXT;
}

static void switch_coroutine(struct flow *flow, struct call_step step)
{
	struct stack_tracker *stack = &flow->stack;
	bool is_undecided;

	stack->node = coroutines_switch(&flow->set->stacks.coroutines, flow->counters, stack->node,
					step, &is_undecided);
	stack->landed = is_undecided ? stack->node : 0;
}

static void follow(struct flow *flow, struct call_step step)
{
	struct counters *counters = flow->counters;
	struct stack_tracker *stack = &flow->stack;
	struct parked_stacks *parked = &flow->set->stacks;
	uint32_t refuted = counters->refuted_guesses;

	if ((step.kind == BRANCH_RETURN || step.kind == BRANCH_INDIRECT_JUMP) &&
	    loads_context(counters, call_node_at(counters, stack->node)->function) &&
	    !loads_context(counters, step.function)) {
		switch_coroutine(flow, step);
		return;
	}
	stack->node = call_tree_follow(counters, stack->node, step);
	if (stack->landed && step.kind == BRANCH_RETURN &&
	    coroutines_decide(&parked->coroutines, counters, stack->landed))
		stack->landed = 0;
	if (stack->is_guess && refuted != counters->refuted_guesses) {
		diagnostics_lose(flow->diagnostics, LOSS_UNFLAGGED_GAPS, 1);
		parked_stacks_note_check(parked, false);
		stack->is_guess = false;
	}
}

void stack_tracker_follow(struct flow *flow, struct call_step step)
{
	struct flow_watcher *watcher = flow->set->watcher;

	stack_tracker_make_room(flow, 0);

	uint32_t from = flow->stack.node;

	follow(flow, step);
	if (watcher && (watcher->wants_everything || flow->counters->timing->watch_count))
		watcher->stepped(watcher, flow, from, step);
}

/* Returns the node after a plain call or return that has been made before, or else 0. */
static inline uint32_t follow_quickly(const struct call_nodes *nodes, uint32_t number,
				      struct call_step step)
{
	const struct call_node *node = &nodes->rows[number];

	if (step.kind == BRANCH_RETURN) {
		const struct call_node *caller = &nodes->rows[node->parent];

		return LIKELY(node->kind == NODE_CALL &&
			      !(node->flags & (NODE_SPECIAL | NODE_ALIAS)) &&
			      caller->function == step.function && !(caller->flags & NODE_GUESSED))
			       ? node->parent
			       : 0;
	}
	if (UNLIKELY(!branch_is_call(step.kind)))
		return 0;
	number = call_nodes_find_call(nodes, number, step.function);
	if (UNLIKELY(!number || (nodes->rows[number].flags & NODE_SPECIAL)))
		return 0;
	nodes->rows[number].calls++;
	return number;
}

/* Whether all that a step from or to this node does is to move there. Its callers are final. */
static bool is_plain(const struct call_nodes *nodes, uint32_t number)
{
	const struct call_node *node = &nodes->rows[number];

	return !(node->flags & (NODE_PRIVATE | NODE_SPECIAL)) && node->parent != node->root;
}

/* Takes a step that has no shortcut, and makes one if it would always lead to the same node. */
static __attribute__((noinline)) void follow_and_remember(struct flow *flow, struct call_step step)
{
	const struct counters *counters = flow->counters;
	const struct call_nodes *nodes = &counters->call_nodes;
	uint32_t from = flow->stack.node, reindexings = nodes->reindexings;
	uint32_t to = flow_is_recorded(flow) ? 0 : follow_quickly(nodes, from, step);

	if (to) {
		flow->stack.node = to;
		if (step.kind == BRANCH_RETURN && (nodes->rows[from].flags & NODE_LOOSE))
			return;
	} else {
		stack_tracker_follow(flow, step);
		to = flow->stack.node;
		/* A watched function may be among those that it leaves on the way. */
		if (reindexings != nodes->reindexings || !is_plain(nodes, from) ||
		    !is_plain(nodes, to) || flow_is_recorded(flow) ||
		    (counters->timing && counters->timing->watch_count))
			return;
	}
	shortcut_add(&nodes->shortcuts, from, call_step_key(step),
		     (struct shortcut){ to, call_step_is_call(step) });
}

void stack_tracker_follow_queue(struct flow *flow, struct step_queue *queue, uint32_t instructions)
{
	struct call_node *rows = flow->counters->call_nodes.rows;
	struct shortcuts shortcuts = flow->counters->call_nodes.shortcuts;
	uint32_t node = flow->stack.node, credited = 0;
	const struct queued_count *counted = queue->counts;
	uint64_t before = flow->credited + flow->instructions;

	for (size_t i = 0, count = queue->count; i < count; i++) {
		struct call_step step = queue->steps[i];
		uint32_t position = queue->starts[i] + step.offset;
		struct shortcut shortcut;

		rows[node].self += position - credited;
		credited = position;
		if (LIKELY(shortcut_find(&shortcuts, node, call_step_key(step), &shortcut))) {
			node = shortcut.to;
			rows[node].calls += shortcut.calls;
			continue;
		}
		flow->stack.node = node;
		flow->instructions = before + position - flow->credited;
		if (!step.function) {
			flow_cycles_at(flow, counted->block, node, counted->cycles);
			counted++;
			continue;
		}
		follow_and_remember(flow, step);
		node = flow->stack.node;
		shortcuts.mask = flow->counters->call_nodes.shortcuts.mask;
	}
	rows[node].self += instructions - credited;
	flow->stack.node = node;
	flow->instructions = before + instructions - flow->credited;
	queue->count = queue->cycle_counts = 0;
}
