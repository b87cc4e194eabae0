/* A file's DWARF, opened for libdw with all that libdw cannot unpack or find by itself. */
#ifndef AGENT_HOST_SYMBOLS_DWARF_FILE_H
#define AGENT_HOST_SYMBOLS_DWARF_FILE_H

#include <elfutils/libdw.h>

#include "decode/image/search.h"

struct dwarf_file {
	int fd;
	Elf *elf;
	Dwarf *dwarf;
	void **unpacked; /* the sections that were compressed with zstd */
	size_t unpacked_count;
	struct dwarf_file *shared; /* what dwz has moved to a file of its own, or NULL */
	bool has_only_lines;       /* that can be trusted, as the shared file is of no use */
};

/*
 * Returns NULL if the file has no DWARF that can be read. `problem` is set if it has some, of which
 * all or a part cannot be used. `search` says where the file that dwz made may be.
 */
struct dwarf_file *dwarf_file_open(const char *path, const struct image_search *search,
				   struct error *problem);

/* Also takes NULL. */
void dwarf_file_close(struct dwarf_file *file);

/* The unpacked bytes of a section such as "debug_line", which last as the file does; or NULL. */
const Elf_Data *dwarf_file_section(const struct dwarf_file *file, const char *name);

#endif
