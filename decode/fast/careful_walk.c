#include "decode/fast/careful_walk.h"

#include "decode/etm4/address.h"
#include "decode/fast/block_scan.h"
#include "decode/flow/engine.h"

/* Returns 0, having counted the loss, if there is no code at `pc`. */
static uint32_t node_for(const struct walk *walk, uint64_t pc)
{
	struct flow *flow = walk->flow;
	const struct path_graph *graph = &flow->counters->graph;
	const struct path_node *from = path_node_at(graph, flow->at.node);
	uint32_t number = path_node_next(from, flow->at.taken);

	if (number && !flow->at.is_counted && from->form == walk->form && pc == flow->next_pc &&
	    !flow->thread.is_ignored && !flow->counters->needs_compaction)
		return number;

	/* A Thumb address in AArch64 state can only be damage. */
	const struct region *region = pc & THUMB_BIT ? NULL : flow_locate(flow, pc);

	if (!region && !(pc & THUMB_BIT))
		return 0;
	number = 0;
	if (region) {
		flow_expect(flow, pc);
		number = block_scan_node(flow->counters, &flow->at, walk->form, region, pc,
					 flow_is_within(flow, region));
	}
	if (!number)
		flow_undecodable(flow, pc);
	return number;
}

bool careful_walk_atom(struct walk *walk, uint64_t *atoms)
{
	struct flow *flow = walk->flow;
	struct branch_target *target = walk->target;

	for (enum branch_kind kind = BRANCH_NONE; kind == BRANCH_NONE;) {
		if (!target_resolve(target))
			return false;

		bool is_known = target->is_pending || flow->knows_next;
		uint64_t pc = target->is_pending ? target->address : flow->next_pc;
		uint32_t number = is_known ? node_for(walk, pc) : 0;
		const struct path_node *node = path_node_at(&flow->counters->graph, number);

		target->is_pending = false;
		/* Atoms mean nothing until the next address, and may hide calls and returns. */
		if (!number) {
			if (is_known && flow->unreadable_pc == pc)
				target->returns.unseen_caller = pc;
			engine_lose_place(flow);
			target_forget(target);
			*atoms = NO_ATOMS;
			return true;
		}
		kind = node->kind;
		flow_execute(flow, number, pc, *atoms & 1);
		if (target->returns.is_enabled && (*atoms & 1) && branch_can_be_taken(kind))
			return_stack_note_branch(&target->returns, kind, pc + path_node_size(node));
	}
	*atoms >>= 1;
	return true;
}

bool careful_walk_atoms(struct walk *walk, uint64_t atoms)
{
	while (atoms > NO_ATOMS) {
		if (walk_begin(walk)) {
			atoms = walk_atoms(walk, atoms);
			walk_end(walk);
		}
		if (atoms > NO_ATOMS && !careful_walk_atom(walk, &atoms))
			return false;
	}
	return true;
}
