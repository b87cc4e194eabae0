/* A table of counts by key that grows without limit. All zero is an empty table. */
#ifndef TESTS_GENERATOR_COUNTS_H
#define TESTS_GENERATOR_COUNTS_H

#include "tests/generator/base.h"

struct gen_count {
	struct gen_count *next, *next_in_bucket;
	uint64_t value;
	size_t key_size;
	char key[]; /* followed by a zero byte */
};

struct gen_counts {
	struct gen_count *first; /* every entry, newest first */
	struct gen_count **buckets;
	size_t size, bucket_count;
};

/* Finds the entry, or adds it with the value zero. Entries never move. */
struct gen_count *gen_counts_entry(struct gen_counts *counts, const void *key, size_t key_size);

/* For keys that are text. A missing key is worth zero. */
void gen_counts_add(struct gen_counts *counts, const char *key, uint64_t value);
uint64_t gen_counts_get(const struct gen_counts *counts, const char *key);

/* The same as gen_counts_add(), for a key from gen_format(), which it frees. */
void gen_counts_add_new(struct gen_counts *counts, char *key, uint64_t value);

/* Frees every entry. */
void gen_counts_fini(struct gen_counts *counts);

#endif
