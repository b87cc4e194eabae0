/*
 * Weighted rows with keys of any length, in a fixed number of bytes.
 *
 * When it is full, the lightest rows are folded into a remainder. The total stays exact, no row is
 * ever overstated, and no row, shown or not, is understated by more than `error_bound`.
 */
#ifndef DECODE_BASE_TOP_K_H
#define DECODE_BASE_TOP_K_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct tally_row {
	uint64_t weight;
	uint16_t key_size, value_size;
	uint16_t protection; /* see tally_protect() */
	uint64_t data[];     /* the key, then the value, each aligned to eight bytes */
};

struct tally {
	char *arena;
	uint32_t *slots;
	size_t used, size;
	uint32_t count, max_count, slot_mask;
	uint64_t total; /* of all weights, folded or not */
	uint64_t folded_weight, folded_rows, error_bound;
	/* Optional. Called before rows are folded, to protect those that others refer to. */
	void (*before_fold)(struct tally *tally);
};

enum { TALLY_MIN_BYTES = 16 << 10, TALLY_MAX_ROW = 4 << 10 };

/* Reserves `bytes` in all, touched only as rows arrive. Returns -1 if memory is short. */
int tally_init(struct tally *tally, size_t bytes);
void tally_fini(struct tally *tally);
void tally_clear(struct tally *tally);

/*
 * Adds `weight` to the row with this key. A new row gets `value_size` zero bytes; key and value
 * together are at most TALLY_MAX_ROW. Any row may move, so earlier pointers into the tally lapse.
 */
struct tally_row *tally_add(struct tally *tally, const void *key, size_t key_size,
			    size_t value_size, uint64_t weight);

/* Returns NULL if there is no such row. */
struct tally_row *tally_find(const struct tally *tally, const void *key, size_t key_size);

/* Lets a row survive the next fold as if it weighed `weight`. */
void tally_protect(struct tally_row *row, uint64_t weight);

/* In order of arrival: pass NULL for the first row; NULL follows the last. */
struct tally_row *tally_next(const struct tally *tally, const struct tally_row *row);

#define tally_for_each(row, tally)                                    \
	for (struct tally_row * (row) = tally_next(tally, NULL); row; \
	     (row) = tally_next(tally, row))

/* Fills `rows` with up to `limit` rows, heaviest first, ties in key order. Returns how many. */
size_t tally_heaviest(const struct tally *tally, const struct tally_row **rows, size_t limit);

static inline const void *tally_key(const struct tally_row *row)
{
	return row->data;
}

static inline void *tally_value(const struct tally_row *row)
{
	return (void *)(row->data + (row->key_size + 7) / 8);
}

#endif
