#include "decode/base/table.h"

#include <assert.h>
#include <stdlib.h>

enum { FIRST_SLOTS = 256 };

/* The index stays under two thirds full, so it needs at most three slots a row. */
static size_t slots_for(size_t rows)
{
	size_t slots = FIRST_SLOTS;

	while (slots * 2 < rows * 3)
		slots *= 2;
	return slots;
}

COLD int table_init(struct table *table, size_t capacity, size_t row_size, size_t key_size)
{
	*table = (struct table){ .rows = calloc(capacity, row_size),
				 .slots = calloc(slots_for(capacity), sizeof(uint32_t)),
				 .count = 1,
				 .capacity = (uint32_t)capacity,
				 .slot_mask = FIRST_SLOTS - 1,
				 .row_size = (uint32_t)row_size,
				 .key_size = (uint32_t)key_size };
	return table->rows && table->slots ? 0 : -1;
}

COLD void table_fini(struct table *table)
{
	free(table->rows);
	free(table->slots);
	*table = (struct table){ 0 };
}

COLD int table_make_room(struct table *table, size_t rows, size_t limit)
{
	if (rows <= table_room(table))
		return 0;
	if (rows > limit - table->count)
		return -1;

	size_t capacity = min_size(limit, 2 * ((uint64_t)table->count + rows));
	void *grown = reallocarray(table->rows, capacity, table->row_size);

	if (!grown)
		return -1;
	table->rows = grown;
	grown = reallocarray(table->slots, slots_for(capacity), sizeof(uint32_t));
	if (!grown)
		return -1;
	table->slots = grown;
	table->capacity = (uint32_t)capacity;
	return 0;
}

static void index_row(struct table *table, uint32_t number)
{
	uint32_t slot = table_first_slot(table, table_row(table, number), table->key_size);

	while (table->slots[slot])
		slot = (slot + 1) & table->slot_mask;
	table->slots[slot] = number;
}

void table_reindex(struct table *table)
{
	/* Ahead of need while it is small: a sparse index is quicker, and grows less often. */
	size_t slots = slots_for(min_size(table->capacity, (uint64_t)table->count * 3));

	table->slot_mask = (uint32_t)slots - 1;
	memset(table->slots, 0, slots * sizeof(uint32_t));
	for (uint32_t number = 1; number < table->count; number++)
		index_row(table, number);
}

void table_clear(struct table *table)
{
	table->count = 1;
	table_reindex(table);
}

uint32_t table_add(struct table *table, const void *key)
{
	assert(table_room(table));

	uint32_t number = table->count++;
	void *row = table_row(table, number);

	memset(row, 0, table->row_size);
	memcpy(row, key, table->key_size);
	if ((size_t)table->count * 3 > ((size_t)table->slot_mask + 1) * 2)
		table_reindex(table);
	else
		index_row(table, number);
	return number;
}

COLD void table_compact(struct table *table, uint32_t *numbers)
{
	uint32_t kept = 1;

	numbers[0] = 0;
	for (uint32_t number = 1; number < table->count; number++) {
		if (!numbers[number])
			continue;
		memmove(table_row(table, kept), table_row(table, number), table->row_size);
		numbers[number] = kept++;
	}
	table->count = kept;
}
