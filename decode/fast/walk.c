#include "decode/fast/walk.h"

#include "decode/fast/block_scan.h"

/*
 * Blocks that take no atom can come in any number, so a walk gives up after so many in one string.
 */
enum { RECORDS_PER_BLOCK = 3 };
enum { MAX_BLOCKS_WITHOUT_ATOM = WALK_MAX_RECORDS / RECORDS_PER_BLOCK - WALK_MAX_ATOMS - 1 };

bool walk_begin(struct walk *walk)
{
	const struct flow *flow = walk->flow;
	const struct path_graph *graph = &flow->counters->graph;
	const struct path_node *node = path_node_at(graph, flow->at.node);

	if (!flow->at.node || node->form != walk->form || flow->set->observer ||
	    flow->thread.is_ignored ||
	    (walk->target->is_pending && !walk_is_aligned(walk, walk->target->address)))
		return false;
	walk->origin = flow->bias + path_node_place(graph, node) - node->start;
	walk->read_anchor = NULL;
	walk->passed_on = 0;
	return true;
}

uint64_t walk_origin(struct walk *walk)
{
	if (!walk->read_anchor)
		return walk->origin;

	uint32_t image;
	uint64_t address = walk->read_anchor(walk->anchor);
	const struct region *region =
		address_space_find(&walk->flow->space, without_thumb_bit(address), &image);

	if (region)
		walk->origin = address - (uint32_t)(address - region->bias);
	walk->read_anchor = NULL;
	return walk->origin;
}

void walk_end(struct walk *walk)
{
	walk_drain(walk);
	flow_catch_up(walk->flow, walk_origin(walk));
}

void walk_pass_on(struct walk *walk, const struct sequence_hit *hits, size_t count,
		  uint32_t instructions)
{
	/* Where walks are short, taking the stacks back would cost more than lending saves. */
	enum { WORTH_LENDING = 1000 };
	struct flow *flow = walk->flow;

	walk->passed_on = (uint32_t)min64(WORTH_LENDING, (uint64_t)walk->passed_on +
								 walk->instructions + instructions);
	if (walk->passed_on == WORTH_LENDING && flow->counters->wants_paths &&
	    stacks_may_lend(flow->set->stacks)) {
		cpu_stack_lend_steps(&flow->stack, step_queue_list(walk->queue),
				     walk->instructions);
		if (instructions)
			cpu_stack_lend_sequences(&flow->stack, hits, count, instructions);
		flow_count_instructions(flow, walk->instructions);
		walk->queue->count = 0;
	} else {
		flow_take_steps(flow, walk->queue, walk->instructions);
		if (instructions)
			cpu_stack_take_sequences(&flow->stack, hits, count, instructions);
	}
	flow_count_instructions(flow, instructions);
	walk->instructions = 0;
}

static inline void queue_step(struct step_queue *queue, enum branch_kind kind,
			      const struct path_node *to, uint32_t position)
{
	queue->starts[queue->count] = position;
	queue->steps[queue->count++] = (struct call_step){ .function = to->function,
							   .kind = kind & 7,
							   .is_entry = to->is_entry };
}

static inline void note_return_depth(struct walk *walk)
{
	unsigned top = walk->target->returns.top;

	if ((int)(top - walk->lowest_return) < 0)
		walk->lowest_return = top;
	if ((int)(top - walk->highest_return) > 0)
		walk->highest_return = top;
}

/* Tells the return stack of the branch that has just been taken. */
static inline void note_branch(struct walk *walk, const struct path_node *node)
{
	return_stack_note_branch(&walk->target->returns,
				 traced_kind(node->kind, path_node_links_by_hand(node)),
				 walk->origin + node->start + path_node_size(node));
	note_return_depth(walk);
}

/* Follows the plain links, which nearly all are, and returns the atoms from the first other one. */
static inline __attribute__((always_inline)) uint64_t
follow_links(struct walk *walk, uint64_t atoms, bool has_return_stack, bool is_aarch32)
{
	struct flow *flow = walk->flow;
	struct tally_log *log = &flow->counters->log;
	struct path_node *nodes = flow->counters->graph.nodes;
	uint32_t *tally = log->tallies + log->count, instructions = walk->instructions;
	size_t number = flow->at.node, taken = flow->at.taken;

	for (struct path_node *node = nodes + number; atoms > NO_ATOMS; atoms >>= 1) {
		size_t link = node->links[taken];

		if (link_type_of((uint32_t)link) != LINK_CHILD) {
			if (link_type_of((uint32_t)link) > LINK_STEP)
				break;
			*tally++ = (uint32_t)number;
			if (link_type_of((uint32_t)link) == LINK_STEP)
				queue_step(walk->queue, node->kind,
					   nodes + (link >> LINK_TYPE_BITS), instructions);
		}
		number = link >> LINK_TYPE_BITS;
		node = nodes + number;
		instructions += is_aarch32 ? (uint8_t)node->length : node->length;
		taken = atoms & 1;
		if (has_return_stack && taken && node->kind > BRANCH_JUMP)
			note_branch(walk, node);
	}
	log->count = (uint32_t)(tally - log->tallies);
	walk->instructions = instructions;
	flow->at = (struct cursor){ .node = (uint32_t)number, .taken = taken };
	return atoms;
}

