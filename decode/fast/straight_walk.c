#include "decode/fast/straight_walk.h"

#include "decode/flow/code_scan.h"
#include "decode/flow/engine.h"
#include "decode/flow/range.h"

/* Code up to and including a P0 instruction, or up to a limit, or as far as it can be read. */
struct stretch {
	uint64_t start, end; /* places */
	uint32_t instructions;
	struct block last; /* the last part of it */
};

static const struct region *region_at(struct flow *flow, uint64_t place)
{
	return flow_peek(flow, without_thumb_bit(place));
}

static struct stretch scan_stretch(const struct walk *walk, uint64_t start, uint64_t limit)
{
	struct stretch stretch = { .start = start, .end = start };

	limit = min64(limit, start + INT32_MAX);
	while (stretch.end < limit && stretch.last.kind == BRANCH_NONE) {
		const struct region *region = region_at(walk->flow, stretch.end);

		if (!region)
			break;

		struct block part = { .start = without_thumb_bit(stretch.end) - region->bias,
				      .image = region->image,
				      .form = (uint8_t)walk->form,
				      .is_thumb = start & THUMB_BIT };

		code_scan(walk->flow->images, &part, (uint32_t)(limit - stretch.end));
		if (!part.size)
			break;
		stretch.last = part;
		stretch.end += part.size;
		stretch.instructions += part.instructions;
	}
	return stretch;
}

/* The place after `count` instructions. It means nothing if they do not run straight through. */
static uint64_t place_after(const struct walk *walk, uint64_t place, uint32_t count)
{
	/* A stretch that ends with the first `count` halfwords has at most so many instructions. */
	while (count && (place & THUMB_BIT)) {
		struct stretch stretch = scan_stretch(walk, place, place + 2 * (uint64_t)count);

		place = stretch.end;
		count -= stretch.instructions;
		if (!stretch.instructions || branch_can_be_taken(stretch.last.kind))
			break;
	}
	return place + (uint64_t)count * A32_SIZE;
}

/* Where the stretch's last instruction leads if it is taken. It must not be an indirect branch. */
static uint64_t direct_target(const struct stretch *stretch)
{
	if (!stretch->last.has_target)
		return stretch->end;
	return stretch->end - stretch->last.size + (uint64_t)stretch->last.target;
}

static bool may_fall_through(const struct stretch *stretch)
{
	return !branch_can_be_taken(stretch->last.kind) || stretch->last.is_conditional;
}

static void run_stretch(struct walk *walk, const struct stretch *stretch, bool is_taken)
{
	struct return_stack *returns = &walk->target->returns;
	const struct block *last = &stretch->last;

	flow_execute_range(walk->flow, &(struct range){ .start = without_thumb_bit(stretch->start),
							.end = without_thumb_bit(stretch->end),
							.instructions = stretch->instructions,
							.kind = last->kind,
							.last_size = last->last_size,
							.is_conditional = last->is_conditional,
							.is_taken = is_taken,
							.is_a64 = !walk_is_aarch32(walk),
							.is_thumb = last->is_thumb });
	if (returns->is_enabled && is_taken)
		return_stack_note_branch(returns, traced_kind(last->kind, last->links_by_hand),
					 stretch->end);
}

/* Finds the next instruction's place, and uses the target up. Returns false if it is unknown. */
static bool take_place(struct walk *walk, uint64_t *pc)
{
	bool is_known = walk_next_place(walk, pc) && walk_can_read(walk, *pc);

	walk->target->is_pending = false;
	return is_known;
}

/* Counts a walk from `pc` that would not end where the trace says. */
static void miss(struct flow *flow, uint64_t pc)
{
	const struct region *region = region_at(flow, pc);

	if (region)
		flow_disagree(flow, region->image);
	flow_gap(flow);
}

