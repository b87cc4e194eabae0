#include "agent/host/code/executed.h"

#include <stdlib.h>

#include "agent/host/code/machine_code.h"

enum { MAX_INSTRUCTIONS = 1 << 22, KEY_SIZE = offsetof(struct executed, function), HALFWORD = 2 };

uint64_t block_length(const struct top_k_row *block)
{
	const struct block_key *key = block_key_of(block);
	const struct block_info *info = block_info_of(block);

	return info->count ? min64(block->weight / info->count, (key->end - key->start) / HALFWORD)
			   : 0;
}

static int compare_executed(const void *left, const void *right)
{
	const struct executed *a = left, *b = right;

	return a->image != b->image ? compare64(a->image, b->image)
				    : compare64(a->address, b->address);
}

/* The block whose instructions are being added, and the code of its image, if that was needed. */
struct builder {
	struct table *table;
	const struct profile *profile;
	struct binaries *binaries;
	const struct top_k_row *block;
	uint64_t left; /* of the block's instructions */
	struct machine_code code;
	uint64_t code_image;
	bool has_code;
};

static void add_instruction(void *context, const struct instruction *instruction)
{
	struct builder *builder = context;
	const struct top_k_row *block = builder->block;
	struct executed place = { .image = block_key_of(block)->image,
				  .address = instruction->address };

	if (!builder->left)
		return;
	builder->left--;

	struct executed *row =
		table_row(builder->table, table_find_or_add(builder->table, &place, KEY_SIZE));

	row->function = block_key_of(block)->function;
	row->count += block_info_of(block)->count;
	row->untraced += profile_row_cost(PROFILE_BLOCKS, block).untraced[METRIC_INSTRUCTIONS] /
			 max64(block_length(block), 1);
	row->size = instruction->size;
}

static void close_code(struct builder *builder)
{
	if (builder->has_code)
		machine_code_close(&builder->code);
}

static bool open_code(struct builder *builder, uint64_t image)
{
	if (builder->code_image != image) {
		close_code(builder);
		builder->code_image = image;
		builder->has_code = !machine_code_open(&builder->code, builder->binaries,
						       profile_image(builder->profile, image),
						       &(struct error){ 0 });
		builder->code.default_kind = CODE_T32;
	}
	return builder->has_code;
}

static void count_instruction(void *count, const struct instruction *instruction)
{
	(void)instruction;
	++*(uint64_t *)count;
}

/* Only the code tells which instructions of a Thumb block are wide, unless all or none are. */
static bool add_from_code(struct builder *builder, struct span span)
{
	uint64_t bytes = span.end - span.start, found = 0;

	if (bytes == builder->left * HALFWORD || bytes == builder->left * 2 * HALFWORD ||
	    !open_code(builder, block_key_of(builder->block)->image))
		return false;
	machine_code_visit(&builder->code, span, count_instruction, &found);
	if (found == builder->left)
		machine_code_visit(&builder->code, span, add_instruction, builder);
	return !builder->left;
}

static void add_evenly(struct builder *builder, struct span span)
{
	uint64_t length = builder->left, halfwords = (span.end - span.start) / HALFWORD;

	for (uint64_t i = 0, at = 0, next; i < length; i++, at = next) {
		next = halfwords * (i + 1) / length;
		add_instruction(builder,
				&(struct instruction){ .address = span.start + at * HALFWORD,
						       .size = (unsigned)(next - at) * HALFWORD });
	}
}

static bool add_block(struct builder *builder, const struct top_k_row *block)
{
	struct span span = { block_key_of(block)->start, block_key_of(block)->end };

	builder->block = block;
	builder->left = block_length(block);
	if (table_make_room(builder->table, builder->left, MAX_INSTRUCTIONS))
		return false;
	if (!add_from_code(builder, span))
		add_evenly(builder, span);
	return true;
}

static int compare_images(const void *left, const void *right)
{
	const struct top_k_row *const *a = left, *const *b = right;

	return compare64(block_key_of(*a)->image, block_key_of(*b)->image);
}

int executed_build(struct table *table, const struct profile *profile, struct binaries *binaries,
		   struct error *error)
{
	struct builder builder = { .table = table, .profile = profile, .binaries = binaries };
	size_t count, added = 0;
	const struct top_k_row **blocks = profile_heaviest(profile, PROFILE_BLOCKS, 0, &count);

	if (table_init(table, TABLE_FIRST_ROWS, sizeof(struct executed), KEY_SIZE) || !blocks) {
		table_fini(table);
		free(blocks);
		return fail(error, "out of memory");
	}
	qsort(blocks, count, sizeof(const struct top_k_row *), compare_images);
	while (added < count && add_block(&builder, blocks[added]))
		added++;
	close_code(&builder);
	free(blocks);
	if (added < count) {
		table_fini(table);
		return fail(error,
			    "more different instructions ran than %d, or than memory "
			    "holds; export one test at a time with --mark",
			    MAX_INSTRUCTIONS);
	}
	qsort(table_row(table, 1), table->count - 1, sizeof(struct executed), compare_executed);
	table_reindex(table);
	return 0;
}

uint64_t executed_count(const struct table *table, uint64_t image, uint64_t address)
{
	struct executed place = { .image = image, .address = address };
	uint32_t number = table_find(table, &place, KEY_SIZE);

	if (number)
		return executed_at(table, number)->count;
	place.address -= HALFWORD;

	const struct executed *before = executed_at(table, table_find(table, &place, KEY_SIZE));

	return before->size > HALFWORD ? before->count : 0;
}
