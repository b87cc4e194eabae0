/*
 * The fast engine's base: it steers through the path graph by strings of atoms, ahead of the flow,
 * and extends the graph where the code is new. It logs each path that ends, and queues the call
 * steps. It knows nothing of packets.
 *
 * A string of atoms has a bit for each, the oldest lowest and set if taken, under one more set bit.
 * Addresses here are places (decode/count/block.h).
 */
#ifndef DECODE_FAST_WALK_H
#define DECODE_FAST_WALK_H

#include "decode/etm4/target.h"
#include "decode/flow/flow.h"

enum {
	NO_ATOMS = 1,
	WALK_MAX_ATOMS = 52,    /* in a string */
	WALK_MAX_RECORDS = 256, /* steps, or words of tallies, that a string adds */
};

struct walk {
	struct flow *flow;
	struct branch_target *target;
	struct step_queue *queue; /* empty unless the walk is ahead */
	enum block_form form;
	bool leaves_pops; /* it stops where it would take an address off the return stack */
	/* Instructions of the next block that have run, under ETMv3
	 * (decode/fast/instruction_walk.h). */
	uint32_t loose;

	/* While it is ahead. */
	uint32_t instructions; /* since the queue was last emptied */
	uint32_t passed_on;    /* since the walk began, up to a limit */
	uint64_t origin;       /* added to the cursor's `start`, it gives the run-time address */
	/*
	 * Unless NULL, `origin` is stale, and this turns `anchor` into an address in its mapping.
	 */
	uint64_t (*read_anchor)(uint64_t anchor);
	uint64_t anchor;
	unsigned lowest_return, highest_return; /* the extremes of the return stack's `top` */
};

/* Goes ahead of the flow. Returns false if the flow must see the next block itself. */
bool walk_begin(struct walk *walk);

/* Brings the flow up to date. */
void walk_end(struct walk *walk);

/*
 * Runs atoms, from the target if that is pending. Returns those that it has to leave to the flow,
 * because of a loss, an exception return or a full table. The queue and the counters' log must each
 * have room for WALK_MAX_RECORDS.
 */
uint64_t walk_atoms(struct walk *walk, uint64_t atoms);

/*
 * The two halves of running one block. The first returns the node that comes next, or 0; the
 * second false. Either failure leaves the block to the flow.
 */
uint32_t walk_find_block(struct walk *walk);
bool walk_enter_block(struct walk *walk, uint32_t number, bool is_taken);

/*
 * Call it when a string has run to its end. It leaves fewer cursors for the caches to tell apart.
 */
void walk_end_string(struct walk *walk);

/* Makes `origin` valid, and returns it. */
uint64_t walk_origin(struct walk *walk);

/* For a cache that has moved the cursor: `read(spelled)` is the last address on the way. */
static inline void walk_anchor(struct walk *walk, uint64_t spelled, uint64_t (*read)(uint64_t))
{
	walk->anchor = spelled;
	walk->read_anchor = read;
}

/* Gives the flow the instructions, the steps and the tallies so far, and stays ahead. */
static inline void walk_drain(struct walk *walk)
{
	flow_take_tallies(walk->flow);
	flow_take_steps(walk->flow, walk->queue, walk->instructions);
	walk->instructions = 0;
}

/*
 * Gives the stacks the queue's steps, and then those of `count` sequences among `instructions`
 * more, on the helper thread if it is free.
 */
void walk_pass_on(struct walk *walk, const struct sequence_hit *hits, size_t count,
		  uint32_t instructions);

/* Empties the log, and the queue if that is filling up. */
static inline void walk_make_room(struct walk *walk)
{
	flow_take_tallies(walk->flow);
	if (walk->instructions > INT32_MAX / 2 || walk->queue->count >= STEP_QUEUE_DRAIN_AT)
		walk_pass_on(walk, NULL, 0, 0);
}

static inline bool walk_is_aarch32(const struct walk *walk)
{
	return walk->form >= BLOCK_AARCH32;
}

/* Whether an instruction can be at this place. */
static inline bool walk_is_aligned(const struct walk *walk, uint64_t place)
{
	return !(place % A32_SIZE) || ((place & THUMB_BIT) && walk_is_aarch32(walk));
}

/* A Thumb address in AArch64 state can only be damage. */
static inline bool walk_can_read(const struct walk *walk, uint64_t place)
{
	return !(place & THUMB_BIT) || walk_is_aarch32(walk);
}

/*
 * Finds where the next block starts, while the flow is up to date. Returns false if nothing says.
 */
static inline bool walk_next_place(const struct walk *walk, uint64_t *place)
{
	const struct flow *flow = walk->flow;
	const struct branch_target *target = walk->target;

	*place = target->is_pending ? target->address : flow->next_pc | flow->next_is_thumb;
	return target->is_pending || flow->knows_next;
}

#endif
