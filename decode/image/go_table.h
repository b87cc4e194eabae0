/* The table of functions that a Go program keeps for its tracebacks, from Go 1.2 on. */
#ifndef DECODE_IMAGE_GO_TABLE_H
#define DECODE_IMAGE_GO_TABLE_H

#include <stdbool.h>

#include "decode/image/extent.h"

/* What bears on it in an ELF file. Start with all zero. */
struct go_sections {
	bool is_go, is_64bit;
	struct extent table;       /* absent if another linker has merged it into `constants` */
	struct extent constants;   /* .data.rel.ro */
	struct extent relocations; /* .rela.dyn */
	struct extent text;
	uint64_t code_start, code_end;
};

/* Places are offsets in the file. */
struct go_table {
	uint64_t count;   /* zero if the file has none */
	uint64_t index;   /* a pair of fields for each function: its start, and its record */
	uint64_t records; /* which the latter counts from */
	uint64_t text;    /* the address that the former counts from */
	struct extent names;
	unsigned field_size;
	bool is_damaged; /* or of an unknown form */
};

/* Call it for each section of a file. */
void go_sections_note(struct go_sections *sections, const char *name, struct extent extent);

/* Reads the header of a Go program's table. */
struct go_table go_table_find(int fd, const struct go_sections *sections);

/* Visits each function. Its `name` is an offset in `names`. */
typedef void go_function_visitor(void *context, uint64_t start, uint64_t size, uint32_t name);
void go_table_visit(const struct go_table *table, int fd, go_function_visitor *visit,
		    void *context);

#endif
