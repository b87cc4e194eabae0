#include "decode/image/images.h"

#include <stdio.h>
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

enum { USUAL_PATH_BYTES = 64 };

int images_init(struct images *images, const struct images_budget *budget,
		const struct image_search *search, struct diagnostics *diagnostics)
{
	size_t capacity =
		min_size(UINT16_MAX, budget->images / (sizeof(struct image) + USUAL_PATH_BYTES));

	*images =
		(struct images){ .capacity = (uint32_t)capacity,
				 .end = 1,
				 .path_limit = capacity * USUAL_PATH_BYTES,
				 .symbol_limit = budget->symbols / sizeof(struct symbol),
				 .page_count = (uint32_t)(budget->code / sizeof(struct code_page)),
				 .search = *search,
				 .kallsyms.path = search->kallsyms,
				 .diagnostics = diagnostics };
	images->slots = calloc(capacity, sizeof(struct image));
	images->pages = calloc(images->page_count, sizeof(struct code_page));
	return images->slots && images->pages ? 0 : -1;
}

static void forget(struct images *images, struct image *image)
{
	image_close(image);
	images->path_bytes -= strlen(image->path) + 1;
	images->count--;
	free(image->path);
	*image = (struct image){ 0 };
}

void images_fini(struct images *images)
{
	for (uint32_t i = 1; images->slots && i < images->end; i++)
		if (images->slots[i].path)
			forget(images, &images->slots[i]);
	kallsyms_forget(&images->kallsyms);
	free(images->slots);
	free(images->pages);
}

/* cp keeps the inode of the file that it overwrites. */
static bool is_of_other_contents(const struct image *image, const struct mapping_event *mapping)
{
	if (image->modified_ns && mapping->modified_ns)
		return image->modified_ns != mapping->modified_ns;
	return image->files && image_is_rewritten(image);
}

static uint64_t identity_of(const struct mapping_event *mapping)
{
	uint64_t hash = hash_mix(image_id_of(mapping->path, &mapping->build_id), mapping->inode);

	if (mapping->kind == MAPPING_FILE || mapping->kind == MAPPING_ELF)
		return hash;
	return hash_mix(hash_mix(hash_mix(hash, mapping->start), mapping->size), mapping->offset);
}

uint32_t images_intern(struct images *images, const struct mapping_event *mapping)
{
	uint64_t hash = identity_of(mapping);
	size_t path_size = strlen(mapping->path) + 1;
	uint32_t number = images->end;

	for (uint32_t i = 1; i < images->end; i++) {
		struct image *image = &images->slots[i];

		if (image->hash == hash && image->path && !image->is_superseded) {
			image->is_superseded = is_of_other_contents(image, mapping);
			if (!image->is_superseded) {
				image->pid = mapping->pid;
				return i;
			}
		}
		if (!image->path)
			number = i;
	}
	if (number == images->capacity || images->path_bytes + path_size > images->path_limit)
		return 0;

	struct image *image = &images->slots[number];

	*image = (struct image){
		.path = strdup(mapping->path),
		.kind = mapping->kind,
		.build_id = mapping->build_id,
		.pid = mapping->pid,
		.inode = mapping->inode,
		.first_mapping = { mapping->start, mapping->offset, mapping->size },
		.modified_ns = mapping->modified_ns,
		.hash = hash,
	};
	if (!image->path)
		return 0;
	snprintf(image->anchor, sizeof(image->anchor), "%s",
		 mapping->anchor && *mapping->anchor ? mapping->anchor : "_text");
	images->end += number == images->end;
	images->path_bytes += path_size;
	images->count++;
	/* The copy of kallsyms may be older than the module. */
	if (mapping->kind == MAPPING_MODULE)
		kallsyms_forget(&images->kallsyms);
	/* Only a live source has an opener. */
	if (mapping->kind == MAPPING_KERNEL && images->search.opener)
		images_open(images, number);
	return number;
}

void images_sweep(struct images *images)
{
	for (uint32_t i = 1; i < images->end; i++) {
		if (images->slots[i].path && !images->slots[i].mappings) {
			forget(images, &images->slots[i]);
			diagnostics_lose(images->diagnostics, LOSS_EVICTED_IMAGES, 1);
		}
	}
	for (uint32_t i = 0; i < images->page_count; i++)
		images->pages[i].image = 0;
}

