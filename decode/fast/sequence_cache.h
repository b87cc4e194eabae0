/*
 * The sequence cache, in front of the run cache.
 *
 * A sequence is some whole runs at the start of SEQUENCE_BYTES of trace. It is found by those bytes
 * as they stand, so a hit parses nothing. With a return stack, it also needs the addresses that it
 * pops to be there.
 *
 * Trace that does not repeat at this length would only pay for the misses. So a sequence is kept
 * only when it misses a second time, and the cache is bypassed for a while if it misses too often.
 */
#ifndef DECODE_FAST_SEQUENCE_CACHE_H
#define DECODE_FAST_SEQUENCE_CACHE_H

#include "decode/fast/memo.h"
#include "decode/stack/sequence_shortcuts.h"

enum { SEQUENCE_BYTES = 32, SEQUENCE_MAX_RETURNS = 4, READER_STATE_WORDS = 3 };

/* All that the meaning of the next bytes depends on, but for the return stack. */
struct sequence_state {
	uint32_t cursor; /* by walk_pack() */
	uint32_t tag;    /* as in a run's key, doubled; plus one with a return stack */
	uint64_t reader[READER_STATE_WORDS]; /* the reader's own, such as its last addresses */
};

/* What a sequence needs of the return stack, and does to it. */
struct sequence_returns {
	uint64_t origin_before, origin_after;  /* the walk's */
	uint64_t popped[SEQUENCE_MAX_RETURNS]; /* the top last, after zeros */
	uint64_t pushed[SEQUENCE_MAX_RETURNS]; /* the oldest first */
	uint64_t delayed_push;
	uint8_t pops, pushes;
	uint8_t most_depth; /* that can be left, since deeper calls on the way drop old entries */
	bool awaits_target;
};

/* A stretch of trace that has just been decoded, as the sequence that it could become. */
struct sequence_draft {
	struct sequence_state before, after;
	struct walk_mark from, to;
	struct return_stack returns_before;
	struct sequence_returns returns;
	size_t size; /* 0 until it has a run */
	bool has_address;
};

struct sequence_cache {
	struct memo memo;
	struct sequence_returns *returns; /* by number; untouched without a return stack */
	uint16_t *missed;                 /* by bucket: more of the hash of the last miss there */
	uint32_t count, capacity;         /* numbers begin with 1 */
	int64_t credit;                   /* what recent hits saved, less what misses cost */
	size_t bypass_bytes,
		next_bypass; /* still to skip; and how many when credit next runs out */
	struct sequence_shortcuts *shortcuts; /* which name sequences by number */
};

/*
 * Reserves `bytes`. `counters` and `shortcuts` must outlive it. Returns -1 if memory is short; it
 * needs sequence_cache_fini() either way.
 */
int sequence_cache_init(struct sequence_cache *sequences, size_t bytes, struct counters *counters,
			struct sequence_shortcuts *shortcuts);

/* Hits that were not flushed are lost. */
void sequence_cache_fini(struct sequence_cache *sequences);

/* Forgets all sequences, whose memo must have been flushed, and flushes the shortcuts. */
void sequence_cache_clear(struct sequence_cache *sequences);

/*
 * Runs the cached sequences that start at `at`, and returns where it stopped: at a miss, or after
 * `last`. SEQUENCE_BYTES of trace must follow `last`, and the walk's target must not be pending.
 * It moves the walk and `state` on. `*has_address` is set if the trace gave any.
 */
const uint8_t *sequence_cache_run(struct sequence_cache *sequences, struct walk *walk,
				  const uint8_t *at, const uint8_t *last,
				  struct sequence_state *state, bool *has_address);

/* Notes a miss, and returns whether the sequence is worth a draft this time. */
bool sequence_cache_miss(struct sequence_cache *sequences, const uint8_t *bytes,
			 const struct sequence_state *before);

/* Begins a draft where the walk is. The walk must not be drained until the draft is added. */
void sequence_draft_begin(struct sequence_draft *draft, struct walk *walk,
			  const struct sequence_state *before);

/*
 * Extends the draft to where the walk is, `size` bytes from its start. Returns false, and leaves it
 * as it was, if no sequence can hold that much.
 */
bool sequence_draft_extend(struct sequence_draft *draft, struct walk *walk,
			   const struct sequence_state *after, size_t size);

/* Remembers a draft that began at `bytes`. It may empty the cache first. */
void sequence_cache_add(struct sequence_cache *sequences, const struct walk *walk,
			const uint8_t *bytes, const struct sequence_draft *draft);

/* Says that so many bytes are being decoded without this cache. */
static inline void sequence_cache_bypass(struct sequence_cache *sequences, size_t bytes)
{
	sequences->bypass_bytes -= min_size(sequences->bypass_bytes, bytes);
}

#endif
