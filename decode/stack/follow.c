/* The steps of decode/stack/cpu_stack.h that move a running thread through the call tree. */
#include "decode/stack/cpu_stack.h"
#include "decode/stack/known_step.h"
#include "decode/stack/parking.h"
#include "decode/stack/room.h"

/* The thread has left its stack by an exception, a longjmp or a switch of coroutines. */
static void land(struct cpu_stack *cpu)
{
	/* Rarer ones cost a burst under 1% of its stacks. */
	enum { OFTEN_INSTRUCTIONS = 300000 };
	struct call_tree *tree = &cpu->stacks->tree;

	if (cpu->landed_at && cpu->position - cpu->landed_at < OFTEN_INSTRUCTIONS)
		stack_demand_note_jumps(&tree->functions->stack_demand);
	cpu->landed_at = cpu->position;
	/* A listener knows its open calls by their nodes. */
	if (stacks_steps_wanted(cpu->stacks) == STEPS_NONE)
		cpu->node = callers_doubt_depth(tree, cpu->node);
}

__attribute__((noinline)) void cpu_stack_follow(struct cpu_stack *cpu, struct call_step step,
						uint64_t site)
{
	struct stacks *stacks = cpu->stacks;
	struct call_tree *tree = &stacks->tree;
	uint32_t from = cpu->node;

	if (cpu->wary_until && !branch_is_call(step.kind) &&
	    (call_node_roles(tree, from) & ROLES_THAT_LOAD_STACKS))
		cpu_stack_drop_torn_sample(cpu);
	if (coroutines_are_switched(tree, from, step)) {
		bool is_undecided;

		cpu->node = coroutines_switch(&stacks->coroutines, tree, from, step, site,
					      &is_undecided);
		if ((call_node_roles(tree, from) & ROLE_UNWINDS) ||
		    function_at(tree->functions, step.function)->calls_setjmp)
			land(cpu);
		cpu->undecided = stacks_hold(stacks, is_undecided ? cpu->node : 0);
		return;
	}

	struct step_result result = call_tree_follow(tree, from, step, site);

	cpu->node = result.node;
	if (result.has_unwound)
		land(cpu);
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

	cpu_stack_follow(cpu, step, site);
	if (stacks_steps_wanted(cpu->stacks) != STEPS_NONE)
		stacks_notify(cpu->stacks,
			      &(struct stack_notice){ .change = STACK_STEPPED,
						      .cpu = cpu,
						      .from = from,
						      .is_entry = step.is_entry ||
								  branch_is_call(step.kind) });
}

/* Whether the node's callers are final. */
static bool is_settled(const struct call_node *node)
{
	return !(node->flags & NODE_PRIVATE) && node->parent != node->root;
}

/* Whether a step stays among the tail calls of one call or returns from it, and they are final. */
static bool is_local(const struct call_nodes *nodes, uint32_t from, uint32_t to)
{
	const struct call_node *target = &nodes->rows[to];
	bool is_near = false;

	for (const struct call_node *node;; from = node->parent) {
		node = &nodes->rows[from];
		if ((node->flags & NODE_PROVISIONAL) || node->parent == node->root)
			return false;
		is_near |= to == node->parent ? !(target->flags & NODE_GUESSED)
					      : !(target->flags & NODE_PROVISIONAL) &&
							(target->parent == from ||
							 target->parent == node->parent);
		if (node->kind != NODE_TAIL_CALL)
			return is_near;
	}
}

/* Whether a step between the two has no other effect, and would always lead the same way. */
static bool is_repeatable(const struct call_nodes *nodes, uint32_t from, uint32_t to)
{
	const struct call_node *source = &nodes->rows[from], *target = &nodes->rows[to];

	return !((source->flags | target->flags) & NODE_SPECIAL) &&
	       ((is_settled(source) && is_settled(target)) || is_local(nodes, from, to));
}

