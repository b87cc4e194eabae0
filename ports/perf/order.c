#include "ports/perf/order.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

struct order_entry {
	struct record record;
	bool is_released;
	uint64_t body[];
};

#define ARENA_BYTES (256 * KIB)

static size_t entry_size(const struct record *record)
{
	return sizeof(struct order_entry) + (record->size + 7) / 8 * 8;
}

static struct order_entry *entry_at(const struct order *order, size_t offset)
{
	return (struct order_entry *)(void *)(order->arena + offset);
}

int order_init(struct order *order, void (*release)(struct order *, const struct record *))
{
	*order = (struct order){ .arena = malloc(ARENA_BYTES),
				 .sorted = calloc(ARENA_BYTES / sizeof(struct order_entry),
						  sizeof(struct order_entry *)),
				 .release = release };
	return order->arena && order->sorted ? 0 : -1;
}

void order_fini(struct order *order)
{
	free(order->arena);
	free(order->sorted);
}

static int compare_entries(const void *left, const void *right)
{
	const struct order_entry *a = *(struct order_entry *const *)left;
	const struct order_entry *b = *(struct order_entry *const *)right;
	int by_time = compare64(a->record.time, b->record.time);

	return by_time ? by_time : compare64((uintptr_t)a, (uintptr_t)b);
}

static void release_oldest(struct order *order, uint64_t time, size_t most)
{
	size_t count = 0, kept = 0;

	for (size_t at = 0; at < order->used; at += entry_size(&entry_at(order, at)->record))
		if (entry_at(order, at)->record.time <= time)
			order->sorted[count++] = entry_at(order, at);
	qsort(order->sorted, count, sizeof(struct order_entry *), compare_entries);
	for (size_t i = 0; i < count && i < most; i++) {
		struct order_entry *entry = order->sorted[i];

		entry->record.body = (const uint8_t *)entry->body;
		entry->is_released = true;
		order->count--;
		order->release(order, &entry->record);
	}
	for (size_t at = 0, size; at < order->used; at += size) {
		size = entry_size(&entry_at(order, at)->record);
		if (!entry_at(order, at)->is_released) {
			memmove(order->arena + kept, order->arena + at, size);
			kept += size;
		}
	}
	order->used = kept;
}

void order_release(struct order *order, uint64_t time)
{
	release_oldest(order, time, SIZE_MAX);
}

void order_add(struct order *order, const struct record *record)
{
	while (ARENA_BYTES - order->used < entry_size(record))
		release_oldest(order, UINT64_MAX, order->count / 2 + 1);

	struct order_entry *entry = entry_at(order, order->used);

	entry->record = *record;
	entry->is_released = false;
	memcpy(entry->body, record->body, record->size);
	order->used += entry_size(record);
	order->count++;
	order->newest = max64(order->newest, record->time);
}
