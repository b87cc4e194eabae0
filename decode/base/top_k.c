#include "decode/base/top_k.h"

#include <assert.h>
#include <stdlib.h>

#include "decode/base/bytes.h"

enum {
	FIRST_SLOTS = 64,
	ALIGNMENT = 8,
	ARENA_BYTES_PER_SLOT = 24,
	STEPS_PER_DOUBLING = 4,
	RANKS = 65 * STEPS_PER_DOUBLING,
};

static size_t aligned(size_t size)
{
	return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static size_t row_bytes(size_t key_size, size_t value_size)
{
	return sizeof(struct tally_row) + aligned(key_size) + aligned(value_size);
}

static struct tally_row *row_at(const struct tally *tally, size_t offset)
{
	return (struct tally_row *)(void *)(tally->arena + offset);
}

/* A slot holds a row's position in units of the alignment, plus one. */
static struct tally_row *row_in(const struct tally *tally, uint32_t slot)
{
	return slot ? row_at(tally, (size_t)(slot - 1) * ALIGNMENT) : NULL;
}

int tally_init(struct tally *tally, size_t bytes)
{
	size_t slots = FIRST_SLOTS;

	bytes = bytes < TALLY_MIN_BYTES ? TALLY_MIN_BYTES : bytes;
	while (slots * 2 * ARENA_BYTES_PER_SLOT <= bytes)
		slots *= 2;
	*tally = (struct tally){ .size = bytes - slots * sizeof(uint32_t),
				 .max_count = (uint32_t)(slots / 4 * 3),
				 .slot_mask = FIRST_SLOTS - 1 };
	tally->arena = malloc(tally->size);
	tally->slots = calloc(slots, sizeof(uint32_t));
	return tally->arena && tally->slots ? 0 : -1;
}

void tally_fini(struct tally *tally)
{
	free(tally->arena);
	free(tally->slots);
	*tally = (struct tally){ 0 };
}

struct tally_row *tally_next(const struct tally *tally, const struct tally_row *row)
{
	size_t offset = 0;

	if (row)
		offset = (size_t)((const char *)row - tally->arena) +
			 row_bytes(row->key_size, row->value_size);
	return offset < tally->used ? row_at(tally, offset) : NULL;
}

/* The slot that holds this key, or the empty one where it belongs. */
static uint32_t *slot_for(const struct tally *tally, const void *key, size_t key_size)
{
	for (uint32_t at = (uint32_t)hash_bytes(0, key, key_size);; at++) {
		uint32_t *slot = &tally->slots[at & tally->slot_mask];
		const struct tally_row *row = row_in(tally, *slot);

		if (!row || (row->key_size == key_size && !memcmp(row->data, key, key_size)))
			return slot;
	}
}

static uint32_t slot_value(const struct tally *tally, const struct tally_row *row)
{
	return (uint32_t)((size_t)((const char *)row - tally->arena) / ALIGNMENT + 1);
}

/* The key is known to be new, so no other row need be looked at. */
static void index_row(struct tally *tally, const struct tally_row *row)
{
	uint32_t at = (uint32_t)hash_bytes(0, row->data, row->key_size);

	while (tally->slots[at & tally->slot_mask])
		at++;
	tally->slots[at & tally->slot_mask] = slot_value(tally, row);
}

static void reindex(struct tally *tally)
{
	memset(tally->slots, 0, ((size_t)tally->slot_mask + 1) * sizeof(uint32_t));
	tally_for_each(row, tally)
		index_row(tally, row);
}

static void grow_index(struct tally *tally)
{
	tally->slot_mask = (uint32_t)min64((uint64_t)tally->slot_mask * 4 + 3,
					   (uint64_t)tally->max_count / 3 * 4 - 1);
	reindex(tally);
}

void tally_clear(struct tally *tally)
{
	tally->used = tally->count = 0;
	tally->total = tally->folded_weight = tally->folded_rows = tally->error_bound = 0;
	reindex(tally);
}

/* A weight on a logarithmic scale, which lets a histogram stand in for a sort. */
static unsigned rank_of(uint64_t weight)
{
	if (weight < STEPS_PER_DOUBLING)
		return (unsigned)weight;

	unsigned top = 63 - (unsigned)__builtin_clzll(weight);

	return top * STEPS_PER_DOUBLING + bits_of(weight, top - 1, top - 2);
}

static unsigned standing(const struct tally_row *row)
{
	return (unsigned)max64(rank_of(row->weight), row->protection);
}

void tally_protect(struct tally_row *row, uint64_t weight)
{
	row->protection = (uint16_t)max64(rank_of(weight), row->protection);
}

/* Folds the lightest rows that together take a third of the space in use. */
static void fold(struct tally *tally)
{
	size_t bytes_at[RANKS] = { 0 };
	size_t to_free = tally->used / 3 + 1;
	size_t kept = 0;
	uint64_t heaviest_folded = 0;
	unsigned cut = 0;

	if (tally->before_fold)
		tally->before_fold(tally);
	tally_for_each(row, tally)
		bytes_at[standing(row)] += row_bytes(row->key_size, row->value_size);
	for (; bytes_at[cut] < to_free; cut++)
		to_free -= bytes_at[cut];

	for (size_t offset = 0, bytes; offset < tally->used; offset += bytes) {
		struct tally_row *row = row_at(tally, offset);
		unsigned rank = standing(row);

		bytes = row_bytes(row->key_size, row->value_size);
		if (rank > cut || (rank == cut && !to_free)) {
			row->protection = 0;
			memmove(tally->arena + kept, row, bytes);
			kept += bytes;
			continue;
		}
		if (rank == cut)
			to_free -= min_size(to_free, bytes);
		heaviest_folded = max64(heaviest_folded, row->weight);
		tally->folded_weight += row->weight;
		tally->folded_rows++;
		tally->count--;
	}
	tally->used = kept;
	tally->error_bound += heaviest_folded;
	reindex(tally);
}

/* Returns whether it had to rebuild the index. */
static bool make_room(struct tally *tally, size_t bytes)
{
	bool has_changed = false;

	for (; tally->count == tally->max_count || tally->size - tally->used < bytes;
	     has_changed = true)
		fold(tally);
	/* Half full for as long as the index can grow, which keeps probes short. */
	if (tally->count < tally->slot_mask / 2 || tally->slot_mask >= tally->max_count)
		return has_changed;
	grow_index(tally);
	return true;
}

struct tally_row *tally_find(const struct tally *tally, const void *key, size_t key_size)
{
	return row_in(tally, *slot_for(tally, key, key_size));
}

struct tally_row *tally_add(struct tally *tally, const void *key, size_t key_size,
			    size_t value_size, uint64_t weight)
{
	uint32_t *slot = slot_for(tally, key, key_size);
	struct tally_row *row = row_in(tally, *slot);

	if (!row) {
		size_t bytes = row_bytes(key_size, value_size);

		assert(key_size + value_size <= TALLY_MAX_ROW);
		if (make_room(tally, bytes))
			slot = slot_for(tally, key, key_size);
		row = row_at(tally, tally->used);
		memset(row, 0, bytes);
		row->key_size = (uint16_t)key_size;
		row->value_size = (uint16_t)value_size;
		memcpy(row->data, key, key_size);
		tally->used += bytes;
		tally->count++;
		*slot = slot_value(tally, row);
	}
	row->weight += weight;
	tally->total += weight;
	return row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct tally_row *a = *(const struct tally_row *const *)left;
	const struct tally_row *b = *(const struct tally_row *const *)right;
	int order = compare64(b->weight, a->weight);

	for (size_t i = 0; !order && i * ALIGNMENT < min64(a->key_size, b->key_size); i++)
		order = compare64(a->data[i], b->data[i]);
	return order ? order : compare64(a->key_size, b->key_size);
}

/* Restores a heap that has the lightest row on top. */
static void sift_down(const struct tally_row **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		const struct tally_row *row = heap[at];

		if (child + 1 < count && compare_rows(&heap[child + 1], &heap[child]) > 0)
			child++;
		if (compare_rows(&heap[child], &row) <= 0)
			break;
		heap[at] = heap[child];
		heap[child] = row;
	}
}

size_t tally_heaviest(const struct tally *tally, const struct tally_row **rows, size_t limit)
{
	const struct tally_row *row = tally_next(tally, NULL);
	size_t count = 0;

	for (; row && count < limit; row = tally_next(tally, row))
		rows[count++] = row;
	if (!count)
		return 0;
	for (size_t at = count / 2; row && at--;)
		sift_down(rows, count, at);
	for (; row; row = tally_next(tally, row)) {
		if (compare_rows(&row, &rows[0]) < 0) {
			rows[0] = row;
			sift_down(rows, count, 0);
		}
	}
	qsort(rows, count, sizeof(const struct tally_row *), compare_rows);
	return count;
}
