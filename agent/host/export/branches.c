#include "agent/host/export/branches.h"

#include <stdlib.h>

#include "agent/cli/command.h"
#include "agent/host/code/machine_code.h"
#include "agent/view/diagnosis.h"

enum { MAX_BRANCHES = 1 << 22, KEY_SIZE = offsetof(struct branch, function) };

struct scan {
	struct table *table;
	struct branch next; /* has the image and the function */
};

/* The table grows ahead of need, so it is left full only if it could not grow. */
static void add_branch(struct table *table, const struct branch *branch)
{
	if (!table_room(table) || table_find(table, branch, KEY_SIZE))
		return;
	*(struct branch *)table_row(table, table_add(table, branch)) = *branch;
	table_make_room(table, 1, MAX_BRANCHES);
}

static void take_instruction(void *context, const struct instruction *instruction)
{
	struct scan *scan = context;

	scan->next.address = instruction->address;
	if (instruction->is_conditional_branch)
		add_branch(scan->table, &scan->next);
}

/* What lies between functions may be data, so it is not read. */
static int scan_image(struct table *table, struct export *export, uint64_t id, struct error *error)
{
	const struct image_info *image = profile_image(export->profile, id);
	struct machine_code code;

	if (machine_code_open(&code, &export->binaries, image, error))
		return -1;

	const struct binary *binary =
		binaries_find(&export->binaries, image->path, &image->build_id);
	const struct symbols *symbols = &binary->symbols;
	bool is_stripped = !binary->elf.symtab.size || (!code.elf.is_64bit && !code.mapping_count);

	for (uint32_t i = 0; i < symbols->count; i++) {
		struct symbol_match match =
			symbols_find(symbols, symbols->base + symbols->entries[i].start);
		struct span span = { match.start, binary_symbol_end(binary, &match) };
		struct scan scan = { table,
				     { .image = id, .function = function_id_of(id, match.start) } };

		machine_code_visit(&code, span, take_instruction, &scan);
	}
	machine_code_close(&code);
	return is_stripped ? fail(error, "the host's copy of %s is stripped", image->path) : 0;
}

static void scan_images(struct table *table, struct export *export)
{
	struct error first, error;
	size_t failures = 0;

	top_k_for_each(row, &export->profile->tables[PROFILE_IMAGES])
		if (row->weight && export_wants_image(export, image_info_of(row)) &&
		    scan_image(table, export, entry_id(row), &error) && !failures++)
			first = error;
	if (failures)
		log_message("warning: branches that were never reached are not all known in %zu "
			    "image%s: %s",
			    failures, failures == 1 ? "" : "s", first.text);
}

/* Where a block's last instruction is, as a branch that has not been reached. */
static struct branch ending_of(const struct top_k_row *block)
{
	const struct block_key *key = block_key_of(block);

	return (struct branch){ .image = key->image,
				.address = key->end - block_info_of(block)->last_size,
				.function = key->function };
}

/* Blocks overlap, and in Thumb code only some that end in a branch may know it is conditional. */
static void add_counts(struct table *table, const struct top_k *blocks)
{
	top_k_for_each(block, blocks) {
		const struct block_info *info = block_info_of(block);
		struct branch ending = ending_of(block);
		uint32_t number =
			branch_can_be_taken(info->kind) ? table_find(table, &ending, KEY_SIZE) : 0;
		struct branch *branch = table_row(table, number);

		if (!number)
			continue;
		branch->taken += info->taken;
		branch->fell_through += info->count - min64(info->count, info->taken);
	}
}

static int compare_branches(const void *left, const void *right)
{
	const struct branch *a = left, *b = right;

	return a->image != b->image ? compare64(a->image, b->image)
				    : compare64(a->address, b->address);
}

int branches_build(struct table *table, struct export *export, struct error *error)
{
	const struct top_k *blocks = &export->profile->tables[PROFILE_BLOCKS];
	uint64_t wanted = 0, unwanted = 0; /* the images that were last asked about */
	uint64_t hottest;
	struct error reason;

	if (export_choose_image(export, &hottest, error))
		return -1;
	if (coverage_check_complete(export->profile, &reason))
		log_message(
			"warning: the run is incomplete, so code shown as not run may have run: %s",
			reason.text);
	if (table_init(table, TABLE_FIRST_ROWS, sizeof(struct branch), KEY_SIZE)) {
		table_fini(table);
		return fail(error, "out of memory");
	}
	scan_images(table, export);
	top_k_for_each(block, blocks) {
		struct branch ending = ending_of(block);

		if (ending.image != wanted && ending.image != unwanted)
			*(export_wants_image(export, profile_image(export->profile, ending.image))
				  ? &wanted
				  : &unwanted) = ending.image;
		if (ending.image == wanted && block_info_of(block)->is_conditional)
			add_branch(table, &ending);
	}
	if (!table_room(table)) {
		table_fini(table);
		return fail(error,
			    "there are more branches than %d, or than memory holds; choose a "
			    "binary with --image",
			    MAX_BRANCHES);
	}
	add_counts(table, blocks);
	qsort(table_row(table, 1), table->count - 1, sizeof(struct branch), compare_branches);
	table_reindex(table);
	return 0;
}

int coverage_check_complete(const struct profile *profile, struct error *reason)
{
	if (diagnosis_check_complete(profile, reason))
		return -1;
	return profile->tables[PROFILE_BLOCKS].folded_rows
		       ? fail(reason, "the table of blocks was full; raise --memory")
		       : 0;
}
