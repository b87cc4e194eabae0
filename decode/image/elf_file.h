/*
 * The headers of an ELF file, read once through libelf. Contents are read later with pread, never
 * mapped or loaded whole, so a file that is huge or shrinks costs no memory and raises no SIGBUS.
 */
#ifndef DECODE_IMAGE_ELF_FILE_H
#define DECODE_IMAGE_ELF_FILE_H

#include "decode/image/go_table.h"
#include "decode/model/event.h"

enum { ELF_MAX_SEGMENTS = 8 };

struct elf_file {
	bool is_64bit, is_arm, is_relocatable;
	bool is_cut_short; /* before its section headers */
	bool has_code;     /* false in a separate debug file */
	uint64_t entry;
	uint64_t base; /* where the first byte of the file is linked to be */
	struct build_id build_id;
	struct extent segments[ELF_MAX_SEGMENTS]; /* the executable ones */
	unsigned segment_count;
	/* Sections; the size is zero if one is absent. */
	struct extent symtab, strtab, dynsym, dynstr, versym, plt, iplt, plt_relocations,
		eh_frame_hdr, eh_frame, exidx, text, dynamic;
	struct go_table go; /* only without a symtab; `dynstr` then reaches over its names */
	bool plt_has_addends;
	uint64_t code_start, code_end; /* around the executable sections, also in a debug file */
	char debug_link[128];
	uint32_t debug_link_crc;
};

/* An ELF file that is open. */
struct open_elf {
	int fd;
	const struct elf_file *elf;
};

/* `fd` stays the caller's. Fails if it is no little-endian ELF file. There is nothing to free. */
int elf_file_read(struct elf_file *file, int fd, struct error *error);

/* Sets the ID, unless it is known, from the notes in this part of any file. */
void elf_read_build_id(struct build_id *id, int fd, uint64_t offset, uint64_t size);

/* Finds where the code at `address` is in the file. Returns false if there is none. */
static inline bool elf_code_offset(const struct elf_file *file, uint64_t address, uint64_t *offset)
{
	for (const struct extent *at = file->segments; at < file->segments + file->segment_count;
	     at++) {
		*offset = address - at->address + at->offset;
		if (address - at->address < at->size)
			return true;
	}
	return false;
}

/* Finds the part of a core file (/proc/kcore) from `address` to the end of its segment. */
int elf_core_extent(int fd, uint64_t address, struct extent *extent, struct error *error);

#endif
