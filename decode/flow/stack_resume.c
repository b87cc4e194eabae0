/* Takes up a parked stack when its thread runs again, if the stack still holds. */
#include "decode/arch/system_call.h"
#include "decode/flow/flow.h"
#include "decode/flow/stack_relay.h"

enum { A64_SIZE = 4, THUMB_SIZE = 2 };

/* A thread that is about to run `block` at `pc`. */
struct resumption_point {
	struct flow *flow;
	struct counters *counters;
	struct parked_stacks *parked;
	struct thread_stacks *stacks;
	const struct block *block;
	uint64_t pc;
	uint32_t root;
	/* What is found. */
	uint32_t stopped_in; /* the node that it goes on from, or 0 */
	struct parked_stack taken_up;
};

static bool is_from_earlier_chunk(const struct flow *flow, const struct parked_stack *stack)
{
	return stack->chunk != (uint32_t)flow->chunk.number;
}

/* Whether only checking can tell if there was a gap since the stack was parked. */
static bool needs_check(const struct flow *flow, const struct parked_stack *stack)
{
	return is_from_earlier_chunk(flow, stack) && !flow->chunk.is_continuous;
}

/* Whether the thread can have run in a gap on some CPU. Switch records may show that it did not. */
static bool may_have_run_in_gap(const struct flow *flow, const struct parked_stack *stack)
{
	if (stack->cpu_gaps == flow->set->stacks.cpu_gaps)
		return false;
	for (const struct flow *other = flow->set->first; other; other = other->next) {
		uint64_t from =
			max64(other->stack.gaps_from, flow->time.is_perf_time ? stack->time : 0);
		uint64_t to = flow->time.is_perf_time ? flow->time.now : flow->chunk.end_time;

		if (other->stack.last_gap > stack->cpu_gaps &&
		    switches_may_have_run(&other->thread.switches, flow->thread.tid, from, to))
			return true;
	}
	return false;
}

static enum trust trust_in(const struct flow *flow, const struct parked_stack *stack)
{
	enum trust trust = needs_check(flow, stack)
				   ? parked_stacks_trust_in_source(&flow->set->stacks)
				   : TRUST_FULL;

	/* Its trace on another CPU has overtaken this. */
	if (flow->time.is_fresh && stack->time > flow->time.now)
		return TRUST_NONE;
	return trust == TRUST_FULL && may_have_run_in_gap(flow, stack) ? TRUST_AS_GUESS : trust;
}

enum fit { FIT_NONE, FIT_POSSIBLE, FIT_EXACT };

static enum fit fit_after_exception(const struct resumption_point *point,
				    const struct parked_stack *stack)
{
	uint64_t back = stack->pc - point->pc;

	if (!back)
		return FIT_EXACT;
	/* The kernel may restart a system call, or emulate the instruction that trapped. */
	if (stack->exception == EXCEPTION_CALL
		    ? back == A64_SIZE || back == THUMB_SIZE
		    : stack->exception == EXCEPTION_FAULT && -back == A64_SIZE)
		return FIT_POSSIBLE;

	bool leaves_handler = call_node_at(point->counters, stack->node)->kind == NODE_INTERRUPT;

	return !stack->pc || leaves_handler ||
			       call_tree_may_be_handler(point->counters, point->block)
		       ? FIT_POSSIBLE
		       : FIT_NONE;
}

/* Whether the thread goes on where it would if nothing had run since the stack was parked. */
static enum fit fit_of(const struct resumption_point *point, const struct parked_stack *stack)
{
	switch (stack->resumption) {
	case RESUME_EXCEPTION:
	case RESUME_CHILD:
		return fit_after_exception(point, stack);
	case RESUME_STRAIGHT:
	case RESUME_THREAD:
		return !stack->pc ? FIT_POSSIBLE : stack->pc == point->pc ? FIT_EXACT : FIT_NONE;
	default:
		return FIT_POSSIBLE;
	}
}

/* Returns the stack's node below this CPU's root, or 0 if there is no room for it. */
static uint32_t bring_here(const struct resumption_point *point, const struct parked_stack *stack,
			   enum trust trust)
{
	const struct flow *flow = point->flow;
	unsigned flags = (trust == TRUST_AS_GUESS ? GRAFT_GUESS : 0) |
			 (stack->resumption == RESUME_CHILD ? 0 : GRAFT_MOVES);

	if (!stack->node || trust == TRUST_NONE)
		return 0;
	if (trust == TRUST_FULL && graft_can_stay(point->counters, stack->node, point->root,
						  is_from_earlier_chunk(flow, stack)))
		return stack->node;
	if (graft_depth(point->counters, stack->node) <
	    call_nodes_room(&point->counters->call_nodes))
		return graft_copy(point->counters, stack->node, point->root, flags);
	diagnostics_lose(flow->diagnostics, LOSS_EVICTED_STACKS, 1);
	return 0;
}

