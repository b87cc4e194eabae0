#include "agent/host/code/executed.h"

#include <stdlib.h>

enum { MAX_INSTRUCTIONS = 1 << 22, KEY_SIZE = offsetof(struct executed, function), HALFWORD = 2 };

uint64_t block_length(const struct top_k_row *block)
{
	const struct block_key *key = block_key_of(block);
	const struct block_info *info = block_info_of(block);

	return info->count ? min64(block->weight / info->count, (key->end - key->start) / HALFWORD)
			   : 0;
}

uint64_t block_address(const struct top_k_row *block, uint64_t index)
{
	const struct block_key *key = block_key_of(block);
	uint64_t halfwords = (key->end - key->start) / HALFWORD;

	return key->start + halfwords * index / max64(block_length(block), 1) * HALFWORD;
}

static int compare_executed(const void *left, const void *right)
{
	const struct executed *a = left, *b = right;

	return a->image != b->image ? compare64(a->image, b->image)
				    : compare64(a->address, b->address);
}

static bool add_block(struct table *table, const struct top_k_row *block)
{
	const struct block_key *key = block_key_of(block);
	uint64_t length = block_length(block);
	uint64_t untraced = profile_row_cost(PROFILE_BLOCKS, block).untraced[METRIC_INSTRUCTIONS];

	if (table_make_room(table, length, MAX_INSTRUCTIONS))
		return false;
	for (uint64_t i = 0; i < length; i++) {
		struct executed place = { .image = key->image, .address = block_address(block, i) };
		struct executed *row = table_row(table, table_find_or_add(table, &place, KEY_SIZE));

		row->function = key->function;
		row->count += block_info_of(block)->count;
		row->untraced += untraced / length;
	}
	return true;
}

int executed_build(struct table *table, const struct profile *profile, struct error *error)
{
	if (table_init(table, TABLE_FIRST_ROWS, sizeof(struct executed), KEY_SIZE)) {
		table_fini(table);
		return fail(error, "out of memory");
	}
	top_k_for_each(block, &profile->tables[PROFILE_BLOCKS]) {
		if (!add_block(table, block)) {
			table_fini(table);
			return fail(error,
				    "more different instructions ran than %d, or than memory "
				    "holds; export one test at a time with --mark",
				    MAX_INSTRUCTIONS);
		}
	}
	qsort(table_row(table, 1), table->count - 1, sizeof(struct executed), compare_executed);
	table_reindex(table);
	return 0;
}

uint64_t executed_count(const struct table *table, uint64_t image, uint64_t address)
{
	struct executed place = { .image = image, .address = address };
	uint32_t number = table_find(table, &place, KEY_SIZE);

	/* Only in Thumb code can the half before be the start of an instruction. */
	place.address -= HALFWORD;
	return executed_at(table, number ? number : table_find(table, &place, KEY_SIZE))->count;
}
