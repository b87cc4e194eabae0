/*
 * Tells a live source when its stack samples should carry a copy of the stack. Copies cost the
 * traced program, the rings and the decoder, so they are taken only while frame records fall short.
 */
#ifndef DECODE_COUNT_COPY_DEMAND_H
#define DECODE_COUNT_COPY_DEMAND_H

#include <stdatomic.h>
#include <stdbool.h>

/* All zero, nobody is told. */
struct copy_demand {
	atomic_bool *is_wanted; /* the source's; may be NULL */
	unsigned samples_left;  /* that may do without a copy before the copies end */
	unsigned signs;
};

/* Says whether a sample has needed a copy, with one or not. */
static inline void copy_demand_note(struct copy_demand *demand, bool was_needed)
{
	enum { PATIENCE = 64 };

	demand->samples_left =
		was_needed ? PATIENCE : demand->samples_left - !!demand->samples_left;
	if (demand->is_wanted)
		atomic_store_explicit(demand->is_wanted, demand->samples_left,
				      memory_order_relaxed);
}

/*
 * Says that a function with no frame record has run for the first time. That is known long before
 * the first sample is. Any C library has a few such functions, so it takes several.
 */
static inline void copy_demand_foresee(struct copy_demand *demand)
{
	enum { SIGNS_NEEDED = 4 };

	if (++demand->signs % SIGNS_NEEDED == 0)
		copy_demand_note(demand, true);
}

#endif
