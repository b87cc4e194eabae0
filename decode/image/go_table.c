#include "decode/image/go_table.h"

#include <elf.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

/* A table starts with one of these, two zeros, and the sizes of an instruction and a pointer. */
#define SINCE_GO_1_2 0xfffffffbU
#define SINCE_GO_1_16 0xfffffffaU
#define SINCE_GO_1_18 0xfffffff0U
#define SINCE_GO_1_20 0xfffffff1U

enum { PREFIX_SIZE = 8, INSTRUCTION_SIZE = 4 };

/* The words after that. Go 1.16 has no TEXT_START, and Go 1.2 only the first. */
enum { FUNCTIONS, FILES, TEXT_START, NAMES, UNITS, FILE_NAMES, PC_DATA, INDEX, HEADER_WORDS };

void go_sections_note(struct go_sections *sections, const char *name, struct extent extent)
{
	if (strstr(name, ".gopclntab"))
		sections->table = extent;
	else if (!strcmp(name, ".data.rel.ro"))
		sections->constants = extent;
	else if (!strcmp(name, ".rela.dyn") || !strcmp(name, ".rela"))
		sections->relocations = extent;
	sections->is_go |= sections->table.size || !strcmp(name, ".go.buildinfo") ||
			   !strcmp(name, ".note.go.buildid");
}

static uint64_t read_number(int fd, uint64_t offset, unsigned size)
{
	uint64_t value = 0;

	file_read_at(fd, &value, size, offset);
	return value;
}

/* lld leaves an address out of a position-independent file, for the loader to fill in. */
static uint64_t relocated_value(int fd, const struct extent *relocations, uint64_t address)
{
	Elf64_Rela batch[256];
	size_t size;

	for (uint64_t at = 0;
	     (size = file_read_at(fd, batch, min_size(sizeof(batch), relocations->size - at),
				  relocations->offset + at));
	     at += size)
		for (size_t i = 0; i < size / sizeof(*batch); i++)
			if (batch[i].r_offset == address)
				return (uint64_t)batch[i].r_addend;
	return 0;
}

static uint64_t start_of(const struct go_table *table, int fd, uint64_t number)
{
	return table->text +
	       read_number(fd, table->index + 2 * number * table->field_size, table->field_size);
}

/* Returns whether `place` starts with a table whose functions are within the file's code. */
static bool read_header(struct go_table *table, int fd, struct extent place,
			const struct go_sections *sections)
{
	unsigned word = sections->is_64bit ? 8 : 4;
	uint64_t prefix = read_number(fd, place.offset, PREFIX_SIZE), words[HEADER_WORDS];
	uint32_t version = (uint32_t)prefix;
	bool is_relative = version == SINCE_GO_1_18 || version == SINCE_GO_1_20;

	if (prefix >> 32 != (word << 24 | INSTRUCTION_SIZE << 16) ||
	    !(is_relative || version == SINCE_GO_1_16 || version == SINCE_GO_1_2))
		return false;
	for (uint64_t i = 0; i < HEADER_WORDS; i++)
		words[i] = read_number(fd,
				       place.offset + PREFIX_SIZE +
					       word * (i - (i > TEXT_START && !is_relative)),
				       word);
	if (version == SINCE_GO_1_2) {
		words[NAMES] = 0;
		words[UNITS] = place.size;
		words[INDEX] = PREFIX_SIZE + word;
	}
	*table = (struct go_table){
		.names = { 0, place.offset + words[NAMES], words[UNITS] - words[NAMES] },
		.count = words[FUNCTIONS],
		.index = place.offset + words[INDEX],
		.records = place.offset + (version == SINCE_GO_1_2 ? 0 : words[INDEX]),
		.text = is_relative ? words[TEXT_START] : 0,
		.field_size = is_relative ? 4 : word,
	};
	if (words[NAMES] >= words[UNITS] || words[UNITS] > place.size ||
	    words[INDEX] > place.size || !table->count ||
	    table->count > (place.size - words[INDEX]) / 2 / table->field_size)
		return false;
	if (is_relative && !table->text && sections->is_64bit)
		table->text =
			relocated_value(fd, &sections->relocations,
					place.address + PREFIX_SIZE + (uint64_t)word * TEXT_START);
	/* Without that address, the functions can be placed only if no other code is among them. */
	if (is_relative && !table->text &&
	    start_of(table, fd, table->count) + 16 > sections->text.size)
		table->text = sections->text.address;
	return start_of(table, fd, 0) >= sections->code_start &&
	       start_of(table, fd, table->count) <= sections->code_end;
}

static bool search_constants(struct go_table *table, int fd, const struct go_sections *sections)
{
	const struct extent *all = &sections->constants;
	uint32_t words[4 * KIB];
	size_t size;

	for (uint64_t at = 0;
	     (size = file_read_at(fd, words, min_size(sizeof(words), all->size - at),
				  all->offset + at));
	     at += size) {
		for (size_t i = 0; i < size / sizeof(*words); i++) {
			uint64_t skipped = at + i * sizeof(*words);

			if (words[i] >= SINCE_GO_1_18 && words[i] <= SINCE_GO_1_2 &&
			    read_header(table, fd,
					(struct extent){ all->address + skipped,
							 all->offset + skipped,
							 all->size - skipped },
					sections))
				return true;
		}
	}
	return false;
}

struct go_table go_table_find(int fd, const struct go_sections *sections)
{
	struct go_table table;

	if (sections->table.size ? read_header(&table, fd, sections->table, sections)
				 : search_constants(&table, fd, sections))
		return table;
	return (struct go_table){ .is_damaged = true };
}

/* For reading through a part of the file in small steps. */
struct window {
	uint64_t offset;
	size_t size;
	uint8_t bytes[4 * KIB];
};

/* Past the end of the file, it is zero. */
static uint64_t number_at(struct window *window, int fd, uint64_t offset, unsigned size)
{
	uint64_t value = 0;

	if (offset < window->offset || offset - window->offset + size > window->size) {
		window->offset = offset;
		window->size = file_read_at(fd, window->bytes, sizeof(window->bytes), offset);
	}
	if (window->size >= size)
		memcpy(&value, window->bytes + (offset - window->offset), size);
	return value;
}

void go_table_visit(const struct go_table *table, int fd, go_function_visitor *visit, void *context)
{
	uint64_t field = table->field_size;
	struct window index = { 0 }, records = { 0 };

	for (uint64_t i = 0, at = table->index; i < table->count; i++, at += 2 * field) {
		uint64_t start = number_at(&index, fd, at, table->field_size);
		uint64_t record = number_at(&index, fd, at + field, table->field_size);
		uint64_t end = number_at(&index, fd, at + 2 * field, table->field_size);
		/* A record has the start again, and then the name. */
		uint64_t name = number_at(&records, fd, table->records + record + field, 4);

		if (start < end && name < table->names.size)
			visit(context, table->text + start, end - start, (uint32_t)name);
	}
}
