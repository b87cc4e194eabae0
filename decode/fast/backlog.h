/*
 * Atoms, addresses and cycle counts that come one at a time, as they do once a tracer's speculation
 * is resolved. They gather here as items, so that they too go through the run cache.
 */
#ifndef DECODE_FAST_BACKLOG_H
#define DECODE_FAST_BACKLOG_H

#include "decode/fast/item_list.h"

enum { BACKLOG_MAX_ATOMS = 16 };

/* All zero, it is empty. */
struct backlog {
	struct item items[LIST_MAX_ITEMS];
	size_t count;
	uint64_t address; /* spelled, if no atom has come since; else 0 */
};

/* Runs all that it holds. The flow must be up to date, and have no return stack. */
void backlog_run(struct backlog *backlog, struct walk *walk);

/* Whether it must be run before anything is added. */
static inline bool backlog_is_full(const struct backlog *backlog)
{
	return backlog->count + 2 > LIST_MAX_ITEMS;
}

/* Adds an address for which walk_is_aligned(). */
static inline void backlog_add_address(struct backlog *backlog, uint64_t address)
{
	backlog->address = spell_plainly(address);
}

/* Adds a string of up to BACKLOG_MAX_ATOMS. Runs are cut alike however their atoms have come. */
static inline void backlog_add_atoms(struct backlog *backlog, uint64_t atoms)
{
	enum { END = 1 << BACKLOG_MAX_ATOMS };
	struct item *last = &backlog->items[backlog->count - (backlog->count > 0)];

	if (backlog->count && !backlog->address && last->atoms && last->atoms < END) {
		atoms = last->atoms + ((atoms - 1) << (31 - __builtin_clz(last->atoms)));
		last->atoms = atoms >= END ? (uint32_t)atoms % END + END : (uint32_t)atoms;
		atoms >>= BACKLOG_MAX_ATOMS;
	}
	if (atoms > NO_ATOMS)
		backlog->items[backlog->count++] =
			(struct item){ .value = backlog->address, .atoms = (uint32_t)atoms };
	backlog->address = 0;
}

/* Adds a cycle count of up to ITEM_MAX_CYCLES. */
static inline void backlog_add_cycles(struct backlog *backlog, uint32_t cycles)
{
	backlog->items[backlog->count++] =
		(struct item){ .kind = ITEM_CYCLES, .cycles = cycles & ITEM_MAX_CYCLES };
}

#endif
