/*
 * One file of code: finding it, checking that it is the build that ran, and naming its functions.
 */
#ifndef DECODE_IMAGE_IMAGE_H
#define DECODE_IMAGE_IMAGE_H

#include "decode/image/kallsyms.h"
#include "decode/image/search.h"
#include "decode/image/symbols.h"
#include "decode/model/diagnostics.h"

enum image_state { IMAGE_UNTRIED, IMAGE_USABLE, IMAGE_UNUSABLE };

/* A function that the timing settings mean, by whichever of its names. */
struct watched_start {
	uint64_t start;
	uint16_t watches; /* a bit for each request */
	bool is_resolver; /* of an IFUNC, and so not meant, though it has the name */
};

/* What exists only while an image is open. */
struct image_files {
	int code_fd, names_fd; /* names_fd is -1 if the names are in the code's file */
	bool is_core;          /* kernel memory, which has no stable size or date */
	uint64_t names_offset;
	uint64_t anchor_address; /* of a vmlinux */
	struct symbols symbols;
	struct elf_file elf; /* of the code; of a dump or of kernel memory, only its one segment */
	struct watched_start *watched;
	size_t watched_count;
};

struct image {
	char *path; /* NULL in a free slot */
	char anchor[16];
	enum mapping_kind kind;
	enum image_state state;
	struct build_id build_id; /* from the capture, or else from the file */
	int32_t pid;              /* the last process to map it */
	uint64_t inode;
	struct extent first_mapping; /* tells dumps and kernel text apart */
	uint64_t modified_ns; /* its file's mtime when it was opened; until then, the mapping's */
	uint64_t hash;        /* of what makes two mappings the same image */
	uint64_t id;          /* as in rows, once it has been opened */
	uint64_t entry;
	uint64_t undecoded; /* jumps into it that could not be followed, since the last flush */
	uint64_t last_used;
	uint32_t mappings;  /* how many refer to it */
	bool is_declared;   /* in the batch of rows being written */
	bool is_superseded; /* its file has been rewritten, so new mappings are of another image */
	bool has_disagreed;
	bool is_64bit; /* an ELF file of that class */
	uint16_t found_watches,
		ifunc_watches;     /* the latter name an IFUNC whose choices are unknown */
	struct image_files *files; /* NULL while closed */
};

/*
 * Opens the files and loads at most `symbol_limit` symbols, from `kallsyms` if its code is read
 * from kcore. On failure the image becomes unusable, with one warning that says why.
 */
void image_open(struct image *image, const struct image_search *search, struct kallsyms *kallsyms,
		size_t symbol_limit, struct diagnostics *diagnostics);

/* Whether the file of an open image is no longer what was mapped. */
bool image_is_rewritten(const struct image *image);

/* Frees its files and symbols, if it is open. It can be opened again. */
void image_close(struct image *image);

/* As code_sweep_find(). The image must be open. */
struct symbol_match image_find_symbol(const struct image *image, uint64_t address);

/* Writes "" if the match has no name. The image must be open. */
void image_symbol_name(const struct image *image, const struct symbol_match *match,
		       char name[NAME_MAX_BYTES]);

#endif
