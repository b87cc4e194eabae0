/*
 * The run cache. A run is an address, if the trace gives one, and the few atoms after it. From a
 * given cursor and mappings the same run always does the same, so the second time that it is seen,
 * it costs one probe. The call stack is no part of that: a run's call steps serve every caller.
 *
 * The reader spells a run's address and atoms as it likes. The cache only compares them.
 */
#ifndef DECODE_FAST_RUN_CACHE_H
#define DECODE_FAST_RUN_CACHE_H

#include "decode/fast/memo.h"

/* Goes above a key's tag, and keeps runs that are spelled in different ways apart. */
enum run_mark {
	MARK_A64 = 0,
	MARK_RETURN_RUN = 1 << TAG_BITS,
	MARK_BACKLOG = 2 << TAG_BITS,
	MARK_AARCH32 = 3 << TAG_BITS,
	MARK_PTM = 4 << TAG_BITS,
	MARK_ETM3 = 5 << TAG_BITS,
};

struct run_key {
	uint64_t address; /* 0 if there is none */
	uint32_t atoms;   /* never 0 */
	uint32_t tag;     /* of the address space, with a mark; never 0 */
	uint32_t cursor;  /* by walk_pack() */
};

struct cached_run {
	memo_chain chain;
	uint32_t cursor;
	uint64_t address;
	uint32_t atoms, tag;
	uint32_t next_cursor;
	/* Its effect follows. */
};

enum { RUN_HEAD_SIZE = offsetof(struct cached_run, next_cursor) + sizeof(uint32_t) };

/* As memo_init(). */
int run_cache_init(struct memo *runs, size_t bytes, struct counters *counters);

/*
 * Remembers the run that the walk has made since `from`, as hit once, and so counts its tallies.
 * Returns its effect, which has room for so many spare words; or NULL, with the tallies uncounted,
 * if it cannot. It may empty the cache first.
 */
struct effect *run_cache_add(struct memo *runs, const struct run_key *key, const struct walk *walk,
			     struct walk_mark from, unsigned spares);

/* The cursor comes from the run before, so this does as little with it as it can. */
static inline uint32_t run_hash(const struct run_key *key)
{
	uint64_t spelling = key->address ^ (uint64_t)key->atoms << 25 ^ key->tag;

	return (uint32_t)(spelling * UINT64_C(0x9e3779b97f4a7c15) >> 44) + key->cursor;
}

/* Returns NULL if the run is not cached. */
static inline struct cached_run *run_cache_find(const struct memo *runs, const struct run_key *key)
{
	struct cached_run *run = memo_at(runs, memo_first(runs, run_hash(key)));

	while (UNLIKELY(run->cursor != key->cursor || run->address != key->address ||
			run->atoms != key->atoms || run->tag != key->tag)) {
		if (!run->chain)
			return NULL;
		run = memo_at(runs, run->chain);
	}
	return run;
}

static inline struct effect *run_effect(struct cached_run *run)
{
	return (void *)((char *)run + RUN_HEAD_SIZE);
}

/* Adds a hit's tallies to the log, which must be counted, and have room for them. */
static inline void run_cache_log_hit(struct tally_log *log, const struct effect *effect)
{
	for (unsigned i = 0; i < effect->tally_count; i++)
		log->tallies[log->count + i] = effect->words[effect->step_count + i];
	log->counted = log->count += effect->tally_count;
}

#endif
