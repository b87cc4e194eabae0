/*
 * A stretch of trace as a reader has parsed it: runs, and the cycle counts and timestamps among
 * them. Nothing from here on knows a packet. The reader spells addresses and atoms in whatever way
 * costs it least, and is asked what they mean only for a run that the cache lacks.
 */
#ifndef DECODE_FAST_ITEM_LIST_H
#define DECODE_FAST_ITEM_LIST_H

#include "decode/fast/run_cache.h"

enum { LIST_MAX_ITEMS = 128, ITEM_MAX_CYCLES = (1 << 30) - 1 };

enum item_kind { ITEM_CYCLES, ITEM_STAMP, ITEM_STAMP_AND_CYCLES };

struct item {
	uint64_t value;       /* a run's address, as in struct run_key; or a timestamp's ticks */
	uint32_t atoms;       /* 0 unless it is a run */
	uint32_t kind : 2;    /* enum item_kind; these two are for the others */
	uint32_t cycles : 30; /* 0 if there are none */
};

struct spelling {
	uint64_t (*address)(uint64_t spelled);
	/* Takes up to WALK_MAX_ATOMS off `*spelled`, as a string, and leaves 0 after the last. */
	uint64_t (*atoms)(uint32_t *spelled);
	enum run_mark mark;
	/* What runs such atoms: walk_atoms() and careful_walk_atoms(), or their likes. */
	uint64_t (*walk)(struct walk *walk, uint64_t atoms);
	bool (*walk_carefully)(struct walk *walk, uint64_t atoms);
};

/*
 * The simplest way to spell a place, which also reads it back. No instruction is at a place that is
 * 2 more than a multiple of 4, so none becomes 0.
 */
static inline uint64_t spell_plainly(uint64_t place)
{
	return place ^ 2;
}

/* What takes a reader's items. */
struct item_taker {
	struct walk *walk;
	struct memo *runs;
	const struct spelling *spelling;
	bool logs_hits; /* their tallies are wanted too */

	/*
	 * What is left after a stop within a run: its address or 0, atoms, and those still spelled.
	 */
	uint64_t address_left, atoms_left;
	uint32_t spelled_left;
};

/*
 * Takes up to LIST_MAX_ITEMS, and returns the first that it could not finish, or `end`. That is a
 * run that needs item_list_finish_run(), or a timestamp that may change the thread or its mappings.
 *
 * The walk must have made room. With `logs_hits`, give it no more than one item at a time.
 */
const struct item *item_list_take(struct item_taker *taker, const struct item *first,
				  const struct item *end);

/*
 * Runs the rest of the run at which item_list_take() stopped, once the flow is up to date. Returns
 * false as careful_walk_atoms() does.
 */
bool item_list_finish_run(struct item_taker *taker);

#endif