/* Goes from the node in which the thread stopped to the one that its next block is in. */
static uint32_t go_on(const struct resumption_point *point, const struct parked_stack *stack,
		      uint32_t node)
{
	struct counters *counters = point->counters;
	const struct block *block = point->block;

	if (stack->resumption == RESUME_NO_IMAGE)
		return call_tree_resume(counters, node, PAUSE_NO_IMAGE, block);
	if (stack->resumption == RESUME_RETURNED)
		return call_tree_reveal(counters, node, block->function, NODE_INTERRUPT);
	if (stack->resumption != RESUME_STRAIGHT)
		return call_tree_resume(counters, node, PAUSE_EXCEPTION, block);
	if (fit_of(point, stack) == FIT_NONE)
		return call_tree_resume(counters, node, PAUSE_SWITCH, block);
	if (!call_step_is_needed(call_node_at(counters, node)->function, stack->pending, block))
		return node;
	return call_tree_follow(counters, node, call_step_to(counters, stack->pending, block));
}

/* Lowers `trust` by what the place of resumption shows, and tells the others. */
static enum trust check_for_gap(const struct resumption_point *point,
				const struct parked_stack *stack, enum trust trust)
{
	struct flow *flow = point->flow;
	enum fit fit = fit_of(point, stack);

	/* A thread's own tracer stops and starts within the kernel's scheduler, which is no loss.
	 */
	if (needs_check(flow, stack) && fit != FIT_POSSIBLE && !flow->stack.is_in_kernel) {
		parked_stacks_note_check(point->parked, fit == FIT_EXACT);
		diagnostics_lose(flow->diagnostics, LOSS_UNFLAGGED_GAPS, fit == FIT_NONE);
	}
	if (fit == FIT_EXACT || (trust == TRUST_FULL && !is_from_earlier_chunk(flow, stack)))
		return trust;
	if (fit == FIT_NONE)
		return TRUST_NONE;
	return trust == TRUST_FULL && needs_check(flow, stack) ? TRUST_AS_GUESS : trust;
}

/* Returns the node in which the thread goes on, or 0. */
static uint32_t take_up(struct resumption_point *point, const struct parked_stack *stack)
{
	struct flow *flow = point->flow;

	if (!parked_stacks_hold(point->parked, stack))
		return 0;

	enum trust trust = check_for_gap(point, stack, trust_in(flow, stack));

	if (stack->resumption == RESUME_THREAD)
		return stack->pc == point->pc
			       ? call_tree_child(point->counters, point->root,
						 point->block->function, NODE_THREAD_START)
			       : 0;
	point->taken_up = *stack;
	point->stopped_in = bring_here(point, stack, trust);
	if (!point->stopped_in)
		return 0;
	if (is_from_earlier_chunk(flow, stack))
		flow->stack.is_guess = trust == TRUST_AS_GUESS && needs_check(flow, stack);
	return go_on(point, stack, point->stopped_in);
}

/* Gives a floating stack that has returned from its exception the caller that it lacked. */
static void attach_handler(const struct resumption_point *point, uint32_t caller)
{
	const struct parked_stack *stack = &point->stacks->kernel;

	if (!parked_stacks_hold(point->parked, stack) || stack->resumption != RESUME_RETURNED ||
	    !stack->node)
		return;

	const struct call_nodes *nodes = &point->counters->call_nodes;
	struct call_node *handler =
		call_nodes_unalias(nodes, call_tree_activation(point->counters, stack->node));

	if ((handler->flags & NODE_LOOSE) && nodes->rows[handler->parent].kind == NODE_UNKNOWN &&
	    handler->root == point->root) {
		handler->parent = caller;
		handler->kind = NODE_KERNEL_ENTRY;
	}
}

static bool follows_system_call(const struct resumption_point *point)
{
	size_t size = 0;
	const uint8_t *code = images_code(point->flow->images, point->block->image,
					  point->block->start - A64_SIZE, &size);

	return size >= A64_SIZE && instruction_is_system_call(load32(code));
}

/* For a thread with no stack to go on with. */
static uint32_t start_without_stack(const struct resumption_point *point)
{
	const struct task *task = point->flow->thread.task;
	uint32_t function = point->block->function;

	/* Its creation was not traced. If this is not where it began, its first return will tell.
	 */
	if (task && task->is_new && task->pid != task->tid && follows_system_call(point))
		return call_tree_loose(point->counters, point->root, function, NODE_THREAD_START);
	/* What coroutines it has suspended is not known either. */
	point->parked->coroutines.may_lack_some = true;
	return call_tree_float(point->counters, point->root, function);
}

