/*
 * Every image that is mapped anywhere, by number, and a cache of their code.
 *
 * An image is opened when it first runs. When too many are open, or their symbols take too much
 * memory, the least recently used is closed, to be opened again if needed. A live source's kernel
 * is opened as soon as it is mapped, before tracing starts: its names cost many seconds' CPU
 * budget.
 */
#ifndef DECODE_IMAGE_IMAGES_H
#define DECODE_IMAGE_IMAGES_H

#include "decode/image/image.h"

enum { IMAGES_MAX_OPEN = 96, CODE_PAGE_SIZE = 4096 };

struct code_page {
	uint64_t address;
	uint32_t image, size;
	uint8_t bytes[CODE_PAGE_SIZE];
};

struct images {
	struct image *slots; /* slot 0 is never used */
	uint32_t capacity, end, count;
	size_t path_bytes, path_limit;
	size_t symbol_limit;
	struct code_page *pages;
	uint32_t page_count;
	uint64_t clock;
	struct image_search search;
	struct kallsyms kallsyms;
	struct diagnostics *diagnostics;
};

struct images_budget {
	size_t images, symbols, code; /* bytes */
};

/* `search` is copied; `diagnostics` must outlive it. Returns -1 if memory is short. */
int images_init(struct images *images, const struct images_budget *budget,
		const struct image_search *search, struct diagnostics *diagnostics);

/* Closes and frees every image, also after a failed images_init(). */
void images_fini(struct images *images);

/* Returns the number of the mapping's image, which may be new; 0 if there is no room. */
uint32_t images_intern(struct images *images, const struct mapping_event *mapping);

/* Forgets images that nothing maps. Their numbers will be used again. */
void images_sweep(struct images *images);

/* Returns the image, open; NULL if it is unusable. */
struct image *images_open(struct images *images, uint32_t number);

/*
 * Finds the code that a mapping of an open image has at a run-time address: its segment, and the
 * `bias` that turns the image's addresses into run-time ones. Returns NULL if it has none there.
 * A bias is even, so that it leaves the lowest bit of an address to mark Thumb code.
 */
const struct extent *image_place(const struct image *image, const struct extent *mapping,
				 uint64_t address, uint64_t *bias);

/* The segment that holds one of the image's own addresses, or NULL. */
const struct extent *image_segment_at(const struct image_files *files, uint64_t address);

/* Returns the code at `address` and how much follows, valid until the next call; NULL if none. */
const uint8_t *images_code(struct images *images, uint32_t number, uint64_t address, size_t *size);

/* Copies up to `size` bytes of code from `address` on, and returns how many there were. */
size_t images_read(struct images *images, uint32_t number, uint64_t address, uint8_t *to,
		   size_t size);

#endif
