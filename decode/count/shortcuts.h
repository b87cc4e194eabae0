/*
 * Remembers where a call step has led from a node of the call tree. Taking it again is then one
 * load, with no branch on whether it is a call, a return or a tail call, which no core can predict.
 */
#ifndef DECODE_COUNT_SHORTCUTS_H
#define DECODE_COUNT_SHORTCUTS_H

#include "decode/base/bytes.h"

enum { NODE_NUMBER_BITS = 22, STEP_KEY_BITS = 20 };

/* An entry is a node, a step's key and the node that it leads to. A new one displaces the old. */
struct shortcuts {
	uint64_t *entries;
	uint32_t mask;
};

/* The one place for this node and step. */
static inline uint64_t *shortcut_place(const struct shortcuts *shortcuts, uint32_t from,
				       uint32_t step_key)
{
	return &shortcuts->entries[(from + (step_key * UINT32_C(0x9e3779b1) >> 12)) &
				   shortcuts->mask];
}

/* The entry that leads to `to`. */
static inline uint64_t shortcut_entry(uint32_t from, uint32_t step_key, uint32_t to)
{
	return ((uint64_t)from << STEP_KEY_BITS | step_key) << NODE_NUMBER_BITS | to;
}

/* Returns the node that the step leads to, or 0 if that is not remembered. */
static inline uint32_t shortcut_find(const struct shortcuts *shortcuts, uint32_t from,
				     uint32_t step_key)
{
	uint64_t entry = *shortcut_place(shortcuts, from, step_key);

	if (UNLIKELY((entry ^ shortcut_entry(from, step_key, 0)) >> NODE_NUMBER_BITS))
		return 0;
	return (uint32_t)entry & ((1U << NODE_NUMBER_BITS) - 1);
}

#endif
