#include "decode/fast/run_cache.h"

COLD int run_cache_init(struct memo *runs, size_t bytes, struct counters *counters)
{
	enum { USUAL_SIZE = 64 };

	return memo_init(runs, bytes, RUN_HEAD_SIZE, USUAL_SIZE, counters);
}

struct effect *run_cache_add(struct memo *runs, const struct run_key *key, const struct walk *walk,
			     struct walk_mark from, unsigned spares)
{
	if (walk->queue->count - from.steps > STEP_GROUP || spares > EFFECT_MAX_SPARES)
		return NULL;
	if (!memo_has_room(runs, 0)) {
		memo_flush(runs);
		memo_clear(runs);
	}

	struct cached_run *run = memo_add(runs, run_hash(key), walk, from, walk_mark(walk), spares);

	if (!run)
		return NULL;
	run_effect(run)->hits = 1;
	runs->counters->log.counted = runs->counters->log.count;
	run->cursor = key->cursor;
	run->address = key->address;
	run->atoms = key->atoms;
	run->tag = key->tag;
	run->next_cursor = walk_pack(walk);
	return run_effect(run);
}