/* Takes a step that is not known, and makes a shortcut if it needs one and can have one. */
static __attribute__((noinline)) void follow_and_remember(struct cpu_stack *cpu,
							  struct call_step step)
{
	const struct call_nodes *nodes = &cpu->stacks->tree.nodes;
	uint32_t from = cpu->node, reindexings = nodes->reindexings;

	cpu_stack_step(cpu, step, 0);
	/*
	 * A watched function may be among those that the step leaves on its way. And if the index
	 * was rebuilt, `from` may be stale.
	 */
	if (!branch_is_call(step.kind) && stacks_steps_wanted(cpu->stacks) == STEPS_NONE &&
	    reindexings == nodes->reindexings && is_repeatable(nodes, from, cpu->node))
		shortcut_add(&nodes->shortcuts, from, call_step_key(step),
			     (struct shortcut){ cpu->node, call_step_is_call(step) });
}

/*
 * Takes the known steps from the one at `index` on, and returns the index of the first other one.
 */
static inline size_t take_known_steps(struct cpu_stack *cpu, const struct step_list *list,
				      size_t index, uint32_t *credited)
{
	/* A copy, so that the compiler need not read it again after each count. */
	const struct call_nodes nodes = cpu->stacks->tree.nodes;
	uint32_t node = cpu->node, position = *credited;
	const struct step_list steps = *list;
	struct shortcut known;

	for (; index < steps.count &&
	       LIKELY(known_step_find(&nodes, node, steps.steps[index], &known));
	     index++) {
		uint32_t next = steps.starts[index] + steps.steps[index].offset;

		nodes.rows[node].self += next - position;
		position = next;
		node = known.to;
		nodes.rows[node].calls += known.calls;
	}
	cpu->node = node;
	cpu->position += position - *credited;
	*credited = position;
	return index;
}

void cpu_stack_take_steps(struct cpu_stack *cpu, const struct step_list *list,
			  uint32_t instructions)
{
	uint32_t credited = 0;

	for (size_t i = 0;; i++) {
		if (stacks_steps_wanted(cpu->stacks) != STEPS_ALL)
			i = take_known_steps(cpu, list, i, &credited);
		if (i == list->count)
			break;

		uint32_t position = list->starts[i] + list->steps[i].offset;

		cpu_stack_run(cpu, position - credited);
		credited = position;
		follow_and_remember(cpu, list->steps[i]);
	}
	cpu_stack_run(cpu, instructions - credited);
}

void cpu_stack_take_sequences(struct cpu_stack *cpu, const struct sequence_hit *hits, size_t count,
			      uint32_t instructions)
{
	static const uint32_t zeros[SEQUENCE_MAX_STEPS];
	struct sequence_shortcuts *shortcuts = &cpu->stacks->sequences;
	const struct sequence_shortcuts places = *shortcuts;
	struct call_node *rows = cpu->stacks->tree.nodes.rows;
	uint64_t before = cpu->position;
	uint32_t node = cpu->node, credited = 0;

	for (const struct sequence_hit *hit = hits; hit < hits + count; hit++) {
		struct sequence_label label = hit->label;
		struct sequence_shortcut *entry =
			sequence_shortcuts_place(&places, node, label.number);

		rows[node].self += hit->start - credited;
		credited = hit->start + label.instructions;
		if (LIKELY(entry->from == node && entry->sequence == label.number) ||
		    sequence_shortcuts_learn(shortcuts, node, label.number, hit->steps,
					     label.step_count, label.instructions)) {
			entry->hits++;
			node = entry->to;
			continue;
		}
		cpu->node = node;
		cpu->position = before + hit->start;
		cpu_stack_take_steps(cpu,
				     &(struct step_list){ hit->steps, zeros, label.step_count },
				     label.instructions);
		node = cpu->node;
	}
	rows[node].self += instructions - credited;
	cpu->node = node;
	cpu->position = before + instructions;
}
