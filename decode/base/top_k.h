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

struct top_k_row {
	uint64_t weight;
	uint16_t key_size, value_size;
	uint16_t protection; /* see top_k_protect() */
	uint64_t data[];     /* the key, then the value, each aligned to eight bytes */
};

struct top_k {
	char *arena;
	uint32_t *slots;
	size_t used, size;
	uint32_t count, max_count, slot_mask;
	uint64_t total; /* of all weights, folded or not */
	uint64_t folded_weight, folded_rows, error_bound;
	/* Optional. Called before rows are folded, to protect those that others refer to. */
	void (*before_fold)(struct top_k *top_k);
};

enum { TOP_K_MIN_BYTES = 16 << 10, TOP_K_MAX_ROW = 4 << 10 };

/* Reserves `bytes` in all, touched only as rows arrive. Returns -1 if memory is short. */
int top_k_init(struct top_k *top_k, size_t bytes);

/* Frees the rows. The struct may be all zero, or whose top_k_init() failed. */
void top_k_fini(struct top_k *top_k);

/* Forgets the rows and the remainder. */
void top_k_clear(struct top_k *top_k);

/* Makes `to` equal `from`. Both must have been made with the same size. */
void top_k_copy(struct top_k *to, const struct top_k *from);

/*
 * Adds `weight` to the row with this key. A new row gets `value_size` zero bytes; key and value
 * together are at most TOP_K_MAX_ROW. Any row may move, so earlier pointers into the table lapse.
 */
struct top_k_row *top_k_add(struct top_k *top_k, const void *key, size_t key_size,
			    size_t value_size, uint64_t weight);

/*
 * The same for a table that must stay exact, and so grows in place of folding. Returns the row's
 * value; or NULL, with every row kept, if memory is short.
 */
void *top_k_add_exactly(struct top_k *top_k, const void *key, size_t key_size, size_t value_size,
			uint64_t weight);

enum { TOP_K_SIEVE_BUCKETS = 4096 };

/* For top_k_skip(): what each bucket of a table's keys has lost, and the most that any has. */
struct top_k_sieve {
	uint32_t most, lost[TOP_K_SIEVE_BUCKETS];
};

/* Call it when the table is cleared. A sieve starts as all zero. */
void top_k_sieve_clear(struct top_k_sieve *sieve);

/*
 * Saves building a long key for a row that would soon be folded. Once the table has had to fold, a
 * weight goes straight to the remainder, and this returns true, if no key loses more than `limit`
 * that way. Otherwise add it as usual. `hash` is any that is the same for equal keys.
 */
static inline bool top_k_skip(struct top_k *top_k, struct top_k_sieve *sieve, uint32_t hash,
			      uint64_t weight, uint64_t limit)
{
	uint32_t *lost = &sieve->lost[hash % TOP_K_SIEVE_BUCKETS];

	if (!top_k->folded_rows || weight > limit || *lost + weight > limit ||
	    *lost + weight > UINT32_MAX)
		return false;
	*lost += (uint32_t)weight;
	if (*lost > sieve->most) {
		top_k->error_bound += *lost - sieve->most;
		sieve->most = *lost;
	}
	top_k->total += weight;
	top_k->folded_weight += weight;
	top_k->folded_rows++;
	return true;
}

/* Returns NULL if there is no such row. */
struct top_k_row *top_k_find(const struct top_k *top_k, const void *key, size_t key_size);

/* Lets a row survive the next fold as if it weighed `weight`. */
void top_k_protect(struct top_k_row *row, uint64_t weight);

/* In order of arrival: pass NULL for the first row; NULL follows the last. */
struct top_k_row *top_k_next(const struct top_k *top_k, const struct top_k_row *row);

#define top_k_for_each(row, top_k)                                    \
	for (struct top_k_row * (row) = top_k_next(top_k, NULL); row; \
	     (row) = top_k_next(top_k, row))

/* Fills `rows` with up to `limit` rows, heaviest first, ties in key order. Returns how many. */
size_t top_k_heaviest(const struct top_k *top_k, const struct top_k_row **rows, size_t limit);

/* The key, aligned to eight bytes. */
static inline const void *top_k_key(const struct top_k_row *row)
{
	return row->data;
}

/* The value, aligned likewise, which the table's owner may change. */
static inline void *top_k_value(const struct top_k_row *row)
{
	return (void *)(row->data + (row->key_size + 7) / 8);
}

#endif
