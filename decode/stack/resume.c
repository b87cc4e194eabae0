/* The step of decode/stack/cpu_stack.h that takes up a parked stack, if that stack still holds. */
#include "decode/arch/system_call.h"
#include "decode/stack/cpu_stack.h"
#include "decode/stack/parking.h"
#include "decode/stack/room.h"
#include "decode/stack/sink_order.h"
#include "decode/stack/trust.h"

/* A thread that is about to go on. */
struct resuming {
	struct cpu_stack *cpu;
	struct stacks *stacks;
	struct call_tree *tree;
	struct thread_stacks *place;
	const struct code_point *point;
	const struct trace_time *time;
	uint64_t site;
	uint32_t root;
	/* What is found. */
	uint32_t stopped_in; /* the node that the thread goes on from, or 0 */
	struct parked_stack taken_up;
};

/* Returns the parked stack's node below this CPU's root, or 0 if it cannot be used. */
static uint32_t bring_here(const struct resuming *thread, const struct parked_stack *parked,
			   enum trust trust)
{
	uint32_t node = stacks_node(thread->stacks, parked->node);
	unsigned flags = (trust == TRUST_AS_GUESS ? COPY_AS_GUESS : 0) |
			 (parked->resumption == RESUME_CHILD ? 0 : COPY_REPLACES);

	if (!node || trust == TRUST_NONE)
		return 0;
	if (trust == TRUST_FULL &&
	    callers_need_no_copy(thread->tree, node, thread->root,
				 parked_in_earlier_chunk(thread->cpu, parked)))
		return node;
	if (callers_room_for_copy(thread->tree, node) < call_nodes_room(&thread->tree->nodes))
		return callers_copy(thread->tree, node, thread->root, flags);
	diagnostics_lose(thread->stacks->diagnostics, LOSS_EVICTED_STACKS, 1);
	return 0;
}

/* Goes from the node in which the thread stopped to the node in which it goes on, or to 0. */
static uint32_t go_on(const struct resuming *thread, const struct parked_stack *parked,
		      uint32_t node)
{
	struct call_tree *tree = thread->tree;
	const struct code_point *to = thread->point;
	uint32_t from = call_node_at(tree, node)->function;

	if (parked->resumption == RESUME_NO_IMAGE)
		return call_tree_after_unreadable(tree, node, to, thread->site);
	if (parked->resumption == RESUME_RETURNED)
		return call_tree_reveal(tree, node, to->function, NODE_INTERRUPT).node;
	if (parked->resumption != RESUME_STRAIGHT && !parked_branch_was_taken(parked, to->pc))
		return call_tree_after_exception(tree, node, to, thread->site);
	if (parked->resumption == RESUME_STRAIGHT && parked->pc && parked->pc != to->pc)
		return from == to->function ? node : 0;
	if (!call_step_is_needed(tree->functions, from, parked->pending, to->function,
				 code_point_is_entry(tree, to)))
		return node;
	thread->cpu->node = node;
	cpu_stack_follow(thread->cpu,
			 call_step_to(tree->functions, parked->pending, to->function, to->address),
			 thread->site);
	return thread->cpu->node;
}

/* Returns the node in which the thread goes on, or 0. */
static uint32_t take_up(struct resuming *thread, const struct parked_stack *parked)
{
	struct cpu_stack *cpu = thread->cpu;

	if (!parking_holds(thread->stacks, parked))
		return 0;

	enum trust trust = trust_at_resumption(cpu, parked, thread->point, thread->time);

	if (parked->resumption == RESUME_THREAD)
		return parked->pc == thread->point->pc
			       ? call_tree_child(thread->tree, thread->root,
						 thread->point->function, NODE_THREAD_START)
			       : 0;
	thread->taken_up = *parked;
	thread->stopped_in = bring_here(thread, parked, trust);
	if (!thread->stopped_in)
		return 0;
	if (parked_in_earlier_chunk(cpu, parked))
		cpu->is_guess = trust == TRUST_AS_GUESS && trust_needs_check(cpu, parked);
	return go_on(thread, parked, thread->stopped_in);
}

