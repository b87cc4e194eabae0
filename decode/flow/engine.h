/*
 * An engine follows ETMv4's and ETE's P0 elements through the code, and tells the flow what ran.
 * There are two: the fast engine, and OpenCSD.
 *
 * An engine goes on from the pending address of its target (decode/etm4/target.h), and uses that
 * address up; or else from where it stopped. It notes taken branches in the target's return stack.
 * Each call returns false if the trace makes no sense until the next sync.
 */
#ifndef DECODE_FLOW_ENGINE_H
#define DECODE_FLOW_ENGINE_H

#include "decode/flow/flow.h"

struct engine {
	/* Runs an atom packet. It calls target_resolve() itself; for the rest, the caller does. */
	bool (*atoms)(struct engine *engine, uint8_t header);
	/* Runs the instructions before an exception, or none if they do not lead to its address. */
	bool (*exception)(struct engine *engine, uint64_t return_address);
	/* Runs up to the branch at `source`, which is the first to be taken. */
	bool (*source_address)(struct engine *engine, uint64_t source);
	/*
	 * Runs the `count` instructions of a Q element, which lead to `next`. If the code does not
	 * show which they were, it calls engine_lose_path() instead.
	 */
	bool (*q_element)(struct engine *engine, uint32_t count, uint64_t next);
};

/* Counts instructions that ran along an unknown path: at least one, if the trace has no count. */
static inline void engine_lose_path(struct flow *flow, uint32_t instructions)
{
	diagnostics_lose(flow->diagnostics, LOSS_PATHLESS_INSTRUCTIONS, max64(instructions, 1));
	flow_gap(flow);
}

/*
 * Says that the trace cannot follow from the last block that ran. If the flow has paused since,
 * the reason for that has been counted already.
 */
static inline void engine_lose_place(struct flow *flow)
{
	if (flow->at.node) {
		flow_disagree_here(flow);
		flow_gap(flow);
	}
	flow_skip(flow);
}

#endif
