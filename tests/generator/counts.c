#include "tests/generator/counts.h"

#include <stdlib.h>
#include <string.h>

static struct gen_count **bucket_of(const struct gen_counts *counts, const void *key, size_t size)
{
	return &counts->buckets[gen_hash(key, size) & (counts->bucket_count - 1)];
}

static struct gen_count *find(const struct gen_counts *counts, const void *key, size_t size)
{
	struct gen_count *entry = counts->size ? *bucket_of(counts, key, size) : NULL;

	while (entry && (entry->key_size != size || memcmp(entry->key, key, size) != 0))
		entry = entry->next_in_bucket;
	return entry;
}

static void link_to_bucket(struct gen_counts *counts, struct gen_count *entry)
{
	struct gen_count **bucket = bucket_of(counts, entry->key, entry->key_size);

	entry->next_in_bucket = *bucket;
	*bucket = entry;
}

static void add_buckets(struct gen_counts *counts)
{
	free(counts->buckets);
	counts->bucket_count = counts->bucket_count ? 4 * counts->bucket_count : 64;
	counts->buckets = gen_alloc(counts->bucket_count * sizeof(struct gen_count *));
	for (struct gen_count *entry = counts->first; entry; entry = entry->next)
		link_to_bucket(counts, entry);
}

struct gen_count *gen_counts_entry(struct gen_counts *counts, const void *key, size_t key_size)
{
	struct gen_count *entry = find(counts, key, key_size);

	if (entry)
		return entry;
	if (counts->size++ == counts->bucket_count)
		add_buckets(counts);
	entry = gen_alloc(sizeof(*entry) + key_size + 1);
	memcpy(entry->key, key, key_size);
	entry->key_size = key_size;
	entry->next = counts->first;
	counts->first = entry;
	link_to_bucket(counts, entry);
	return entry;
}

void gen_counts_add(struct gen_counts *counts, const char *key, uint64_t value)
{
	gen_counts_entry(counts, key, strlen(key))->value += value;
}

void gen_counts_add_new(struct gen_counts *counts, char *key, uint64_t value)
{
	gen_counts_add(counts, key, value);
	free(key);
}

uint64_t gen_counts_get(const struct gen_counts *counts, const char *key)
{
	const struct gen_count *entry = find(counts, key, strlen(key));

	return entry ? entry->value : 0;
}

void gen_counts_fini(struct gen_counts *counts)
{
	while (counts->first) {
		struct gen_count *entry = counts->first;

		counts->first = entry->next;
		free(entry);
	}
	free(counts->buckets);
	*counts = (struct gen_counts){ 0 };
}
