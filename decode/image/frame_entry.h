/* Takes one function's entry out of .eh_frame, as an ELF file that a library can read in memory. */
#ifndef DECODE_IMAGE_FRAME_ENTRY_H
#define DECODE_IMAGE_FRAME_ENTRY_H

#include <elf.h>

#include "decode/image/image.h"

struct frame_entry {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	uint32_t table_header[2]; /* an .eh_frame_hdr with no table */
	uint8_t records[4096];    /* the entry's CIE, and its FDE */
};

/* Returns the size of the file in `entry`; 0 if no entry has `address`, or that one is too long. */
size_t frame_entry_read(struct frame_entry *entry, const struct image_files *files,
			uint64_t address);

#endif
