/*
 * Keeps a live source's stack needs up to date. Copies cost the traced program, the rings and the
 * decoder, and long bursts are fewer. So each is asked for only until many samples have done
 * without.
 */
#ifndef DECODE_COUNT_STACK_DEMAND_H
#define DECODE_COUNT_STACK_DEMAND_H

#include <stdbool.h>
#include <stdlib.h>

#include "decode/model/stack_needs.h"

/* All zero, nobody is told. */
struct stack_demand {
	struct stack_needs *needs;              /* the source's; may be NULL */
	unsigned copies_left, long_bursts_left; /* samples until each need ends */
	unsigned signs;
	/* Of recent samples: how many; their mean depth and deviation, in parts of a frame. */
	int samples, depth, deviation;
};

static inline void stack_demand_tell(const struct stack_demand *demand)
{
	if (!demand->needs)
		return;
	atomic_store_explicit(&demand->needs->copies, demand->copies_left, memory_order_relaxed);
	atomic_store_explicit(&demand->needs->long_bursts, demand->long_bursts_left,
			      memory_order_relaxed);
}

/* Says whether a sample has needed a copy, with one or not. */
static inline void stack_demand_note_sample(struct stack_demand *demand, bool needed_copy)
{
	enum { PATIENCE = 64 };

	demand->copies_left = needed_copy ? PATIENCE : demand->copies_left - !!demand->copies_left;
	demand->long_bursts_left -= !!demand->long_bursts_left;
	stack_demand_tell(demand);
}

/* Says how many frames the kernel has walked for a sample. */
static inline void stack_demand_note_depth(struct stack_demand *demand, unsigned frames)
{
	enum { PARTS = 1 << 16, REMEMBERED = 1024 };
	/* With samples all through a burst, this deviation moves a share by up to a point. */
	enum { TOLERATED_FRAMES = 4 };
	int depth = (int)frames * PARTS;

	demand->samples += demand->samples < REMEMBERED;
	demand->depth += (depth - demand->depth) / demand->samples;
	demand->deviation += (abs(depth - demand->depth) - demand->deviation) / demand->samples;
	if (demand->needs)
		atomic_store_explicit(&demand->needs->dilution,
				      (unsigned)demand->deviation / (TOLERATED_FRAMES * PARTS),
				      memory_order_relaxed);
}

/* Says that long jumps come often enough to fall before many bursts' first samples. */
static inline void stack_demand_note_jumps(struct stack_demand *demand)
{
	enum { PATIENCE = 256 };

	demand->long_bursts_left = PATIENCE;
	stack_demand_tell(demand);
}

/*
 * Says that a function with no frame record has run for the first time. That is known long before
 * the first sample is. Any C library has a few such functions, so it takes several.
 */
static inline void stack_demand_foresee_copies(struct stack_demand *demand)
{
	enum { SIGNS_NEEDED = 4 };

	if (++demand->signs % SIGNS_NEEDED == 0)
		stack_demand_note_sample(demand, true);
}

#endif
