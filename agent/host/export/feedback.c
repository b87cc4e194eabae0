/* One binary's range and branch counts, for optimisers: AutoFDO, llvm-profgen and BOLT. */
#include <inttypes.h>
#include <stdlib.h>

#include "agent/host/code/executed.h"
#include "agent/host/export/export.h"

struct feedback {
	FILE *to;
	uint64_t image;
	uint64_t base;                            /* what the reader adds to each offset */
	struct elf_file file;                     /* if the offsets are into this file instead */
	const struct top_k_row **blocks, **edges; /* those that touch the image, heaviest first */
	size_t block_count, edge_count;
};

static void feedback_fini(struct feedback *feedback)
{
	free(feedback->blocks);
	free(feedback->edges);
}

static bool is_inside(const struct feedback *feedback, const struct edge_key *edge)
{
	return edge->from_image == feedback->image && edge->to_image == feedback->image;
}

static void keep_own_rows(struct feedback *feedback, size_t blocks, size_t edges)
{
	for (size_t i = 0; i < blocks; i++)
		if (block_key_of(feedback->blocks[i])->image == feedback->image)
			feedback->blocks[feedback->block_count++] = feedback->blocks[i];
	for (size_t i = 0; i < edges; i++) {
		const struct edge_key *edge = edge_key_of(feedback->edges[i]);

		if (edge->from_image == feedback->image || edge->to_image == feedback->image)
			feedback->edges[feedback->edge_count++] = feedback->edges[i];
	}
}

static int feedback_init(struct feedback *feedback, const struct export *export,
			 struct error *error)
{
	const struct profile *profile = export->profile;
	size_t blocks, edges;

	*feedback = (struct feedback){ .to = export->to };
	if (export_choose_image(export, &feedback->image, error))
		return -1;
	if (!export->settings->image && profile->tables[PROFILE_IMAGES].count > 1)
		log_message("exporting the hottest image, %s; --image chooses another",
			    profile_image(profile, feedback->image)->path);
	feedback->blocks = profile_heaviest(profile, PROFILE_BLOCKS, 0, &blocks);
	feedback->edges = profile_heaviest(profile, PROFILE_EDGES, 0, &edges);
	if (!feedback->blocks || !feedback->edges) {
		feedback_fini(feedback);
		return fail(error, "out of memory");
	}
	keep_own_rows(feedback, blocks, edges);
	return 0;
}

/* These formats end a range at its last instruction. */
static uint64_t last_address(const struct top_k_row *block)
{
	return block_key_of(block)->end - block_info_of(block)->last_size;
}

static uint64_t offset_of(const struct feedback *feedback, uint64_t address)
{
	for (unsigned i = 0; i < feedback->file.segment_count; i++) {
		const struct extent *segment = &feedback->file.segments[i];

		if (address - segment->address < segment->size)
			return address - segment->address + segment->offset;
	}
	return address - feedback->base;
}

static void write_ranges(const struct feedback *feedback)
{
	fprintf(feedback->to, "%zu\n", feedback->block_count);
	for (size_t i = 0; i < feedback->block_count; i++) {
		const struct top_k_row *block = feedback->blocks[i];

		fprintf(feedback->to, "%" PRIx64 "-%" PRIx64 ":%" PRIu64 "\n",
			offset_of(feedback, block_key_of(block)->start),
			offset_of(feedback, last_address(block)), block_info_of(block)->count);
	}
}

static void write_branches(const struct feedback *feedback)
{
	size_t count = 0;

	for (size_t i = 0; i < feedback->edge_count; i++)
		count += is_inside(feedback, edge_key_of(feedback->edges[i]));
	fprintf(feedback->to, "%zu\n", count);
	for (size_t i = 0; i < feedback->edge_count; i++) {
		const struct edge_key *edge = edge_key_of(feedback->edges[i]);

		if (is_inside(feedback, edge))
			fprintf(feedback->to, "%" PRIx64 "->%" PRIx64 ":%" PRIu64 "\n",
				offset_of(feedback, edge->from), offset_of(feedback, edge->to),
				feedback->edges[i]->weight);
	}
}

