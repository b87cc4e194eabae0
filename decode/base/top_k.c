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
	return sizeof(struct top_k_row) + aligned(key_size) + aligned(value_size);
}

static struct top_k_row *row_at(const struct top_k *top_k, size_t offset)
{
	return (struct top_k_row *)(void *)(top_k->arena + offset);
}

/* A slot holds a row's position in units of the alignment, plus one. */
static struct top_k_row *row_in(const struct top_k *top_k, uint32_t slot)
{
	return slot ? row_at(top_k, (size_t)(slot - 1) * ALIGNMENT) : NULL;
}

int top_k_init(struct top_k *top_k, size_t bytes)
{
	size_t slots = FIRST_SLOTS;

	bytes = bytes < TOP_K_MIN_BYTES ? TOP_K_MIN_BYTES : bytes;
	while (slots * 2 * ARENA_BYTES_PER_SLOT <= bytes)
		slots *= 2;
	*top_k = (struct top_k){ .size = bytes - slots * sizeof(uint32_t),
				 .max_count = (uint32_t)(slots / 4 * 3),
				 .slot_mask = FIRST_SLOTS - 1 };
	top_k->arena = malloc(top_k->size);
	top_k->slots = calloc(slots, sizeof(uint32_t));
	return top_k->arena && top_k->slots ? 0 : -1;
}

void top_k_fini(struct top_k *top_k)
{
	free(top_k->arena);
	free(top_k->slots);
	*top_k = (struct top_k){ 0 };
}

struct top_k_row *top_k_next(const struct top_k *top_k, const struct top_k_row *row)
{
	size_t offset = 0;

	if (row)
		offset = (size_t)((const char *)row - top_k->arena) +
			 row_bytes(row->key_size, row->value_size);
	return offset < top_k->used ? row_at(top_k, offset) : NULL;
}

/* The slot that holds this key, or the empty one where it belongs. */
static inline uint32_t *probe(const struct top_k *top_k, const void *key, size_t key_size)
{
	for (uint32_t at = (uint32_t)hash_bytes(0, key, key_size);; at++) {
		uint32_t *slot = &top_k->slots[at & top_k->slot_mask];
		const struct top_k_row *row = row_in(top_k, *slot);

		if (!row || (row->key_size == key_size && !memcmp(row->data, key, key_size)))
			return slot;
	}
}

/* Most keys are ids, and the compiler makes much shorter work of a size that it knows. */
static uint32_t *slot_for(const struct top_k *top_k, const void *key, size_t key_size)
{
	return key_size == sizeof(uint64_t) ? probe(top_k, key, sizeof(uint64_t))
					    : probe(top_k, key, key_size);
}

static uint32_t slot_value(const struct top_k *top_k, const struct top_k_row *row)
{
	return (uint32_t)((size_t)((const char *)row - top_k->arena) / ALIGNMENT + 1);
}

/* The key is known to be new, so no other row need be looked at. */
static void index_row(struct top_k *top_k, const struct top_k_row *row)
{
	uint32_t at = (uint32_t)hash_bytes(0, row->data, row->key_size);

	while (top_k->slots[at & top_k->slot_mask])
		at++;
	top_k->slots[at & top_k->slot_mask] = slot_value(top_k, row);
}

static void reindex(struct top_k *top_k)
{
	memset(top_k->slots, 0, ((size_t)top_k->slot_mask + 1) * sizeof(uint32_t));
	top_k_for_each(row, top_k)
		index_row(top_k, row);
}

static void grow_index(struct top_k *top_k)
{
	top_k->slot_mask = (uint32_t)min64((uint64_t)top_k->slot_mask * 4 + 3,
					   (uint64_t)top_k->max_count / 3 * 4 - 1);
	reindex(top_k);
}

void top_k_clear(struct top_k *top_k)
{
	top_k->used = top_k->count = 0;
	top_k->total = top_k->folded_weight = top_k->folded_rows = top_k->error_bound = 0;
	reindex(top_k);
}

void top_k_copy(struct top_k *to, const struct top_k *from)
{
	struct top_k own = *to;

	*to = *from;
	to->arena = memcpy(own.arena, from->arena, from->used);
	to->slots =
		memcpy(own.slots, from->slots, ((size_t)from->slot_mask + 1) * sizeof(uint32_t));
}

/* A weight on a logarithmic scale, which lets a histogram stand in for a sort. */
static unsigned rank_of(uint64_t weight)
{
	if (weight < STEPS_PER_DOUBLING)
		return (unsigned)weight;

	unsigned top = 63 - (unsigned)__builtin_clzll(weight);

	return top * STEPS_PER_DOUBLING + bits_of(weight, top - 1, top - 2);
}

static unsigned standing(const struct top_k_row *row)
{
	return (unsigned)max64(rank_of(row->weight), row->protection);
}

void top_k_protect(struct top_k_row *row, uint64_t weight)
{
	row->protection = (uint16_t)max64(rank_of(weight), row->protection);
}