/* Closes images other than `spared` until the open ones are within their limits. */
static void close_surplus(struct images *images, const struct image *spared)
{
	for (;;) {
		struct image *oldest = NULL;
		size_t open = 0, symbols = 0;

		for (uint32_t i = 1; i < images->end; i++) {
			struct image *image = &images->slots[i];

			if (!image->files)
				continue;
			open++;
			symbols += image->files->symbols.count;
			if (image != spared && (!oldest || image->last_used < oldest->last_used))
				oldest = image;
		}
		if (!oldest || (open <= IMAGES_MAX_OPEN && symbols <= images->symbol_limit))
			return;
		image_close(oldest);
	}
}

struct image *images_open(struct images *images, uint32_t number)
{
	struct image *image = &images->slots[number];

	if (!image->files && image->state != IMAGE_UNUSABLE) {
		/*
		 * A quarter is held back, so that one huge image does not push out all the others.
		 */
		image_open(image, &images->search, &images->kallsyms, images->symbol_limit / 4 * 3,
			   images->diagnostics);
		if (!image->id)
			image->id = image_id_of(image->path, &image->build_id);
		close_surplus(images, image);
	}
	image->last_used = ++images->clock;
	return image->files ? image : NULL;
}

const struct extent *image_segment_at(const struct image_files *files, uint64_t address)
{
	for (unsigned i = 0; i < files->elf.segment_count; i++)
		if (address - files->elf.segments[i].address < files->elf.segments[i].size)
			return &files->elf.segments[i];
	return NULL;
}

const struct extent *image_place(const struct image *image, const struct extent *mapping,
				 uint64_t address, uint64_t *bias)
{
	const struct image_files *files = image->files;

	if (image->kind == MAPPING_DUMP) {
		*bias = 0;
	} else if (image->kind == MAPPING_ELF) {
		*bias = mapping->offset;
	} else if (files->is_core) {
		*bias = mapping->address;
	} else if (image->kind == MAPPING_KERNEL) {
		/* Without a run-time address for the anchor, the mapping starts at it. */
		*bias = (mapping->offset ? mapping->offset : mapping->address) -
			files->anchor_address;
	} else {
		uint64_t offset = address - mapping->address + mapping->offset;

		for (unsigned i = 0; i < files->elf.segment_count; i++) {
			const struct extent *segment = &files->elf.segments[i];

			*bias = address - (offset - segment->offset + segment->address);
			if (offset - segment->offset < segment->size)
				return *bias % 2 ? NULL : segment;
		}
		return NULL;
	}
	return *bias % 2 ? NULL : image_segment_at(files, address - *bias);
}

static bool load_page(struct images *images, struct code_page *page, uint32_t number,
		      uint64_t address)
{
	struct image *image = images_open(images, number);
	const struct extent *segment = image ? image_segment_at(image->files, address) : NULL;

	if (!segment)
		return false;

	uint64_t start = max64(address / CODE_PAGE_SIZE * CODE_PAGE_SIZE, segment->address);
	uint64_t skipped = start - segment->address;
	size_t wanted = min_size(CODE_PAGE_SIZE - start % CODE_PAGE_SIZE, segment->size - skipped);

	page->image = 0;
	page->address = start;
	page->size = (uint32_t)file_read_at(image->files->code_fd, page->bytes, wanted,
					    segment->offset + skipped);
	if (image_is_rewritten(image)) {
		diagnostics_warn(images->diagnostics, ERROR_BAD_IMAGE,
				 "%s was rewritten while in use, and is no longer decoded",
				 image->path);
		image_close(image);
		image->state = IMAGE_UNUSABLE;
		image->is_superseded = true;
		return false;
	}
	if (page->size < wanted)
		diagnostics_warn(images->diagnostics, ERROR_BAD_IMAGE,
				 "%s is cut short: part of its code is missing", image->path);
	page->image = number;
	return address - start < page->size;
}

const uint8_t *images_code(struct images *images, uint32_t number, uint64_t address, size_t *size)
{
	enum { PAGES_BETWEEN_IMAGES = 37 };
	uint32_t place = (uint32_t)(address / CODE_PAGE_SIZE) + number * PAGES_BETWEEN_IMAGES;
	struct code_page *page = &images->pages[place % images->page_count];

	if ((page->image != number || address - page->address >= page->size) &&
	    !load_page(images, page, number, address))
		return NULL;
	*size = page->size - (size_t)(address - page->address);
	return page->bytes + (address - page->address);
}

size_t images_read(struct images *images, uint32_t number, uint64_t address, uint8_t *to,
		   size_t size)
{
	size_t done = 0, available;

	for (const uint8_t *code;
	     done < size && (code = images_code(images, number, address + done, &available));
	     done += available) {
		available = min_size(available, size - done);
		memcpy(to + done, code, available);
	}
	return done;
}