/* The node that the indirect branch at the cursor leads to, or 0. Its address is left pending. */
static uint32_t find_indirect_target(struct walk *walk)
{
	struct flow *flow = walk->flow;
	struct branch_target *target = walk->target;

	tally_path_end(flow->counters, &flow->at);
	if (target->returns.awaits_target) {
		if (walk->leaves_pops)
			return 0;
		walk->lowest_return -= walk->lowest_return == target->returns.top;
		if (!target_resolve(target))
			return 0;
	}
	note_return_depth(walk);

	const struct region *region = target->is_pending && walk_is_aligned(walk, target->address)
					      ? flow_peek(flow, without_thumb_bit(target->address))
					      : NULL;

	return region ? block_scan_node(flow->counters, &flow->at, walk->form, region,
					target->address, false)
		      : 0;
}

/* The node that the code leads to from the cursor, if it can be linked to; or else 0. */
static uint32_t find_successor(struct walk *walk)
{
	struct flow *flow = walk->flow;
	const struct path_graph *graph = &flow->counters->graph;
	const struct path_node *from = path_node_at(graph, flow->at.node);
	uint32_t next = path_node_next(from, flow->at.taken);
	uint64_t pc = walk_origin(walk);

	if (flow->at.is_counted || cursor_defies_code(graph, &flow->at))
		return 0;
	if (next)
		pc += path_node_at(graph, next)->start;
	else if (flow->at.taken)
		pc += from->start + (uint64_t)link_distance(from->links[1]);
	else
		pc += from->start + (uint64_t)path_node_size(from);
	if (walk->target->is_pending && walk->target->address != pc)
		return 0;
	if (next)
		return next;

	const struct region *region = flow_peek(flow, without_thumb_bit(pc));

	if (!region || region->image != function_at(graph->functions, from->function)->image ||
	    region->bias + path_node_place(graph, from) != walk->origin + from->start)
		return 0;
	block_scan_node(flow->counters, &flow->at, walk->form, region, pc, true);
	return path_node_next(from, flow->at.taken);
}

static bool is_watched(const struct flow *flow, const struct path_node *node)
{
	return flow->notes_paths && function_at(flow->counters->functions, node->function)->watches;
}

uint32_t walk_find_block(struct walk *walk)
{
	struct flow *flow = walk->flow;
	const struct path_graph *graph = &flow->counters->graph;

	if (flow->counters->needs_compaction)
		return 0;
	flow->at.taken &= branch_can_be_taken(path_node_at(graph, flow->at.node)->kind);
	return branch_is_indirect(cursor_pending_branch(graph, &flow->at))
		       ? find_indirect_target(walk)
		       : find_successor(walk);
}

bool walk_enter_block(struct walk *walk, uint32_t number, bool is_taken)
{
	struct flow *flow = walk->flow;
	struct counters *counters = flow->counters;
	const struct path_node *from = path_node_at(&counters->graph, flow->at.node);
	const struct path_node *to = path_node_at(&counters->graph, number);
	enum branch_kind kind = flow->at.taken ? from->kind : BRANCH_NONE;
	bool is_step =
		counters->wants_paths && call_step_is_needed(counters->functions, from->function,
							     kind, to->function, to->is_entry);

	/* A step that may trigger must find the recent paths up to date. */
	if (to->kind == BRANCH_EXCEPTION_RETURN ||
	    (is_step && (is_watched(flow, from) || is_watched(flow, to))))
		return false;
	if (walk->target->is_pending) {
		walk->origin = walk->target->address - to->start;
		walk->read_anchor = NULL;
		walk->target->is_pending = false;
	}
	tally_move(counters, &flow->at, number);
	if (is_step)
		queue_step(walk->queue, kind, to, walk->instructions);
	walk->instructions += path_node_instructions(to);
	flow->at = (struct cursor){ .node = number,
				    .taken = is_taken && branch_can_be_taken(to->kind) };
	if (walk->target->returns.is_enabled && flow->at.taken)
		note_branch(walk, to);
	return true;
}

void walk_end_string(struct walk *walk)
{
	struct flow *flow = walk->flow;

	if (branch_is_indirect(cursor_pending_branch(&flow->counters->graph, &flow->at)))
		tally_path_end(flow->counters, &flow->at);
}

static inline uint64_t follow_plain_links(struct walk *walk, uint64_t atoms)
{
	bool has_return_stack = walk->target->returns.is_enabled;

	if (walk_is_aarch32(walk))
		return follow_links(walk, atoms, has_return_stack, true);
	return has_return_stack ? follow_links(walk, atoms, true, false)
				: follow_links(walk, atoms, false, false);
}

uint64_t walk_atoms(struct walk *walk, uint64_t atoms)
{
	struct flow *flow = walk->flow;

	for (unsigned without_atom = 0; atoms > NO_ATOMS;) {
		if (!flow->at.is_counted && !walk->target->is_pending)
			atoms = follow_plain_links(walk, atoms);
		if (atoms == NO_ATOMS)
			break;

		uint32_t number =
			without_atom < MAX_BLOCKS_WITHOUT_ATOM ? walk_find_block(walk) : 0;

		if (!number || !walk_enter_block(walk, number, atoms & 1))
			return atoms;

		bool takes_atom = path_node_at(&flow->counters->graph, number)->kind != BRANCH_NONE;

		without_atom += !takes_atom;
		atoms >>= takes_atom;
	}
	walk_end_string(walk);
	return NO_ATOMS;
}