/* Gives a floating stack that has returned from its exception the caller that it lacked. */
static void attach_handler(const struct resuming *thread, uint32_t caller)
{
	const struct parked_stack *parked = &thread->place->kernel;

	if (!parking_holds(thread->stacks, parked) || parked->resumption != RESUME_RETURNED ||
	    !row_ref_is_set(parked->node))
		return;

	const struct call_nodes *nodes = &thread->tree->nodes;
	struct call_node *handler = call_nodes_unalias(
		nodes, call_tree_activation(thread->tree, call_nodes_number(nodes, parked->node)));

	if ((handler->flags & NODE_PROVISIONAL) &&
	    nodes->rows[handler->parent].kind == NODE_UNKNOWN && handler->root == thread->root) {
		handler->parent = caller;
		handler->kind = NODE_KERNEL_ENTRY;
	}
}

static bool follows_system_call(const struct functions *functions, const struct code_point *point)
{
	size_t size = 0;
	const uint8_t *code =
		images_code(functions->images, function_at(functions, point->function)->image,
			    point->address - sizeof(uint32_t), &size);

	return size >= sizeof(uint32_t) && instruction_is_system_call(load32(code));
}

/* For a thread with no stack to go on with. */
static uint32_t start_without_stack(const struct resuming *thread)
{
	const struct task *task = thread->cpu->thread.task;
	uint32_t function = thread->point->function;

	/* The thread's creation was not traced. If it began elsewhere, its first return tells. */
	if (task && task->is_new && task->pid != task->tid &&
	    follows_system_call(thread->tree->functions, thread->point))
		return call_tree_provisional(thread->tree, thread->root, function,
					     NODE_THREAD_START);
	/* While it ran unseen, the thread may have suspended and resumed any coroutine. */
	coroutines_forget_process(&thread->stacks->coroutines, thread->cpu->thread.pid);
	return call_tree_float(thread->tree, thread->root, function);
}

static bool is_entry_of_image(const struct functions *functions, const struct code_point *point)
{
	uint64_t entry =
		functions->images->slots[function_at(functions, point->function)->image].entry;

	return entry && point->address == entry;
}

static bool starts_program(const struct resuming *thread, const struct parked_stack *parked)
{
	return is_entry_of_image(thread->tree->functions, thread->point) &&
	       !(parking_holds(thread->stacks, parked) &&
		 call_node_at(thread->tree, stacks_node(thread->stacks, parked->node))->function ==
			 thread->point->function);
}

/* The thread runs user code, so whatever it had parked is used up. */
static void enter_user_code(struct cpu_stack *cpu, struct thread_stacks *place)
{
	*place = (struct thread_stacks){ 0 };
	cpu->stacks->has_seen_user_code = true;
	if (cpu->thread.task)
		cpu->thread.task->is_new = false;
}

static uint32_t resume_in_user(struct resuming *thread)
{
	struct parked_stack *parked = &thread->place->user;
	uint32_t node = starts_program(thread, parked)
				? call_tree_enter(thread->tree, thread->root,
						  thread->point->function, NODE_CALL, 0)
				: take_up(thread, parked);

	if (!node)
		node = start_without_stack(thread);
	if (node != thread->stopped_in && call_node_at(thread->tree, node)->kind == NODE_INTERRUPT)
		thread->cpu->signalled_at = thread->taken_up.pc;
	attach_handler(thread, thread->stopped_in ? thread->stopped_in : node);
	enter_user_code(thread->cpu, thread->place);
	return node;
}

