#include "decode/fast/memo.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	ALIGNMENT = 8,
	MAX_STEPS = 2 * STEP_GROUP,
	MAX_EFFECT = sizeof(struct effect) +
		     (MAX_STEPS + EFFECT_MAX_TALLIES + EFFECT_MAX_SPARES + STEP_GROUP) *
			     sizeof(uint32_t),
};

/* More would not stay in a core's caches, however much memory there is. */
#define MAX_BYTES (1536 * KIB)

static struct effect *effect_at(const struct memo *memo, uint32_t offset)
{
	return memo_at(memo, offset + memo->head_size);
}

static uint32_t record_size(const struct memo *memo, const struct effect *effect)
{
	size_t size = memo->head_size + sizeof(*effect) +
		      (effect->step_count + (size_t)effect->tally_count + effect->spare_count) *
			      sizeof(uint32_t);

	return (uint32_t)((size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
}

static uint32_t first_record(const struct memo *memo)
{
	return record_size(memo, effect_at(memo, 0));
}

/* Each of the two caches may have half. */
static size_t borrowed_bytes(const struct memo *memo)
{
	const struct path_graph *graph = &memo->counters->graph;

	return (size_t)(graph->capacity - graph->count) * sizeof(struct path_node) / 2;
}

static uint32_t present_size(const struct memo *memo)
{
	return (uint32_t)min64(memo->size, memo->own_size + borrowed_bytes(memo));
}

COLD int memo_init(struct memo *memo, size_t bytes, size_t head_size, size_t usual_size,
		   struct counters *counters)
{
	size_t least = 4 * (head_size + MAX_EFFECT), buckets = 1;

	*memo = (struct memo){ .head_size = (uint32_t)head_size, .counters = counters };
	memo->size = (uint32_t)min64(MAX_BYTES, least + bytes + borrowed_bytes(memo));
	while (buckets < memo->size / usual_size)
		buckets *= 2;
	memo->own_size = (uint32_t)min64(memo->size,
					 least + bytes - min64(bytes, buckets * sizeof(uint32_t)));
	memo->bucket_mask = (uint32_t)buckets - 1;
	memo->bytes = calloc(1, memo->size);
	memo->buckets = calloc(buckets, sizeof(uint32_t));
	if (!memo->bytes || !memo->buckets)
		return -1;
	memo->used = first_record(memo);
	return 0;
}

COLD void memo_fini(struct memo *memo)
{
	free(memo->bytes);
	free(memo->buckets);
}

COLD void memo_flush(struct memo *memo)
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

/* Lets the kernel have the whole pages beyond the present size. */
static void give_back(struct memo *memo)
{
	size_t page = (size_t)sysconf(_SC_PAGESIZE), kept = present_size(memo);
	size_t first = kept + -(uintptr_t)(memo->bytes + kept) % page;

	if (memo->touched > first + page)
		madvise(memo->bytes + first, (memo->touched - first) / page * page, MADV_DONTNEED);
	memo->touched = (uint32_t)min64(memo->touched, first + page);
}

COLD void memo_clear(struct memo *memo)
{
	if (memo->used > first_record(memo))
		memset(memo->buckets, 0, ((size_t)memo->bucket_mask + 1) * sizeof(uint32_t));
	memo->touched = (uint32_t)max64(memo->touched, memo->used);
	memo->used = first_record(memo);
	give_back(memo);
}

bool memo_has_room(const struct memo *memo, size_t beside)
{
	return beside + memo->used + memo->head_size + MAX_EFFECT <= present_size(memo);
}

bool memo_owes_room(const struct memo *memo)
{
	return max64(memo->used, memo->touched) >
	       present_size(memo) + present_size(memo) / 4 + 64 * KIB;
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
	       struct walk_mark to, unsigned spares)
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
	*effect = (struct effect){ 0, (uint16_t)instructions, steps & 31, spares & 7,
				   (uint8_t)tallies };

	memo_chain *head = memo_at(memo, memo->used);

	*head = memo_first(memo, hash);
	memo->buckets[hash & memo->bucket_mask] = memo->used;
	memo->used += record_size(memo, effect);
	return head;
}
