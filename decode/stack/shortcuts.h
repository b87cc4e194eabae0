/*
 * Remembers where a call step has led from a node of the call tree, for the steps that take more
 * than a plain call or return: tail calls, the returns from those, and jumps out of stubs.
 */
#ifndef DECODE_STACK_SHORTCUTS_H
#define DECODE_STACK_SHORTCUTS_H

#include <stdbool.h>

#include "decode/base/bytes.h"

enum {
	NODE_NUMBER_BITS = 21,
	STEP_KEY_BITS = 20,
	SHORTCUT_KEY_BITS = NODE_NUMBER_BITS + STEP_KEY_BITS
};

/* An entry is a key, and above that a struct shortcut. A new one displaces the old. */
struct shortcuts {
	uint64_t *entries;
	uint32_t mask;
};

struct shortcut {
	uint32_t to;
	uint32_t calls; /* 1 if the step counts as a call of that node, and else 0 */
};

/* The one place for this node and step. */
static inline uint64_t *shortcut_place(const struct shortcuts *shortcuts, uint32_t from,
				       uint32_t step_key)
{
	return &shortcuts->entries[(from + (step_key * UINT32_C(0x9e3779b1) >> 12)) &
				   shortcuts->mask];
}

/* What an entry is found by. It is never 0. */
static inline uint64_t shortcut_key(uint32_t from, uint32_t step_key)
{
	return (uint64_t)from << STEP_KEY_BITS | step_key;
}

/* Remembers where a step leads. */
static inline void shortcut_add(const struct shortcuts *shortcuts, uint32_t from, uint32_t step_key,
				struct shortcut shortcut)
{
	*shortcut_place(shortcuts, from, step_key) = ((uint64_t)shortcut.to << 1 | shortcut.calls)
							     << SHORTCUT_KEY_BITS |
						     shortcut_key(from, step_key);
}

/* Returns false if the step is not remembered. */
static inline bool shortcut_find(const struct shortcuts *shortcuts, uint32_t from,
				 uint32_t step_key, struct shortcut *shortcut)
{
	uint64_t entry = *shortcut_place(shortcuts, from, step_key);

	*shortcut = (struct shortcut){ (uint32_t)(entry >> (SHORTCUT_KEY_BITS + 1)),
				       entry >> SHORTCUT_KEY_BITS & 1 };
	return (entry & ((UINT64_C(1) << SHORTCUT_KEY_BITS) - 1)) == shortcut_key(from, step_key);
}

#endif