/* Returns the handler's node if this is an exception from user code, and else 0. */
static uint32_t enter_kernel(struct resuming *thread)
{
	/* Where, in the 2 KiB of vectors, those for exceptions from a lower level are. */
	enum { FROM_LOWER_LEVEL = 0x400 };
	struct parked_stack *user = &thread->place->user;
	uint32_t function = thread->point->function, caller = 0;

	if (!call_tree_may_be_handler(thread->tree, thread->point))
		return 0;
	if (parking_holds(thread->stacks, user) && user->resumption == RESUME_EXCEPTION &&
	    !thread->place->is_in_kernel) {
		caller = bring_here(thread, user, trust_in_parked(thread->cpu, user, thread->time));
		thread->stopped_in = caller;
		user->node = stacks_hold(thread->stacks, caller);
		/* The thread is not away while the kernel is traced. */
		user->left_ns = 0;
	} else if (!thread->stacks->has_seen_user_code && (thread->point->pc & FROM_LOWER_LEVEL) &&
		   (function_at(thread->tree->functions, function)->roles & ROLE_VECTORS)) {
		/* Only the kernel is traced, so its stacks begin here. */
		caller = thread->root;
		attach_handler(thread, caller);
	}
	return caller ? call_tree_enter(thread->tree, caller, function, NODE_KERNEL_ENTRY,
					thread->site)
		      : 0;
}

static uint32_t resume_in_kernel(struct resuming *thread)
{
	struct thread_stacks *place = thread->place;
	uint32_t node = enter_kernel(thread);

	if (!node)
		node = take_up(thread, &place->kernel);
	place->kernel.resumption = RESUME_NONE;
	place->is_in_kernel = true;
	return node ? node : call_tree_float(thread->tree, thread->root, thread->point->function);
}

/* The nodes that bringing a stack here may take: none, unless it is private or another CPU's. */
static uint32_t room_for(const struct cpu_stack *cpu, const struct parked_stack *parked)
{
	const struct call_tree *tree = &cpu->stacks->tree;

	if (!parking_holds(cpu->stacks, parked))
		return 0;

	uint32_t number = stacks_node(cpu->stacks, parked->node);
	const struct call_node *node = call_node_at(tree, number);
	bool stays = !((node->flags & NODE_PRIVATE) && tree->nodes.has_aliases) &&
		     !parked_in_earlier_chunk(cpu, parked) &&
		     call_node_at(tree, node->root)->owner.cpu == cpu->number;

	return stays ? 0 : callers_room_for_copy(tree, number);
}

static void resume_with_stack(struct cpu_stack *cpu, const struct stack_resumption *resumption,
			      const struct trace_time *time)
{
	struct stacks *stacks = cpu->stacks;
	struct thread_stacks *place = parking_place(cpu);

	if (!room_make(stacks, CALL_TREE_RESERVE + room_for(cpu, &place->user) +
				       room_for(cpu, &place->kernel)))
		room_make(stacks, CALL_TREE_RESERVE);

	struct resuming thread = { .cpu = cpu,
				   .stacks = stacks,
				   .tree = &stacks->tree,
				   .place = place,
				   .point = &resumption->point,
				   .time = time,
				   .site = resumption->site,
				   .root = cpu_stack_root(cpu) };

	cpu->node = cpu->is_in_kernel ? resume_in_kernel(&thread) : resume_in_user(&thread);
	stacks_notify(stacks, &(struct stack_notice){
				      .change = STACK_RESUMED,
				      .cpu = cpu,
				      .from = thread.stopped_in,
				      .is_entry = code_point_is_entry(thread.tree, thread.point),
				      .resumed = { &thread.taken_up, time, thread.point->pc } });
}

/* Without call paths, all that matters is whether user code goes on where it stopped. */
static void resume_without_stack(struct cpu_stack *cpu, const struct code_point *point)
{
	struct thread_stacks *place = parking_place(cpu);

	if (cpu->is_in_kernel)
		return;
	if (parking_holds(cpu->stacks, &place->user) && trust_needs_check(cpu, &place->user) &&
	    !is_entry_of_image(cpu->stacks->tree.functions, point))
		trust_check_for_gap(cpu, &place->user, point);
	enter_user_code(cpu, place);
}

void cpu_stack_resume(struct cpu_stack *cpu, const struct stack_resumption *resumption,
		      const struct trace_time *time)
{
	sink_order_arrive(cpu, time);
	cpu->is_running = true;
	cpu->is_in_kernel = resumption->is_in_kernel;
	if (cpu->stacks->keeps_paths)
		resume_with_stack(cpu, resumption, time);
	else
		resume_without_stack(cpu, &resumption->point);
	sink_order_wait(cpu, resumption->point.pc);
}
