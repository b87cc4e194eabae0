/*
 * One unit's DWARF line program, versions 2 to 5, as sequences of rows.
 *
 * libdw sorts all of a unit's rows by address. The rows of code that the linker dropped or merged
 * then lie among those of live code, and nothing tells them apart. So they are read here.
 */
#ifndef AGENT_HOST_SYMBOLS_LINE_TABLE_H
#define AGENT_HOST_SYMBOLS_LINE_TABLE_H

#include "decode/model/row.h"

struct line_row {
	uint64_t address;
	uint32_t line;
	uint32_t file : 31; /* as dwarf_filesrc() numbers them */
	uint32_t is_statement : 1;
};

/* The rows of one stretch of code, of which there is at least one. */
struct line_sequence {
	uint64_t start, end;
	size_t first_row, row_count;
	bool is_repeat; /* an earlier sequence, perhaps another unit's, has the same code and source
			 */
	bool is_folded; /* another has the same code, for other source */
};

struct line_table {
	struct line_row *rows;
	struct line_sequence *sequences; /* by address, and then in the program's order */
	size_t row_count, sequence_count;
};

/*
 * Reads the program at the start of `bytes`, and keeps the sequences that start within `code`.
 * Returns -1 if it is damaged or memory is short; the table then has the sequences before that.
 * The two flags are left to the caller. Release it with line_table_fini() in either case.
 */
int line_table_read(struct line_table *table, const uint8_t *bytes, size_t size, struct span code);

void line_table_fini(struct line_table *table);

/* The first sequence that holds the address, or NULL. */
const struct line_sequence *line_table_sequence(const struct line_table *table, uint64_t address);

/* The row that the instruction at the address belongs to, or NULL. */
const struct line_row *line_table_row(const struct line_table *table, uint64_t address);

#endif
