#include "decode/fast/caches.h"

#include <stdlib.h>

static void flush(struct count_cache *cache)
{
	struct fast_caches *caches = CONTAINER_OF(cache, struct fast_caches, interface);

	memo_flush(&caches->sequences.memo);
	memo_flush(&caches->runs);
}

static void clear(struct count_cache *cache)
{
	struct fast_caches *caches = CONTAINER_OF(cache, struct fast_caches, interface);

	sequence_cache_clear(&caches->sequences);
	memo_clear(&caches->runs);
}

void fast_caches_give_way(struct fast_caches *caches)
{
	if (memo_owes_room(&caches->sequences.memo)) {
		memo_flush(&caches->sequences.memo);
		sequence_cache_clear(&caches->sequences);
	}
	if (memo_owes_room(&caches->runs)) {
		memo_flush(&caches->runs);
		memo_clear(&caches->runs);
	}
}

int fast_caches_init(struct fast_caches *caches, const struct cache_budget *budget,
		     struct flow_set *set)
{
	*caches = (struct fast_caches){ .interface = { flush, clear },
					.queue = calloc(1, sizeof(struct step_queue)) };
	if (!caches->queue || run_cache_init(&caches->runs, budget->runs, set->counters) ||
	    sequence_cache_init(&caches->sequences, budget->sequences, set->counters,
				&set->stacks->sequences))
		return -1;
	set->cache = &caches->interface;
	return 0;
}

void fast_caches_fini(struct fast_caches *caches)
{
	sequence_cache_fini(&caches->sequences);
	memo_fini(&caches->runs);
	free(caches->queue);
}