static bool starts_program(const struct resumption_point *point, const struct parked_stack *stack)
{
	const struct image *image = &point->flow->images->slots[point->block->image];

	return image->entry && point->block->start == image->entry &&
	       !(parked_stacks_hold(point->parked, stack) &&
		 call_node_at(point->counters, stack->node)->function == point->block->function);
}

static uint32_t resume_in_user(struct resumption_point *point)
{
	struct thread_stacks *stacks = point->stacks;
	struct task *task = point->flow->thread.task;
	uint32_t node = starts_program(point, &stacks->user)
				? call_tree_enter(point->counters, point->root,
						  point->block->function, NODE_CALL)
				: take_up(point, &stacks->user);

	if (!node)
		node = start_without_stack(point);
	attach_handler(point, point->stopped_in ? point->stopped_in : node);
	*stacks = (struct thread_stacks){ 0 };
	point->parked->has_seen_user_code = true;
	if (task)
		task->is_new = false;
	return node;
}

/* Returns the handler's node if this is an exception from user code, and else 0. */
static uint32_t enter_kernel(struct resumption_point *point)
{
	/* Where, in the 2 KiB of vectors, those for exceptions from a lower level are. */
	enum { FROM_LOWER_LEVEL = 0x400 };
	struct parked_stack *user = &point->stacks->user;
	uint32_t function = point->block->function, caller = 0;

	if (!call_tree_may_be_handler(point->counters, point->block))
		return 0;
	if (parked_stacks_hold(point->parked, user) && user->resumption == RESUME_EXCEPTION &&
	    !point->stacks->is_in_kernel) {
		user->node = bring_here(point, user, trust_in(point->flow, user));
		caller = point->stopped_in = user->node;
		/* It is not away while the kernel is traced. */
		user->left_ns = 0;
	} else if (!point->parked->has_seen_user_code && (point->pc & FROM_LOWER_LEVEL) &&
		   (function_at(point->counters, function)->roles & ROLE_VECTORS)) {
		/* Only the kernel is traced, so its stacks begin here. */
		caller = point->root;
		attach_handler(point, caller);
	}
	return caller ? call_tree_enter(point->counters, caller, function, NODE_KERNEL_ENTRY) : 0;
}

static uint32_t resume_in_kernel(struct resumption_point *point)
{
	struct thread_stacks *stacks = point->stacks;
	uint32_t node = enter_kernel(point);

	if (!node)
		node = take_up(point, &stacks->kernel);
	stacks->kernel.resumption = RESUME_NONE;
	stacks->is_in_kernel = true;
	return node ? node : call_tree_float(point->counters, point->root, point->block->function);
}

/* The nodes that bringing the stack here may take: none, unless it is private or another CPU's. */
static uint32_t room_for(const struct flow *flow, const struct parked_stack *stack)
{
	const struct counters *counters = flow->counters;

	if (!parked_stacks_hold(&flow->set->stacks, stack))
		return 0;

	const struct call_node *node = call_node_at(counters, stack->node);
	bool stays = !(node->flags & NODE_PRIVATE) && !is_from_earlier_chunk(flow, stack) &&
		     call_node_at(counters, node->root)->owner.cpu == flow->cpu;

	return stays ? 0 : graft_depth(counters, stack->node);
}

void stack_tracker_resume(struct flow *flow, const struct block *block, uint64_t pc)
{
	struct flow_watcher *watcher = flow->set->watcher;

	stack_relay_arrive(flow);

	struct thread_stacks *stacks = stack_tracker_parking(flow);

	flow->stack.is_in_kernel = flow->thread.context.level > 0;
	if (!stack_tracker_make_room(flow, CALL_TREE_RESERVE + room_for(flow, &stacks->user) +
						   room_for(flow, &stacks->kernel)))
		stack_tracker_make_room(flow, CALL_TREE_RESERVE);

	struct resumption_point point = { .flow = flow,
					  .counters = flow->counters,
					  .parked = &flow->set->stacks,
					  .stacks = stacks,
					  .block = block,
					  .pc = pc,
					  .root = stack_tracker_root(flow) };

	flow->stack.node =
		flow->stack.is_in_kernel ? resume_in_kernel(&point) : resume_in_user(&point);
	stack_relay_wait(flow, pc);
	if (watcher)
		watcher->resumed(watcher, flow, point.stopped_in, &point.taken_up,
				 call_step_to(flow->counters, BRANCH_NONE, block).is_entry);
}
