#include "decode/fast/careful_walk.h"

#include "decode/fast/block_scan.h"
#include "decode/flow/engine.h"

/* Returns 0, having counted the loss, if there is no code there. */
static uint32_t node_for(const struct walk *walk, uint64_t place)
{
	struct flow *flow = walk->flow;
	const struct path_graph *graph = &flow->counters->graph;
	const struct path_node *from = path_node_at(graph, flow->at.node);
	uint32_t number = path_node_next(from, flow->at.taken);
	uint64_t pc = without_thumb_bit(place);

	if (number && !flow->at.is_counted && from->form == walk->form &&
	    place == (flow->next_pc | flow->next_is_thumb) && !flow->thread.is_ignored &&
	    !flow->counters->needs_compaction)
		return number;
	number = 0;
	if (walk_can_read(walk, place)) {
		const struct region *region = flow_locate(flow, pc);

		if (!region)
			return 0;
		flow_expect(flow, pc);
		number = block_scan_node(flow->counters, &flow->at, walk->form, region, place,
					 flow_is_within(flow, region));
	}
	if (!number)
		flow_undecodable(flow, pc);
	return number;
}

uint32_t careful_find_block(struct walk *walk, uint64_t *place)
{
	bool is_known = walk_next_place(walk, place);
	uint32_t number = is_known ? node_for(walk, *place) : 0;

	if (number)
		return number;
	/* The atoms that follow may hide calls and returns. */
	if (is_known && walk->flow->unreadable_pc == without_thumb_bit(*place))
		walk->target->returns.unseen_caller = *place;
	engine_lose_place(walk->flow);
	target_forget(walk->target);
	return 0;
}

void careful_enter_block(struct walk *walk, uint32_t number, uint64_t place, bool is_taken)
{
	const struct path_node *node = path_node_at(&walk->flow->counters->graph, number);
	struct return_stack *returns = &walk->target->returns;

	walk->target->is_pending = false;
	if (returns->is_enabled && is_taken && branch_can_be_taken(node->kind))
		return_stack_note_branch(returns,
					 traced_kind(node->kind, path_node_links_by_hand(node)),
					 place + path_node_size(node));
	flow_execute(walk->flow, number, without_thumb_bit(place), is_taken);
}

bool careful_walk_atoms(struct walk *walk, uint64_t atoms)
{
	for (bool takes_atom = true; atoms > NO_ATOMS; atoms >>= takes_atom) {
		if (takes_atom && walk_begin(walk)) {
			atoms = walk_atoms(walk, atoms);
			walk_end(walk);
			if (atoms == NO_ATOMS)
				break;
		}
		if (!target_resolve(walk->target))
			return false;

		uint64_t place;
		uint32_t number = careful_find_block(walk, &place);

		if (!number)
			break;
		takes_atom =
			path_node_at(&walk->flow->counters->graph, number)->kind != BRANCH_NONE;
		careful_enter_block(walk, number, place, atoms & 1);
	}
	return true;
}