/* Folds the lightest rows that together take a third of the space in use. */
static void fold(struct top_k *top_k)
{
	size_t bytes_at[RANKS] = { 0 };
	size_t to_free = top_k->used / 3 + 1;
	size_t kept = 0;
	uint64_t heaviest_folded = 0;
	unsigned cut = 0;

	if (top_k->before_fold)
		top_k->before_fold(top_k);
	top_k_for_each(row, top_k)
		bytes_at[standing(row)] += row_bytes(row->key_size, row->value_size);
	for (; bytes_at[cut] < to_free; cut++)
		to_free -= bytes_at[cut];

	for (size_t offset = 0, bytes; offset < top_k->used; offset += bytes) {
		struct top_k_row *row = row_at(top_k, offset);
		unsigned rank = standing(row);

		bytes = row_bytes(row->key_size, row->value_size);
		if (rank > cut || (rank == cut && !to_free)) {
			row->protection = 0;
			memmove(top_k->arena + kept, row, bytes);
			kept += bytes;
			continue;
		}
		if (rank == cut)
			to_free -= min_size(to_free, bytes);
		heaviest_folded = max64(heaviest_folded, row->weight);
		top_k->folded_weight += row->weight;
		top_k->folded_rows++;
		top_k->count--;
	}
	top_k->used = kept;
	top_k->error_bound += heaviest_folded;
	reindex(top_k);
}

/* Returns whether it had to rebuild the index. */
static bool make_room(struct top_k *top_k, size_t bytes)
{
	bool has_changed = false;

	for (; top_k->count == top_k->max_count || top_k->size - top_k->used < bytes;
	     has_changed = true)
		fold(top_k);
	/* Half full for as long as the index can grow, which keeps probes short. */
	if (top_k->count < top_k->slot_mask / 2 || top_k->slot_mask >= top_k->max_count)
		return has_changed;
	grow_index(top_k);
	return true;
}

static int double_arena(struct top_k *top_k)
{
	/* A slot must be able to hold the position of every row. */
	bool can_double = top_k->size <= min64(SIZE_MAX, (uint64_t)UINT32_MAX * ALIGNMENT) / 2;
	char *arena = can_double ? realloc(top_k->arena, 2 * top_k->size) : NULL;

	if (!arena)
		return -1;
	top_k->arena = arena;
	top_k->size *= 2;
	return 0;
}

static int double_slots(struct top_k *top_k)
{
	uint32_t *slots =
		reallocarray(top_k->slots, (size_t)top_k->max_count / 3 * 4, 2 * sizeof(*slots));

	if (!slots)
		return -1;
	top_k->slots = slots;
	top_k->max_count *= 2;
	return 0;
}

void *top_k_add_exactly(struct top_k *top_k, const void *key, size_t key_size, size_t value_size,
			uint64_t weight)
{
	if (top_k->size - top_k->used < row_bytes(key_size, value_size) && double_arena(top_k))
		return NULL;
	if (top_k->count >= top_k->max_count / 3 * 2 && double_slots(top_k))
		return NULL;
	return top_k_value(top_k_add(top_k, key, key_size, value_size, weight));
}

void top_k_sieve_clear(struct top_k_sieve *sieve)
{
	if (sieve->most)
		memset(sieve, 0, sizeof(*sieve));
}

struct top_k_row *top_k_find(const struct top_k *top_k, const void *key, size_t key_size)
{
	return row_in(top_k, *slot_for(top_k, key, key_size));
}

struct top_k_row *top_k_add(struct top_k *top_k, const void *key, size_t key_size,
			    size_t value_size, uint64_t weight)
{
	uint32_t *slot = slot_for(top_k, key, key_size);
	struct top_k_row *row = row_in(top_k, *slot);

	if (!row) {
		size_t bytes = row_bytes(key_size, value_size);

		assert(key_size + value_size <= TOP_K_MAX_ROW);
		if (make_room(top_k, bytes))
			slot = slot_for(top_k, key, key_size);
		row = row_at(top_k, top_k->used);
		memset(row, 0, bytes);
		row->key_size = (uint16_t)key_size;
		row->value_size = (uint16_t)value_size;
		memcpy(row->data, key, key_size);
		top_k->used += bytes;
		top_k->count++;
		*slot = slot_value(top_k, row);
	}
	row->weight += weight;
	top_k->total += weight;
	return row;
}

static int compare_rows(const void *left, const void *right)
{
	const struct top_k_row *a = *(const struct top_k_row *const *)left;
	const struct top_k_row *b = *(const struct top_k_row *const *)right;
	int order = compare64(b->weight, a->weight);

	for (size_t i = 0; !order && i * ALIGNMENT < min64(a->key_size, b->key_size); i++)
		order = compare64(a->data[i], b->data[i]);
	return order ? order : compare64(a->key_size, b->key_size);
}

/* Restores a heap that has the lightest row on top. */
static void sift_down(const struct top_k_row **heap, size_t count, size_t at)
{
	for (size_t child; (child = 2 * at + 1) < count; at = child) {
		const struct top_k_row *row = heap[at];

		if (child + 1 < count && compare_rows(&heap[child + 1], &heap[child]) > 0)
			child++;
		if (compare_rows(&heap[child], &row) <= 0)
			break;
		heap[at] = heap[child];
		heap[child] = row;
	}
}

size_t top_k_heaviest(const struct top_k *top_k, const struct top_k_row **rows, size_t limit)
{
	const struct top_k_row *row = top_k_next(top_k, NULL);
	size_t count = 0;

	for (; row && count < limit; row = top_k_next(top_k, row))
		rows[count++] = row;
	if (!count)
		return 0;
	for (size_t at = count / 2; row && at--;)
		sift_down(rows, count, at);
	for (; row; row = top_k_next(top_k, row)) {
		if (compare_rows(&row, &rows[0]) < 0) {
			rows[0] = row;
			sift_down(rows, count, 0);
		}
	}
	qsort(rows, count, sizeof(const struct top_k_row *), compare_rows);
	return count;
}