void walk_to_exception(struct walk *walk, uint64_t return_address)
{
	struct flow *flow = walk->flow;
	uint64_t pc;

	if (!take_place(walk, &pc)) {
		/* The code has an indirect branch here, and the trace has no target for it. */
		if (flow->at.taken)
			flow_disagree_here(flow);
		return;
	}

	uint64_t end = without_thumb_bit(return_address) | (pc & THUMB_BIT);

	if (pc > end)
		miss(flow, pc);
	if (pc >= end || !flow_reach(flow, without_thumb_bit(pc)))
		return;

	struct stretch stretch = scan_stretch(walk, pc, end);
	bool has_branch = stretch.last.kind != BRANCH_NONE;

	/* A P0 instruction on the way would have had an atom. */
	for (struct stretch more = stretch; more.last.kind != BRANCH_NONE;) {
		more = scan_stretch(walk, more.end, end);
		stretch.end = more.end;
		stretch.instructions += more.instructions;
		stretch.last = more.instructions ? more.last : stretch.last;
	}
	stretch.last.kind = BRANCH_NONE;
	if (stretch.end < end) {
		flow_undecodable(flow, without_thumb_bit(stretch.end));
	} else if (stretch.end > end) {
		miss(flow, pc);
	} else {
		if (has_branch)
			flow_disagree(flow, region_at(flow, pc)->image);
		run_stretch(walk, &stretch, false);
	}
}

/*
 * Whether the code from `pc` can run on to `end` with no branch taken. Unless `allows_branches`, it
 * must have none at all before its last instruction.
 */
static bool leads_to(const struct walk *walk, uint64_t pc, uint64_t end, bool allows_branches)
{
	while (pc < end) {
		struct stretch stretch = scan_stretch(walk, pc, end);

		if (stretch.end == end)
			return true;
		if (stretch.last.kind == BRANCH_NONE || !may_fall_through(&stretch) ||
		    (branch_can_be_taken(stretch.last.kind) && !allows_branches))
			return false;
		pc = stretch.end;
	}
	return false;
}

/* Returns the last stretch of code that leads_to() has passed. It may run those before it. */
static struct stretch go_to_last(struct walk *walk, uint64_t pc, uint64_t end, bool runs)
{
	struct stretch stretch = scan_stretch(walk, pc, end);

	for (; stretch.end != end && stretch.last.kind != BRANCH_NONE;
	     stretch = scan_stretch(walk, stretch.end, end))
		if (runs)
			run_stretch(walk, &stretch, false);
	return stretch;
}

void walk_to_source(struct walk *walk, uint64_t source)
{
	struct flow *flow = walk->flow;
	uint64_t pc, end = place_after(walk, source, 1);
	bool is_known = take_place(walk, &pc);

	if (!leads_to(walk, source, end, false)) {
		flow_undecodable(flow, without_thumb_bit(source));
		target_forget(walk->target);
		return;
	}
	if (!is_known || !leads_to(walk, pc, end, true)) {
		if (!is_known)
			engine_lose_place(flow);
		else if (region_at(flow, pc))
			miss(flow, pc);
		else
			flow_undecodable(flow, without_thumb_bit(pc));
		target_forget(walk->target);
		pc = source;
	}

	struct stretch stretch = go_to_last(walk, pc, end, true);

	run_stretch(walk, &stretch, true);
	/* The walk of atoms follows links only between its own blocks, so it needs an address. */
	if (!branch_is_indirect(stretch.last.kind))
		target_set(walk->target, direct_target(&stretch));
}

void walk_q_element(struct walk *walk, uint32_t count, uint64_t next)
{
	uint64_t pc;
	bool is_known = take_place(walk, &pc);

	if (is_known ? !flow_reach(walk->flow, without_thumb_bit(pc))
		     : walk->flow->thread.is_ignored)
		return;

	uint64_t end = is_known ? place_after(walk, pc, count) : pc;

	if (leads_to(walk, pc, end, false) &&
	    (end == next || branch_can_be_taken(go_to_last(walk, pc, end, false).last.kind))) {
		struct stretch last = go_to_last(walk, pc, end, true);

		run_stretch(walk, &last, end != next || !may_fall_through(&last));
		return;
	}
	engine_lose_path(walk->flow, count);
	target_forget(walk->target);
}

void walk_through(struct walk *walk, uint64_t last)
{
	walk_to_exception(walk, place_after(walk, last, 1));
}

/* Finds where the loose instructions lead. Returns false if there are none. */
static bool loose_end(const struct walk *walk, uint64_t *end)
{
	if (!walk->loose || !walk_next_place(walk, end))
		return false;
	*end = place_after(walk, *end, walk->loose);
	return true;
}

void walk_settle(struct walk *walk)
{
	uint64_t end;

	if (loose_end(walk, &end))
		walk_to_exception(walk, end);
	walk->loose = 0;
}

void walk_go_to(struct walk *walk, uint64_t place)
{
	uint64_t end;

	if (loose_end(walk, &end) && end == place)
		return;
	walk_settle(walk);
	target_set(walk->target, place);
}
