/* The steps of decode/stack/cpu_stack.h that move a running thread through the call tree. */
#include "decode/stack/cpu_stack.h"
#include "decode/stack/parking.h"
#include "decode/stack/room.h"

static bool switches_coroutine(const struct call_tree *tree, uint32_t node, struct call_step step)
{
	return (step.kind == BRANCH_RETURN || step.kind == BRANCH_INDIRECT_JUMP) &&
	       (call_node_roles(tree, node) & ROLE_LOADS_CONTEXT) &&
	       !(function_at(tree->functions, step.function)->roles & ROLE_LOADS_CONTEXT);
}

static void follow(struct cpu_stack *cpu, struct call_step step, uint64_t site)
{
	struct stacks *stacks = cpu->stacks;
	struct call_tree *tree = &stacks->tree;

	if (switches_coroutine(tree, cpu->node, step)) {
		bool is_undecided;

		cpu->node = coroutines_switch(&stacks->coroutines, tree, cpu->node, step, site,
					      &is_undecided);
		cpu->undecided = stacks_hold(stacks, is_undecided ? cpu->node : 0);
		return;
	}

	struct step_result result = call_tree_follow(tree, cpu->node, step, site);

	cpu->node = result.node;
	if (row_ref_is_set(cpu->undecided) && step.kind == BRANCH_RETURN &&
	    coroutines_decide(&stacks->coroutines, tree, stacks_node(stacks, cpu->undecided)))
		cpu->undecided = (struct row_ref){ 0 };
	if (cpu->is_guess && result.refutes_guess) {
		diagnostics_lose(stacks->diagnostics, LOSS_UNFLAGGED_GAPS, 1);
		parking_note_check(stacks, false);
		cpu->is_guess = false;
	}
}

void cpu_stack_step(struct cpu_stack *cpu, struct call_step step, uint64_t site)
{
	room_make(cpu->stacks, 0);

	uint32_t from = cpu->node;

	follow(cpu, step, site);
	if (stacks_steps_wanted(cpu->stacks) != STEPS_NONE)
		stacks_notify(cpu->stacks,
			      &(struct stack_notice){ .change = STACK_STEPPED,
						      .cpu = cpu,
						      .from = from,
						      .is_entry = step.is_entry ||
								  branch_is_call(step.kind) });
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

/* Whether the node's callers are final, and a step from or to it has no other effect. */
static bool is_plain(const struct call_nodes *nodes, uint32_t number)
{
	const struct call_node *node = &nodes->rows[number];

	return !(node->flags & (NODE_PRIVATE | NODE_SPECIAL)) && node->parent != node->root;
}

/* Takes a step that has no shortcut, and makes one if the step would always lead to one node. */
static __attribute__((noinline)) void follow_and_remember(struct cpu_stack *cpu,
							  struct call_step step)
{
	const struct call_nodes *nodes = &cpu->stacks->tree.nodes;
	enum steps_wanted wanted = stacks_steps_wanted(cpu->stacks);
	uint32_t from = cpu->node, reindexings = nodes->reindexings;
	uint32_t to = wanted == STEPS_ALL ? 0 : follow_quickly(nodes, from, step);

	if (to) {
		cpu->node = to;
		if (step.kind == BRANCH_RETURN && (nodes->rows[from].flags & NODE_PROVISIONAL))
			return;
	} else {
		cpu_stack_step(cpu, step, 0);
		to = cpu->node;
		/*
		 * A watched function may be among those that the step leaves on its way. And if the
		 * index was rebuilt, `from` may be stale.
		 */
		if (wanted != STEPS_NONE || reindexings != nodes->reindexings ||
		    !is_plain(nodes, from) || !is_plain(nodes, to))
			return;
	}
	shortcut_add(&nodes->shortcuts, from, call_step_key(step),
		     (struct shortcut){ to, call_step_is_call(step) });
}

void cpu_stack_take_queue(struct cpu_stack *cpu, const struct step_queue *queue,
			  uint32_t instructions)
{
	const struct call_nodes *nodes = &cpu->stacks->tree.nodes;
	struct call_node *rows = nodes->rows;
	struct shortcuts shortcuts = nodes->shortcuts;
	uint32_t node = cpu->node, credited = 0;
	uint64_t before = cpu->position;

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
		cpu->node = node;
		cpu->position = before + position;
		follow_and_remember(cpu, step);
		node = cpu->node;
		shortcuts.mask = nodes->shortcuts.mask;
	}
	rows[node].self += instructions - credited;
	cpu->node = node;
	cpu->position = before + instructions;
}