/* AutoFDO counts from the load base up to 0.19, and from the start of the file since 0.20.1. */
static int find_base(struct export *export, struct feedback *feedback, struct error *error)
{
	enum { LLVM_PAGE = 4096 };
	const struct image_info *image = profile_image(export->profile, feedback->image);
	const struct binary *binary =
		binaries_find(&export->binaries, image->path, &image->build_id);

	if (binary->fd < 0)
		return fail(error,
			    "this format needs the host's copy of %s (%s); give it as --image",
			    image->path, binary->problem.text);
	if (export->settings->format == FORMAT_AUTOFDO_FILE && !binary->code.has_code)
		return fail(error,
			    "file offsets need %s itself, and only its debug file was found; give "
			    "it as --image",
			    image->path);
	if (export->settings->format == FORMAT_AUTOFDO_FILE)
		feedback->file = binary->code;
	feedback->base = export->settings->format == FORMAT_LLVM
				 ? binary->elf.segments[0].address / LLVM_PAGE * LLVM_PAGE
				 : binary->elf.base;
	return 0;
}

static int write_addresses(const struct feedback *feedback, struct export *export,
			   struct error *error)
{
	struct table executed;
	size_t count = 0;

	if (executed_build(&executed, export->profile, &export->binaries, error))
		return -1;
	for (uint32_t i = 1; i < executed.count; i++)
		count += executed_at(&executed, i)->image == feedback->image;
	fprintf(feedback->to, "%zu\n", count);
	for (uint32_t i = 1; i < executed.count; i++) {
		const struct executed *at = executed_at(&executed, i);

		if (at->image == feedback->image)
			fprintf(feedback->to, "%" PRIx64 ":%" PRIu64 "\n",
				offset_of(feedback, at->address), at->count);
	}
	table_fini(&executed);
	return 0;
}

int offset_lists_write(struct export *export, struct error *error)
{
	struct feedback feedback;

	if (feedback_init(&feedback, export, error))
		return -1;

	int result = find_base(export, &feedback, error);

	if (!result)
		write_ranges(&feedback);
	if (!result && export->settings->format != FORMAT_LLVM)
		result = write_addresses(&feedback, export, error);
	if (!result)
		write_branches(&feedback);
	feedback_fini(&feedback);
	return result;
}

static void write_fall_through(FILE *to, char kind, uint64_t start, uint64_t last, uint64_t count)
{
	if (count)
		fprintf(to, "%c %" PRIx64 " %" PRIx64 " %" PRIu64 "\n", kind, start, last, count);
}

/* BOLT counts the boundaries that a range crosses, so running on from a block is a range too. */
static void write_bolt_block(FILE *to, const struct top_k_row *block)
{
	const struct block_key *key = block_key_of(block);
	const struct block_info *info = block_info_of(block);

	write_fall_through(to, 'F', key->start, last_address(block), info->count);
	if (info->is_conditional)
		write_fall_through(to, 'F', last_address(block), key->end,
				   info->count - min64(info->count, info->taken));
}

/* Address zero stands for another binary. An "f" range carries a count on past a call. */
static void write_bolt_edge(const struct feedback *feedback, const struct top_k_row *row)
{
	const struct edge_key *edge = edge_key_of(row);
	uint64_t from = edge->from_image == feedback->image ? edge->from : 0;
	uint64_t to = edge->to_image == feedback->image ? edge->to : 0;

	fprintf(feedback->to, "B %" PRIx64 " %" PRIx64 " %" PRIu64 " 0\n", from, to, row->weight);
	if (to && edge_info_of(row)->kind == BRANCH_RETURN)
		write_fall_through(feedback->to, 'f', to, to, row->weight);
}

int bolt_write(struct export *export, struct error *error)
{
	struct feedback feedback;

	if (feedback_init(&feedback, export, error))
		return -1;
	for (size_t i = 0; i < feedback.edge_count; i++)
		write_bolt_edge(&feedback, feedback.edges[i]);
	for (size_t i = 0; i < feedback.block_count; i++)
		write_bolt_block(export->to, feedback.blocks[i]);
	feedback_fini(&feedback);
	return 0;
}
