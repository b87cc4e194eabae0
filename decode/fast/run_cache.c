#include "decode/fast/run_cache.h"

int run_cache_init(struct memo *runs, size_t bytes, struct counters *counters)
{
	enum { USUAL_SIZE = 64 };

	return memo_init(runs, bytes, RUN_HEAD_SIZE, USUAL_SIZE, counters);
}

void run_cache_add(struct memo *runs, const struct run_key *key, const struct walk *walk,
		   struct walk_mark from)
{
	if (walk->queue->count - from.steps > STEP_GROUP)
		return;
	if (!memo_has_room(runs)) {
		memo_flush(runs);
		memo_clear(runs);
	}

	struct cached_run *run = memo_add(runs, run_hash(key), walk, from, walk_mark(walk));

	if (!run)
		return;
	run->cursor = key->cursor;
	run->address = key->address;
	run->atoms = key->atoms;
	run->tag = key->tag;
	run->next_cursor = cursor_pack(&walk->flow->at);
}

/*
 * Hits are counted apart from the lookups, because many cores hold each load back until the
 * addresses of all earlier stores are known, and a record's is known last.
 */
void run_cache_take_hits(struct walk *walk, struct effect *const *hits, size_t count)
{
	struct step_queue *queue = walk->queue;
	uint32_t instructions = walk->instructions;
	size_t queued = queue->count;

	if (walk->flow->counters->wants_paths) {
		for (size_t i = 0; i < count; i++) {
			struct effect *effect = hits[i];

			step_queue_put(queue, queued, effect->words, instructions);
			queued += effect->step_count;
			instructions += effect->instructions;
			effect->hits++;
		}
	} else {
		for (size_t i = 0; i < count; i++) {
			instructions += hits[i]->instructions;
			hits[i]->hits++;
		}
	}
	queue->count = (uint32_t)queued;
	walk->instructions = instructions;
}
