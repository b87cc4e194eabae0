/*
 * The phrase cache, in front of the segment cache.
 *
 * A phrase is the whole segments in the next PHRASE_BYTES of trace. It is found by those bytes as
 * they stand, so a hit parses nothing. Its hits go to its segments when it is flushed.
 *
 * Trace that does not repeat at this length would only pay for the misses. So a phrase is kept
 * from its second sighting, and the cache rests while it misses too often.
 */
#ifndef DECODE_FAST_SEQUENCE_CACHE_H
#define DECODE_FAST_SEQUENCE_CACHE_H

#include "decode/etm4/address.h"
#include "decode/fast/run_cache.h"

enum { PHRASE_BYTES = 32, PHRASE_MAX_SEGMENTS = 13 };

/* All that the meaning of the next segment's bytes depends on. */
struct situation {
	uint64_t state; /* from segment_state() */
	struct address_history history;
};

/* What a run of cache hits has changed. The flow is told only when it is needed again. */
struct progress {
	struct situation situation;
	uint64_t instructions;
	bool has_address;
};

struct phrase_segment {
	uint32_t shape : 8;
	uint32_t first_block : POSITION_BITS;
};

/* All that a hit needs when it follows a link. It is one cache line. */
struct phrase {
	_Alignas(64) uint8_t bytes[PHRASE_BYTES];
	struct phrase *next[2]; /* what came after it, the latest first; or NULL */
	uint32_t hits, instructions;
	uint32_t after_hash; /* saves a search the wait for the detail */
	uint8_t size, segment_count;
	bool has_address;
};

struct phrase_detail {
	struct situation before, after;
	struct phrase_segment segments[PHRASE_MAX_SEGMENTS];
};

struct phrase_slot {
	uint16_t number;  /* of a phrase, from 1 */
	uint16_t sighted; /* more of the hash of the last one that missed here */
};

struct phrases {
	struct phrase *entries;
	struct phrase_detail *details;
	struct phrase_slot *slots;
	size_t count, capacity; /* entry 0 included */
	unsigned slot_shift;    /* takes a hash to a slot */
	int64_t credit;         /* what recent hits saved, less what misses cost */
	size_t rest, next_rest; /* bytes for which it is not asked: now, and when next in debt */
	struct segments *segments;
};

int phrases_init(struct phrases *phrases, size_t bytes, struct segments *segments);
void phrases_fini(struct phrases *phrases);

/* Moves all hits to the segments, which must be flushed next. The entries stay. */
void phrases_flush(struct phrases *phrases);

/* Forgets all entries, which must have been flushed. Do it whenever the segments are cleared. */
void phrases_clear(struct phrases *phrases);

/*
 * Runs the cached phrases that start at `at`, and returns where it stopped: at a miss, or after
 * `last`. PHRASE_BYTES of trace must follow `last`.
 */
const uint8_t *phrases_run(struct phrases *phrases, const uint8_t *at, const uint8_t *last,
			   struct progress *now);

/* Notes a miss, and returns whether the phrase is worth phrases_add() this time. */
bool phrases_miss(struct phrases *phrases, const uint8_t *bytes, const struct situation *before);

/* Remembers a phrase that has just been run and counted. If the cache is full, it starts again. */
void phrases_add(struct phrases *phrases, const struct phrase *phrase,
		 const struct phrase_detail *detail);

/* Says that so many bytes are being decoded without asking. */
static inline void phrases_rest(struct phrases *phrases, size_t bytes)
{
	phrases->rest -= min_size(phrases->rest, bytes);
}

#endif
