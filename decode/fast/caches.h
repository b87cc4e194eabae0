/* The fast engine's caches, which all CPUs of a decoder share, as the decoder sees them. */
#ifndef DECODE_FAST_CACHES_H
#define DECODE_FAST_CACHES_H

#include "decode/fast/run_cache.h"
#include "decode/fast/sequence_cache.h"
#include "decode/flow/state.h"

/* Bytes for each cache. */
struct cache_budget {
	size_t runs, sequences;
};

struct fast_caches {
	struct count_cache interface; /* for the flow set */
	struct memo runs;
	struct sequence_cache sequences;
	struct step_queue *queue; /* for whichever walk is ahead */
};

/*
 * Reserves the caches, and makes them the cache of `set`, so they must not move.
 * Returns -1 if memory is short. They need fast_caches_fini() either way.
 */
int fast_caches_init(struct fast_caches *caches, const struct cache_budget *budget,
		     struct flow_set *set);

/* Also takes caches that are all zero. */
void fast_caches_fini(struct fast_caches *caches);

/* Empties a cache whose room the paths have taken. Call it now and then, outside any walk. */
void fast_caches_give_way(struct fast_caches *caches);

/* The caches that fast_caches_init() gave to a set. */
static inline struct fast_caches *fast_caches_of(const struct flow_set *set)
{
	return CONTAINER_OF(set->cache, struct fast_caches, interface);
}

#endif
