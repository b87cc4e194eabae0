/*
 * The store behind both caches. A record is a head, which is the cache's own, and then an effect:
 * all that a walk did for some stretch of trace. Meeting that stretch again costs one increment,
 * and the hits reach the counters at a flush.
 *
 * Records lie in the order of their arrival and never move. A full memo is flushed and emptied.
 * Beside its own memory a memo borrows a part of the room that the path graph has not taken, and
 * gives that back as the graph grows.
 */
#ifndef DECODE_FAST_MEMO_H
#define DECODE_FAST_MEMO_H

#include "decode/fast/walk.h"

enum { EFFECT_MAX_TALLIES = 64, EFFECT_MAX_SPARES = 7 };

struct effect {
	uint32_t hits;
	uint16_t instructions;
	uint8_t step_count : 5, spare_count : 3;
	uint8_t tally_count;
	/* The call steps, the tallies, and spare words of the cache's own. STEP_GROUP more can be
	 * read. */
	uint32_t words[];
};

/* Every head begins with this: the offset of the next record in its bucket, or 0. */
typedef uint32_t memo_chain;

struct memo {
	char *bytes;             /* offset 0 has a record that is all zero */
	uint32_t *buckets;       /* offsets */
	uint32_t used, touched;  /* bytes now, and the most that are in memory */
	uint32_t own_size, size; /* without borrowing, and at the most */
	uint32_t bucket_mask;
	uint32_t head_size; /* up to the effect */
	struct counters *counters;
};

/* Where the walk was as a stretch began. It must not be drained before the stretch is kept. */
struct walk_mark {
	uint32_t instructions, steps, tallies;
};

/*
 * Has `bytes` of its own, for records of about `usual_size`. `counters` must outlive it. Returns -1
 * if memory is short; it needs memo_fini() either way.
 */
int memo_init(struct memo *memo, size_t bytes, size_t head_size, size_t usual_size,
	      struct counters *counters);

/* Hits that were not flushed are lost. Also takes a memo that is all zero. */
void memo_fini(struct memo *memo);

/* Gives all hits to the counters. The records stay. */
void memo_flush(struct memo *memo);

/* Forgets all records, which must have been flushed. */
void memo_clear(struct memo *memo);

/* Whether any one more record fits, with so many bytes that the cache keeps beside the memo. */
bool memo_has_room(const struct memo *memo, size_t beside);

/* Whether it has much more than it may have by now, and so is due to be emptied. */
bool memo_owes_room(const struct memo *memo);

/*
 * Adds a record of what the walk did between two marks, and returns its head for the caller to fill
 * in after the chain, as it does the effect's spare words. There must be room. Returns NULL if no
 * effect can hold that much.
 */
void *memo_add(struct memo *memo, uint32_t hash, const struct walk *walk, struct walk_mark from,
	       struct walk_mark to, unsigned spares);

static inline struct walk_mark walk_mark(const struct walk *walk)
{
	return (struct walk_mark){ walk->instructions, walk->queue->count,
				   walk->flow->counters->log.count };
}

static inline uint32_t *effect_spares(struct effect *effect)
{
	return effect->words + effect->step_count + effect->tally_count;
}

static inline void *memo_at(const struct memo *memo, uint32_t offset)
{
	return memo->bytes + offset;
}

/* The offset of the newest record that may have this hash, or 0. */
static inline uint32_t memo_first(const struct memo *memo, uint32_t hash)
{
	return memo->buckets[hash & memo->bucket_mask];
}

/* A cursor as one number, which is 0 only for none. */
static inline uint32_t cursor_pack(const struct cursor *at)
{
	return 4 * at->node + 2 * (uint32_t)at->is_counted + at->taken;
}

static inline struct cursor cursor_unpack(uint32_t packed)
{
	return (struct cursor){ packed >> 2, packed & 1, packed & 2 };
}

enum { LOOSE_SHIFT = PATH_NODE_BITS + 2 };

_Static_assert(AARCH32_BLOCK_MAX_BYTES / 2 <= UINT32_MAX >> LOOSE_SHIFT, "loose instructions fit");

/* The same for a walk's cursor together with its loose instructions. */
static inline uint32_t walk_pack(const struct walk *walk)
{
	return cursor_pack(&walk->flow->at) | walk->loose << LOOSE_SHIFT;
}

static inline void walk_unpack(struct walk *walk, uint32_t packed)
{
	walk->flow->at = cursor_unpack(packed % (1 << LOOSE_SHIFT));
	walk->loose = packed >> LOOSE_SHIFT;
}

#endif
