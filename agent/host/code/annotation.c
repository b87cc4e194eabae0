#include "agent/host/code/annotation.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/host/code/executed.h"
#include "agent/host/code/objdump.h"
#include "decode/arch/aarch32.h"

void annotation_fini(struct annotation *annotation)
{
	for (size_t i = 0; i < annotation->count; i++) {
		free(annotation->instructions[i].text);
		free(annotation->instructions[i].place);
		free(annotation->instructions[i].source);
	}
	free(annotation->instructions);
	memset(annotation, 0, sizeof(*annotation));
}

/* The index of the first instruction at or after the address. */
static size_t index_of(const struct annotation *annotation, uint64_t address)
{
	size_t low = 0, high = annotation->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (annotation->instructions[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void add_instruction(void *context, const struct instruction *instruction)
{
	struct annotation *annotation = context;

	annotation->is_cut = annotation->count == ANNOTATION_MAX_INSTRUCTIONS;
	if (!annotation->is_cut)
		annotation->instructions[annotation->count++] = (struct annotated_instruction){
			.address = instruction->address,
			.bits = instruction->bits,
			.size = (uint8_t)instruction->size,
			.is_conditional_branch = instruction->is_conditional_branch,
		};
}

static void add_text(void *context, uint64_t address, const char *text)
{
	struct annotation *annotation = context;
	size_t index = index_of(annotation, address);
	struct annotated_instruction *at = &annotation->instructions[index];

	if (index < annotation->count && at->address == address && !at->text)
		at->text = strdup(text);
}

static void add_source(struct annotation *annotation, struct debug_info *info,
		       struct source_search *sources)
{
	char name[NAME_MAX_BYTES], line[SOURCE_MAX_COLUMNS + 1];
	struct source_frame frames[SOURCE_MAX_FRAMES], last = { 0 };

	for (size_t i = 0; i < annotation->count; i++) {
		struct annotated_instruction *at = &annotation->instructions[i];
		size_t depth = debug_info_frames(info, at->address, frames);

		if (!depth || !frames->line ||
		    (frames->line == last.line && frames->file == last.file))
			continue;
		last = *frames;
		if (asprintf(&at->place, "%s:%u%s%s", basename(frames->file), frames->line,
			     depth > 1 ? " in " : "",
			     depth > 1 ? source_function(frames, name) : "") < 0)
			at->place = NULL;
		if (source_text_read(sources, frames->file, frames->line, line))
			at->source = strdup(line + strspn(line, " \t"));
	}
}

/* For a 32-bit file without mapping symbols: only Thumb has instructions of two bytes. */
static enum code_kind kind_that_ran(const struct profile *profile, uint64_t function)
{
	top_k_for_each(block, &profile->tables[PROFILE_BLOCKS]) {
		const struct block_key *key = block_key_of(block);

		if (key->function == function &&
		    key->end - key->start < A32_SIZE * block_length(block))
			return CODE_T32;
	}
	return CODE_A32;
}

static int load(struct annotation *annotation, const struct profile *profile, uint64_t id,
		struct binaries *binaries, struct source_search *sources, struct error *error)
{
	const struct function_info *function = profile_function(profile, id);
	const struct image_info *image = profile_image(profile, function->image);
	struct span span = { function->start, function->end };
	struct machine_code code;

	if (span.start >= span.end)
		return fail(error, "%s stands for no one piece of code", function->name);
	if (machine_code_open(&code, binaries, image, error))
		return -1;
	if (!code.elf.is_64bit)
		code.default_kind = kind_that_ran(profile, id);
	annotation->instructions =
		calloc(ANNOTATION_MAX_INSTRUCTIONS, sizeof(*annotation->instructions));
	if (annotation->instructions)
		machine_code_visit(&code, span, add_instruction, annotation);
	if (annotation->instructions && annotation->count) {
		const struct annotated_instruction *last =
			&annotation->instructions[annotation->count - 1];

		span.end = last->address + last->size;
		annotation->has_text = !objdump_visit(&code, span, add_text, annotation,
						      &annotation->text_problem);
		add_source(annotation, binaries_debug_info(binaries, image), sources);
		annotation->function = id;
	}
	machine_code_close(&code);
	return annotation->count ? 0
				 : fail(error, "the host's copy of %s has no code for %s",
					image->path, function->name);
}

static void add_block(struct annotation *annotation, const struct block_key *key,
		      const struct block_info *info)
{
	size_t first = index_of(annotation, key->start), end = index_of(annotation, key->end);

	for (size_t i = first; i < end; i++)
		annotation->instructions[i].count += info->count;
	if (first >= end)
		return;

	struct annotated_instruction *last = &annotation->instructions[end - 1];

	last->cycles += info->cycles;
	last->taken += branch_can_be_taken(info->kind) ? info->taken : 0;
}

static void add_path(struct annotation *annotation, const struct top_k_row *path)
{
	size_t number = annotation->path_count++;

	annotation->paths[number] = path;
	for (size_t block = 0; block < path_length(path); block++) {
		struct span span = path_key_of(path)->blocks[block];

		for (size_t i = index_of(annotation, span.start),
			    end = index_of(annotation, span.end);
		     i < end; i++)
			annotation->instructions[i].paths[number] = annotation_path_letter(number);
	}
}

static void add_counts(struct annotation *annotation, const struct profile *profile)
{
	uint64_t least = profile_function(profile, annotation->function)->cost.instructions / 100;
	size_t count;
	const struct top_k_row **paths = profile_heaviest(profile, PROFILE_PATHS, 0, &count);

	for (size_t i = 0; i < annotation->count; i++) {
		struct annotated_instruction *at = &annotation->instructions[i];

		at->count = at->taken = at->cycles = 0;
		memset(at->paths, ' ', ANNOTATION_MAX_PATHS);
	}
	annotation->has_cycles = profile->cost.cycles;
	top_k_for_each(block, &profile->tables[PROFILE_BLOCKS])
		if (block_key_of(block)->function == annotation->function)
			add_block(annotation, block_key_of(block), block_info_of(block));
	annotation->path_count = 0;
	for (size_t i = 0; i < count && annotation->path_count < ANNOTATION_MAX_PATHS; i++)
		if (path_key_of(paths[i])->function == annotation->function &&
		    paths[i]->weight >= least)
			add_path(annotation, paths[i]);
	free(paths);
}

int annotation_update(struct annotation *annotation, const struct profile *profile,
		      uint64_t function, struct binaries *binaries, struct source_search *sources,
		      struct error *error)
{
	if (!annotation->count || annotation->function != function) {
		annotation_fini(annotation);
		if (load(annotation, profile, function, binaries, sources, error)) {
			annotation_fini(annotation);
			return -1;
		}
	}
	add_counts(annotation, profile);
	return 0;
}

const char *annotated_text(const struct annotated_instruction *instruction,
			   char text[NAME_MAX_BYTES])
{
	if (instruction->text)
		return instruction->text;
	snprintf(text, NAME_MAX_BYTES, ".inst   0x%0*" PRIx32, 2 * instruction->size,
		 instruction->bits);
	return text;
}

size_t annotation_cold_stretch(const struct annotation *annotation, size_t first)
{
	enum { SHORTEST = 12 };
	size_t end = first;

	while (end < annotation->count && !annotation->instructions[end].count)
		end++;
	return end - first >= SHORTEST ? end - first : 0;
}
