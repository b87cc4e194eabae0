/*
 * The step of decode/stack/cpu_stack.h that finds a running thread's callers in the kernel's stack
 * samples. The callers that a sample gives are a guess until another sample or the thread's own
 * returns confirm them.
 */
#include "decode/arch/a64.h"
#include "decode/arch/aarch32.h"
#include "decode/stack/cpu_stack.h"
#include "decode/stack/room.h"
#include "decode/stack/stacks.h"
#include "decode/stack/unwinding.h"

static void note_signal(struct unwinding *unwinding, const struct cpu_stack *cpu)
{
	const struct call_tree *tree = &cpu->stacks->tree;
	uint32_t handler = cpu->signalled_at ? cpu->node : 0;

	/* The kernel's own handlers are further in. */
	for (uint32_t at = handler; (at = call_tree_handler(tree, at));
	     at = call_nodes_caller(&tree->nodes, at))
		if (call_node_at(tree, at)->kind == NODE_KERNEL_ENTRY)
			handler = call_nodes_caller(&tree->nodes, at);
	handler = call_tree_handler(tree, handler);
	unwinding->handler = call_node_at(tree, handler)->function;
	unwinding->interrupted =
		call_node_at(tree, call_nodes_caller(&tree->nodes, handler))->function;
	unwinding->signalled_at = cpu->signalled_at;
}

static enum call_kind kind_at(const struct unwinding *unwinding, uint32_t count)
{
	if (count == unwinding->kernel_count)
		return NODE_KERNEL_ENTRY;
	return count == unwinding->handler_count ? NODE_INTERRUPT : NODE_CALL;
}

/* Returns the sample's stack as a node, or 0 if it has none. Nodes may be renumbered. */
static uint32_t make_evidence(struct cpu_stack *cpu, const struct stack_sample *sample,
			      const struct address_space *space, struct task *process,
			      bool is_thumb)
{
	struct call_tree *tree = &cpu->stacks->tree;
	struct unwinding unwinding = { .stacks = cpu->stacks,
				       .samples = &cpu->stacks->samples,
				       .sample = sample,
				       .space = *space,
				       .may_ask_for_copies = tree->functions->stack_demand.needs,
				       .is_thumb = is_thumb };
	struct exec_context where = space->where;

	where.process = process;
	address_space_enter(&unwinding.space, &where);
	note_signal(&unwinding, cpu);

	bool is_whole = unwinding_add_sample(&unwinding);

	/* For the evidence, a copy of its callers, and their root. */
	if (!unwinding.count || !room_make(cpu->stacks, 2 * unwinding.count + CALL_TREE_RESERVE))
		return 0;

	uint32_t node = cpu_stack_root(cpu);

	if (!is_whole)
		node = call_tree_unknown(tree, node);
	for (uint32_t i = unwinding.count; i--;)
		node = call_tree_child(tree, node, unwinding.functions[i],
				       kind_at(&unwinding, i + 1));
	return node;
}

void stacks_unwind(struct stacks *stacks, const struct address_space *space,
		   const struct thread_stack *found, struct call_stack *stack)
{
	uint64_t words[THREAD_STACK_FRAMES];
	struct stack_samples samples = { .words = words, .word_capacity = THREAD_STACK_FRAMES };
	struct stack_sample sample = { .user_link = found->link,
				       .user_count = (uint16_t)found->count };
	struct unwinding unwinding = { .stacks = stacks,
				       .samples = &samples,
				       .sample = &sample,
				       .space = *space,
				       .may_lack_link = true };
	uint32_t unusable;

	memcpy(words, found->addresses, sizeof(words));
	/* After a wild call, the stack is still that of the instruction which made it. */
	if (!address_space_find(&unwinding.space, words[0], &unusable))
		words[0] = unwinding_strip_authentication(&unwinding, found->link) - A64_SIZE;
	stack->is_whole = found->count && unwinding_add_sample(&unwinding);
	stack->depth = (uint32_t)min64(unwinding.count, CALL_MAX_DEPTH);
	for (uint32_t i = 0; i < stack->depth; i++)
		stack->functions[i] = (uint16_t)unwinding.functions[i];
}

static bool lacks_callers(const struct cpu_stack *cpu)
{
	const struct call_tree *tree = &cpu->stacks->tree;

	return (call_node_at(tree, cpu->node)->flags & NODE_PRIVATE) &&
	       !callers_are_certain(tree, cpu->node);
}

/* libgcc's unwinder writes the registers from a callee, which uses memcpy. */
static void watch_for_tear(struct cpu_stack *cpu, uint32_t evidence)
{
	enum { FRAMES = 3, INSTRUCTIONS_TO_LAND = 4096 };
	const struct call_tree *tree = &cpu->stacks->tree;

	for (unsigned i = 0; i < FRAMES; i++, evidence = call_node_at(tree, evidence)->parent)
		if (call_node_roles(tree, evidence) & ROLES_THAT_LOAD_STACKS)
			cpu->wary_until = cpu->position + INSTRUCTIONS_TO_LAND;
}

void cpu_stack_drop_torn_sample(struct cpu_stack *cpu)
{
	if (cpu->position < cpu->wary_until)
		callers_drop_guess(&cpu->stacks->tree,
				   cpu->node ? cpu->node
					     : stacks_node(cpu->stacks, cpu->last_node));
	cpu->wary_until = 0;
}

/* `evidence` may be 0. Returns false if the trace shows that the sample is of another moment. */
static bool apply_evidence(struct cpu_stack *cpu, uint32_t evidence, bool is_repeat)
{
	struct call_tree *tree = &cpu->stacks->tree;
	enum evidence_verdict verdict =
		evidence ? callers_compare(tree, cpu->node, evidence) : EVIDENCE_AGREES;

	/* A sample is better than a guess at a recursion's depth, but no better than another
	 * sample. */
	if (verdict == EVIDENCE_REFUTES && callers_drop_guess(tree, cpu->node)) {
		verdict = callers_compare(tree, cpu->node, evidence);
		is_repeat = false;
	}
	if (verdict == EVIDENCE_EXTENDS && !is_repeat) {
		callers_extend(tree, cpu->node, evidence, COPY_AS_GUESS);
		watch_for_tear(cpu, evidence);
	} else if (verdict == EVIDENCE_CONFIRMS && !is_repeat) {
		callers_confirm(tree, cpu->node);
	}
	return verdict != EVIDENCE_DIFFERS;
}

void cpu_stack_interrupt(struct cpu_stack *cpu, uint64_t pc, const struct address_space *space,
			 struct task *process)
{
	/* At a hot address, the next few samples may all be candidates. */
	enum { MAX_CANDIDATES = 3 };
	const struct stack_samples *samples = &cpu->stacks->samples;
	struct interrupt interrupt = { without_thumb_bit(pc), cpu->chunk.begin_time,
				       cpu->chunk.end_time, cpu->thread.tid, cpu->number };
	struct sample_cursor cursor = cpu->samples;

	if (!samples->count)
		return;
	for (unsigned tried = 0; tried < MAX_CANDIDATES; tried++) {
		bool is_repeat;
		const struct stack_sample *sample =
			stack_samples_match(samples, &cursor, &interrupt, &is_repeat);

		if (tried && (!sample || is_repeat))
			break;
		if (!sample || !lacks_callers(cpu) ||
		    apply_evidence(cpu, make_evidence(cpu, sample, space, process, pc & THUMB_BIT),
				   is_repeat) ||
		    is_repeat) {
			cpu->samples = cursor;
			return;
		}
	}
	/* This interrupt took no sample, so the samples wait for their own interrupts. */
	cpu->samples.misses++;
}
