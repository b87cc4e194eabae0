#include "agent/host/symbols/line_table.h"

#include <dwarf.h>

#include "agent/host/symbols/array.h"

struct line_program {
	const uint8_t *at, *end;
	bool has_failed;
	/* From the header. */
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	bool starts_as_statement;
	const uint8_t *operand_counts; /* from opcode 1 */
	/* The sequence that is being read. */
	struct line_row row;
	size_t first_row;
	struct line_table *table;
	struct span code;
};

static const uint8_t *take_bytes(struct line_program *program, uint64_t size)
{
	program->has_failed |= size > (uint64_t)(program->end - program->at);
	if (program->has_failed)
		return NULL;
	program->at += size;
	return program->at - size;
}

static uint64_t take_fixed(struct line_program *program, size_t size)
{
	const uint8_t *bytes = take_bytes(program, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, min_size(size, sizeof(value)));
	return value;
}

static uint64_t take_leb128(struct line_program *program, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned shift = 0;

	do {
		byte = take_fixed(program, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += shift < 64 ? 7 : 0;
	} while (byte & 0x80);
	return is_signed && (byte & 0x40) && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* Leaves the reader at the first opcode. The lists of folders and files are libdw's to read. */
static void read_header(struct line_program *program)
{
	uint64_t length = take_fixed(program, 4);
	size_t offset_size = length == UINT32_MAX ? 8 : 4;

	if (offset_size == 8)
		length = take_fixed(program, 8);
	if (length <= (uint64_t)(program->end - program->at))
		program->end = program->at + length;

	uint64_t version = take_fixed(program, 2);

	take_bytes(program, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */

	uint64_t header_size = take_fixed(program, offset_size);
	const uint8_t *header = program->at;

	program->instruction_size = (uint8_t)take_fixed(program, 1);
	take_bytes(program, version >= 4); /* operations in an instruction, which on Arm is one */
	program->starts_as_statement = take_fixed(program, 1);
	program->line_base = (int8_t)take_fixed(program, 1);
	program->line_range = (uint8_t)take_fixed(program, 1);
	program->opcode_base = (uint8_t)take_fixed(program, 1);
	program->operand_counts = take_bytes(program, program->opcode_base - UINT64_C(1));
	program->has_failed |= version < 2 || version > 5 || !program->line_range;
	program->at = header;
	take_bytes(program, header_size);
}

static void begin_sequence(struct line_program *program)
{
	program->row = (struct line_row){ .line = 1,
					  .file = 1,
					  .is_statement = program->starts_as_statement };
	program->first_row = program->table->row_count;
}

static void add_row(struct line_program *program)
{
	struct line_table *table = program->table;

	program->has_failed |= !ARRAY_APPEND(table->rows, table->row_count, program->row);
}

static void end_sequence(struct line_program *program)
{
	struct line_table *table = program->table;
	struct line_sequence sequence = { .end = program->row.address,
					  .first_row = program->first_row };

	/* A row at the very end has no instruction, and its address is the next function's. */
	while (table->row_count > sequence.first_row &&
	       table->rows[table->row_count - 1].address >= sequence.end)
		table->row_count--;
	sequence.row_count = table->row_count - sequence.first_row;
	sequence.start = sequence.row_count ? table->rows[sequence.first_row].address : 0;
	if (sequence.row_count && sequence.start >= program->code.start &&
	    sequence.start < program->code.end)
		program->has_failed |=
			!ARRAY_APPEND(table->sequences, table->sequence_count, sequence);
	else
		table->row_count = sequence.first_row;
	begin_sequence(program);
}

static void run_extended(struct line_program *program)
{
	uint64_t size = take_leb128(program, false);
	uint64_t opcode = size ? take_fixed(program, 1) : 0;

	if (opcode == DW_LNE_set_address)
		program->row.address = take_fixed(program, min_size(SIZE_MAX, size - 1));
	else
		take_bytes(program, size - (size > 0));
	if (opcode == DW_LNE_end_sequence)
		end_sequence(program);
}

static void run_standard(struct line_program *program, unsigned opcode)
{
	struct line_row *row = &program->row;

	switch (opcode) {
	case DW_LNS_copy:
		add_row(program);
		break;
	case DW_LNS_advance_pc:
		row->address += take_leb128(program, false) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)take_leb128(program, true);
		break;
	case DW_LNS_set_file:
		row->file = take_leb128(program, false) & INT32_MAX;
		break;
	case DW_LNS_negate_stmt:
		row->is_statement = !row->is_statement;
		break;
	case DW_LNS_const_add_pc:
		row->address += (uint64_t)(UINT8_MAX - program->opcode_base) / program->line_range *
				program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->address += take_fixed(program, 2);
		break;
	default:
		for (unsigned left = program->operand_counts[opcode - 1]; left; left--)
			take_leb128(program, false);
	}
}

static void run_special(struct line_program *program, unsigned number)
{
	program->row.address += (uint64_t)number / program->line_range * program->instruction_size;
	program->row.line += (uint32_t)(program->line_base + (int)(number % program->line_range));
	add_row(program);
}

static int compare_sequences(const void *left, const void *right)
{
	const struct line_sequence *a = left, *b = right;

	return a->start != b->start ? compare64(a->start, b->start)
				    : compare64(a->first_row, b->first_row);
}

int line_table_read(struct line_table *table, const uint8_t *bytes, size_t size, struct span code)
{
	struct line_program program = {
		.at = bytes, .end = bytes + size, .table = table, .code = code
	};

	*table = (struct line_table){ 0 };
	read_header(&program);
	begin_sequence(&program);
	while (!program.has_failed && program.at < program.end) {
		unsigned opcode = *program.at++;

		if (opcode >= program.opcode_base)
			run_special(&program, opcode - program.opcode_base);
		else if (opcode)
			run_standard(&program, opcode);
		else
			run_extended(&program);
	}
	array_sort(table->sequences, table->sequence_count, sizeof(*table->sequences),
		   compare_sequences);
	return program.has_failed ? -1 : 0;
}

void line_table_fini(struct line_table *table)
{
	free(table->rows);
	free(table->sequences);
}

const struct line_sequence *line_table_sequence(const struct line_table *table, uint64_t address)
{
	const struct line_sequence *all = table->sequences;
	size_t count = array_count_up_to(all, table->sequence_count, sizeof(*all), address);

	while (count > 1 && all[count - 2].start == all[count - 1].start)
		count--;
	return count && address < all[count - 1].end ? &all[count - 1] : NULL;
}

const struct line_row *line_table_row(const struct line_table *table, uint64_t address)
{
	const struct line_sequence *sequence = line_table_sequence(table, address);
	const struct line_row *rows = sequence ? &table->rows[sequence->first_row] : NULL;
	size_t count =
		rows ? array_count_up_to(rows, sequence->row_count, sizeof(*rows), address) : 0;

	return count ? &rows[count - 1] : NULL;
}
