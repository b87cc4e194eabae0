#include "tests/generator/image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct gen_image *gen_image_new(const char *path, uint64_t address, uint64_t file_offset)
{
	struct gen_image *image = gen_alloc(sizeof(*image));

	image->path = gen_format("%s", path);
	image->address = address;
	image->file_offset = file_offset;
	return image;
}

void gen_image_free(struct gen_image *image)
{
	if (!image)
		return;
	for (size_t i = 0; i < image->symbol_count; i++)
		free(image->symbols[i].name);
	free(image->symbols);
	free(image->instructions);
	gen_bytes_fini(&image->code);
	free(image->path);
	free(image);
}

static size_t bucket_of(const char *name)
{
	return (size_t)(gen_hash(name, strlen(name)) % GEN_SYMBOL_BUCKETS);
}

void gen_image_add_symbol(struct gen_image *image, const char *name, uint64_t address,
			  uint64_t size, bool is_function)
{
	uint32_t *bucket = &image->buckets[bucket_of(name)];

	*GEN_APPEND(image->symbols, image->symbol_count) =
		(struct gen_symbol){ gen_format("%s", name), address, size, is_function, *bucket };
	*bucket = (uint32_t)image->symbol_count;
}

void gen_image_index(struct gen_image *image)
{
	size_t slots = image->code.size / 2;

	image->instructions = gen_alloc(slots * sizeof(*image->instructions));
	for (size_t slot = 0; slot < slots; slot++) {
		image->instructions[slot].image = image;
		image->instructions[slot].address = image->address + 2 * slot;
	}
	for (size_t i = 0; i < image->symbol_count; i++) {
		const struct gen_symbol *symbol = &image->symbols[i];
		uint64_t first = (symbol->address - image->address) / 2;

		for (uint64_t slot = first; slot < first + symbol->size / 2 && slot < slots; slot++)
			image->instructions[slot].function = symbol;
	}
}

const struct gen_symbol *gen_image_symbol(const struct gen_image *image, const char *name)
{
	const struct gen_symbol *first = NULL;

	for (uint32_t at = image->buckets[bucket_of(name)]; at; at = image->symbols[at - 1].earlier)
		if (!strcmp(image->symbols[at - 1].name, name))
			first = &image->symbols[at - 1];
	return first;
}

uint64_t gen_image_address(const struct gen_image *image, const char *name)
{
	const struct gen_symbol *symbol = gen_image_symbol(image, name);

	if (!symbol)
		gen_die("%s has no label %s", image->path, name);
	return symbol->address;
}

const struct gen_instruction *gen_image_instruction(const struct gen_image *image, uint64_t address)
{
	uint64_t offset = address - image->address;

	if (offset >= image->code.size || !image->instructions[offset / 2].size)
		return NULL;
	return &image->instructions[offset / 2];
}

bool gen_image_is_stub(const struct gen_image *image, uint64_t address)
{
	return address >= image->plt_address && address < image->plt_end;
}

char *gen_image_build_id(const struct gen_image *image, char text[2 * GEN_BUILD_ID_SIZE + 1])
{
	for (size_t i = 0; i < GEN_BUILD_ID_SIZE; i++)
		snprintf(text + 2 * i, 3, "%02x", image->build_id[i]);
	return text;
}
