#include "decode/fast/memo.h"

#include <stdlib.h>

enum {
	ALIGNMENT = 8,
	MAX_STEPS = 2 * STEP_GROUP,
	MAX_EFFECT = sizeof(struct effect) +
		     (MAX_STEPS + EFFECT_MAX_TALLIES + 1 + STEP_GROUP) * sizeof(uint32_t),
};

/* More would not stay in a core's caches, however much memory there is. */
#define MAX_BYTES (4 * MIB)

static struct effect *effect_at(const struct memo *memo, uint32_t offset)
{
	return memo_at(memo, offset + memo->head_size);
}

static uint32_t record_size(const struct memo *memo, const struct effect *effect)
{
	size_t size = memo->head_size + sizeof(*effect) +
		      (effect->step_count + (size_t)effect->tally_count) * sizeof(uint32_t);

	return (uint32_t)((size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
}

static uint32_t first_record(const struct memo *memo)
{
	return record_size(memo, effect_at(memo, 0));
}

int memo_init(struct memo *memo, size_t bytes, size_t head_size, size_t usual_size,
	      struct counters *counters)
{
	size_t buckets = 1;

	bytes = min_size(MAX_BYTES, max64(bytes, 4 * (head_size + MAX_EFFECT)));
	while (buckets < 3 * bytes / usual_size / 2)
		buckets *= 2;
	*memo = (struct memo){ .bytes = calloc(1, bytes - buckets * sizeof(uint32_t)),
			       .buckets = calloc(buckets, sizeof(uint32_t)),
			       .size = (uint32_t)(bytes - buckets * sizeof(uint32_t)),
			       .bucket_mask = (uint32_t)buckets - 1,
			       .head_size = (uint32_t)head_size,
			       .counters = counters };
	if (!memo->bytes || !memo->buckets)
		return -1;
	memo->used = first_record(memo);
	return 0;
}

void memo_fini(struct memo *memo)
{
	free(memo->bytes);
	free(memo->buckets);
}

void memo_flush(struct memo *memo)
{
	for (uint32_t offset = first_record(memo); offset < memo->used;) {
		struct effect *effect = effect_at(memo, offset);

		if (effect->hits)
			count_tallies(memo->counters, effect->words + effect->step_count,
				      effect->tally_count, effect->hits);
		effect->hits = 0;
		offset += record_size(memo, effect);
	}
}

void memo_clear(struct memo *memo)
{
	if (memo->used > first_record(memo))
		memset(memo->buckets, 0, ((size_t)memo->bucket_mask + 1) * sizeof(uint32_t));
	memo->used = first_record(memo);
}

bool memo_has_room(const struct memo *memo)
{
	return memo->size - memo->used >= memo->head_size + MAX_EFFECT;
}

/* Copies tallies, with the laps of a loop as one. Returns how many words that took, or too many. */
static uint32_t copy_tallies(uint32_t *to, const uint32_t *from, uint32_t size)
{
	enum { MAX_TIMES = 1 << (32 - TALLY_REPEAT_SHIFT), KEY = (1 << TALLY_REPEAT_SHIFT) - 1 };
	uint32_t count = 0;

	for (const uint32_t *end = from + size; from < end && count <= EFFECT_MAX_TALLIES; from++) {
		if (count && !((to[count - 1] ^ *from) & KEY) &&
		    tally_kind_of(*from) != TALLY_EDGE &&
		    tally_times(to[count - 1]) + tally_times(*from) <= MAX_TIMES)
			to[count - 1] += tally_times(*from) << TALLY_REPEAT_SHIFT;
		else
			to[count++] = *from;
	}
	return count;
}

void *memo_add(struct memo *memo, uint32_t hash, const struct walk *walk, struct walk_mark from,
	       struct walk_mark to)
{
	struct effect *effect = effect_at(memo, memo->used);
	uint32_t instructions = to.instructions - from.instructions, steps = to.steps - from.steps;

	if (steps > MAX_STEPS || instructions > (steps ? CALL_STEP_MAX_OFFSET : UINT16_MAX))
		return NULL;

	uint32_t tallies =
		copy_tallies(effect->words + steps, memo->counters->log.tallies + from.tallies,
			     to.tallies - from.tallies);

	if (tallies > EFFECT_MAX_TALLIES)
		return NULL;
	for (uint32_t i = 0; i < steps; i++) {
		struct call_step step = walk->queue->steps[from.steps + i];

		step.offset =
			(walk->queue->starts[from.steps + i] + step.offset - from.instructions) &
			CALL_STEP_MAX_OFFSET;
		memcpy(&effect->words[i], &step, sizeof(step));
	}
	*effect = (struct effect){ 0, (uint16_t)instructions, (uint8_t)steps, (uint8_t)tallies };

	memo_chain *head = memo_at(memo, memo->used);

	*head = memo_first(memo, hash);
	memo->buckets[hash & memo->bucket_mask] = memo->used;
	memo->used += record_size(memo, effect);
	return head;
}
