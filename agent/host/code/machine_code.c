#include "agent/host/code/machine_code.h"

#include <stdlib.h>
#include <unistd.h>

#include "decode/arch/a64.h"
#include "decode/arch/aarch32.h"
#include "decode/base/file.h"
#include "decode/image/elf_symbols.h"

struct code_mapping {
	uint64_t address;
	enum code_kind kind;
};

/* If memory is short, the rest are left out. */
static void add_mapping(void *context, uint64_t address, char letter)
{
	struct machine_code *code = context;

	if (code->mapping_count == code->mapping_room) {
		size_t room = 2 * code->mapping_room + KIB;
		struct code_mapping *mappings =
			reallocarray(code->mappings, room, sizeof(*mappings));

		if (!mappings)
			return;
		code->mappings = mappings;
		code->mapping_room = room;
	}
	code->mappings[code->mapping_count++] =
		(struct code_mapping){ address, (enum code_kind)letter };
}

/* Of several at one address the last counts, so code goes after data. */
static int compare_mappings(const void *left, const void *right)
{
	const struct code_mapping *a = left, *b = right;

	return a->address != b->address ? compare64(a->address, b->address)
					: (b->kind == CODE_DATA) - (a->kind == CODE_DATA);
}

int machine_code_open(struct machine_code *code, struct binaries *binaries,
		      const struct image_info *image, struct error *error)
{
	*code = (struct machine_code){ 0 };
	code->fd = binaries_open_code(binaries, image, &code->elf, error);
	if (code->fd < 0)
		return -1;
	code->default_kind = code->elf.is_64bit ? CODE_A64 : CODE_DATA;

	const struct binary *binary = binaries_find(binaries, image->path, &image->build_id);

	elf_visit_mapping_symbols(binary->fd, &binary->elf, add_mapping, code);
	if (code->mapping_count)
		qsort(code->mappings, code->mapping_count, sizeof(*code->mappings),
		      compare_mappings);
	return 0;
}

void machine_code_close(struct machine_code *code)
{
	close(code->fd);
	free(code->mappings);
}

/* How many mappings start at or before the address. */
static size_t mappings_before(const struct machine_code *code, uint64_t address)
{
	size_t low = 0, high = code->mapping_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (code->mappings[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static size_t read_code(const struct machine_code *code, uint64_t address, uint8_t *bytes,
			size_t size)
{
	for (unsigned i = 0; i < code->elf.segment_count; i++) {
		const struct extent *segment = &code->elf.segments[i];
		uint64_t within = address - segment->address;

		if (within < segment->size)
			return file_read_at(code->fd, bytes, min_size(size, segment->size - within),
					    segment->offset + within);
	}
	return 0;
}

/* Reads four bytes, though the instruction may have only two. */
static struct instruction read_instruction(const uint8_t *bytes, enum code_kind kind,
					   struct aarch32_reader *reader)
{
	if (kind == CODE_A64)
		return (struct instruction){
			.bits = load32(bytes),
			.size = A64_SIZE,
			.is_conditional_branch = a64_classify(load32(bytes), false).is_conditional
		};

	struct aarch32_instruction read = aarch32_read(reader, bytes);

	return (struct instruction){ .bits = read.bits,
				     .size = read.size,
				     .is_conditional_branch = read.is_conditional };
}

static void visit_stretch(const struct machine_code *code, struct span span, enum code_kind kind,
			  instruction_visitor *visit, void *context)
{
	enum { BATCH = 1024 };
	uint8_t bytes[BATCH + A32_SIZE] = { 0 };
	struct aarch32_reader reader = { .address = (uint32_t)span.start | (kind == CODE_T32) };

	for (size_t at = 1; at && span.start < span.end; span.start += at) {
		size_t size =
			read_code(code, span.start, bytes, min_size(BATCH, span.end - span.start));

		for (at = 0;
		     at + (kind == CODE_T32 ? t32_size(load16(bytes + at)) : A32_SIZE) <= size;) {
			struct instruction instruction =
				read_instruction(bytes + at, kind, &reader);

			instruction.address = span.start + at;
			visit(context, &instruction);
			at += instruction.size;
		}
	}
}

void machine_code_visit(const struct machine_code *code, struct span span,
			instruction_visitor *visit, void *context)
{
	for (size_t next = mappings_before(code, span.start); span.start < span.end; next++) {
		enum code_kind kind = next ? code->mappings[next - 1].kind : code->default_kind;
		uint64_t end = next < code->mapping_count
				       ? min64(code->mappings[next].address, span.end)
				       : span.end;

		if (kind != CODE_DATA)
			visit_stretch(code, (struct span){ span.start, end }, kind, visit, context);
		span.start = end;
	}
}
