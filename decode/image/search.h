/* Where to look for the files behind mappings, and for their symbols. */
#ifndef DECODE_IMAGE_SEARCH_H
#define DECODE_IMAGE_SEARCH_H

#include "decode/model/timing.h"

/* Lets a live source find files that a path alone does not: deleted, replaced, in a container. */
struct image_opener {
	/*
	 * Returns a new descriptor of the ELF file that process `pid` mapped as `path` (which may
	 * be "[vdso]"), or -1 with the reason. `inode` is zero if unknown. It is called when the
	 * image first runs, possibly after the process has gone.
	 */
	int (*open)(struct image_opener *opener, int32_t pid, const char *path, uint64_t inode,
		    struct error *error);
};

/* Paths at which a capture's own copies of the 32-bit and the 64-bit vdso open; "" for none. */
struct vdso_paths {
	char of_width[2][32];
};

/* Returns true to end the search. */
typedef bool image_visitor(void *context, const char *path);

/*
 * Asks elsewhere for a build's code, or else its debug file. Returns whether `visit` took a copy.
 */
typedef bool image_fetcher(const struct build_id *id, bool wants_code, image_visitor *visit,
			   void *context);

/* Any member may be NULL. The strings must outlive the decoder. */
struct image_search {
	struct image_opener *opener; /* replaces the board's path; build IDs are still looked up */
	const char *sysroot;
	const char *const *debug_dirs; /* .build-id trees; the list ends with NULL */
	const char *vmlinux;
	image_fetcher *fetch;                 /* the last resort */
	const char *kcore, *kallsyms;         /* the running kernel's text and symbols, or copies */
	const struct vdso_paths *vdsos;       /* filled in as the capture is read */
	const struct timing_settings *timing; /* whose functions are looked for in each image */
};

/*
 * Offers `visit` each place where the code of the board's file `path` may be, best first.
 * Returns whether it accepted one. Neither this nor the next uses `fetch`.
 */
bool search_code(const struct image_search *search, const char *path, const struct build_id *id,
		 image_visitor *visit, void *context);

/* The same for its symbols and debug information. `debug_link` is .gnu_debuglink's name, or ""
 * for the usual names. */
bool search_debug(const struct image_search *search, const char *path, const struct build_id *id,
		  const char *debug_link, image_visitor *visit, void *context);

#endif
