/* The table of functions that a Go program keeps for its tracebacks, from Go 1.2 on. */
#ifndef DECODE_IMAGE_GO_TABLE_H
#define DECODE_IMAGE_GO_TABLE_H

#include "decode/image/elf_symbols.h"

/* The sections that bear on it. Start with all zero. */
struct go_sections {
	bool is_go;
	struct extent table;       /* absent if another linker has merged it into `constants` */
	struct extent constants;   /* .data.rel.ro */
	struct extent relocations; /* .rela.dyn */
};

/* Places are offsets in the file. */
struct go_table {
	int fd;
	struct extent names;
	uint64_t count;
	uint64_t index;   /* a pair of fields for each function: its start, and its record */
	uint64_t records; /* which the latter counts from */
	uint64_t text;    /* the address that the former counts from */
	unsigned field_size;
};

/* Call it for each section of a file. */
void go_sections_note(struct go_sections *sections, const char *name, struct extent extent);

/* Returns whether there is one. Sets `error` only for a Go program whose table it cannot read. */
bool go_table_find(struct go_table *table, struct open_elf file, const struct go_sections *sections,
		   struct error *error);

/* Visits each function. Its `name` is an offset in `names`. */
void go_table_visit(const struct go_table *table, elf_function_visitor *visit, void *context);

#endif
