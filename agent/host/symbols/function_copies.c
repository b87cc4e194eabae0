#include "agent/host/symbols/function_copies.h"

#include <dwarf.h>

#include "agent/host/symbols/array.h"

enum { MAX_DEPTH = 256 };

/* The numbers are from 1. */
struct copy_range {
	uint64_t start, end;
	size_t copy;
	size_t around; /* the nearest earlier range that holds this one's start, or 0 */
};

struct body {
	uint64_t entry;
	size_t order;
	Dwarf_Die die;
};

struct copy_reader {
	struct function_copies *copies;
	const struct line_table *lines;
	struct source_paths *paths;
	struct body *bodies;
	size_t body_count;
	bool is_short_of_memory;
};

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static unsigned number_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), &number)
		       ? 0
		       : (unsigned)number;
}

static const char *name_of(Dwarf_Die *function)
{
	static const unsigned sources[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name,
					    DW_AT_name };
	const char *name = NULL;

	for (size_t i = 0; !name && i < COUNT_OF(sources); i++)
		name = text_of(function, sources[i]);
	return name ? name : "";
}

/* Reads a pair of attributes, such as DW_AT_call_file and DW_AT_call_line. */
static struct source_frame frame_of(struct source_paths *paths, Dwarf_Die *die, unsigned file_name,
				    unsigned line_name)
{
	struct source_frame frame = { "", "", number_of(die, line_name) };
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Die unit;

	if (!dwarf_formudata(dwarf_attr_integrate(die, file_name, &attribute), &number) &&
	    dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL))
		frame.file = source_paths_find(paths, &unit, number);
	return frame;
}

/* Without a word on that, a function in several parts is entered at the first that is listed. */
static uint64_t entry_of(Dwarf_Die *die)
{
	Dwarf_Addr base, start = 0, end, entry;
	Dwarf_Attribute attribute;

	if (!dwarf_formaddr(dwarf_attr(die, DW_AT_entry_pc, &attribute), &entry))
		return entry & ~UINT64_C(1);
	return dwarf_ranges(die, 0, &base, &start, &end) > 0 ? start & ~UINT64_C(1) : 0;
}

static bool is_incidental(Dwarf_Die *die, const char *name)
{
	return dwarf_hasattr_integrate(die, DW_AT_artificial) || !strncmp(name, "_ZZ", 3) ||
	       strstr(name, "$u7b$$u7b$closure");
}

/* gcc says that the rest of a split function is called from that function's own declaration. */
static bool is_rest(Dwarf_Die *die, const struct function_copy *copy,
		    const struct function_copy *caller)
{
	return copy->call.line == copy->declaration.line &&
	       number_of(die, DW_AT_call_column) == number_of(die, DW_AT_decl_column) &&
	       !strcmp(copy->declaration.function, caller->declaration.function);
}

/* Returns its number, or 0. */
static size_t add_copy(struct copy_reader *reader, Dwarf_Die *die, size_t caller)
{
	struct function_copies *copies = reader->copies;
	struct function_copy copy = {
		.entry.start = entry_of(die),
		.declaration = frame_of(reader->paths, die, DW_AT_decl_file, DW_AT_decl_line),
		.call = frame_of(reader->paths, die, DW_AT_call_file, DW_AT_call_line),
		.caller = caller,
	};
	Dwarf_Addr base, start, end;

	copy.entry.end = copy.entry.start;
	copy.declaration.function = name_of(die);
	copy.is_incidental = is_incidental(die, copy.declaration.function);
	copy.is_rest = caller && is_rest(die, &copy, &copies->items[caller - 1]);
	if (!ARRAY_APPEND(copies->items, copies->count, copy)) {
		reader->is_short_of_memory = true;
		return 0;
	}
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		struct copy_range range = { start & ~UINT64_C(1), end, copies->count, 0 };

		if (start >= end || !line_table_sequence(reader->lines, range.start))
			continue;
		if (copy.entry.start >= range.start && copy.entry.start < end)
			copies->items[copies->count - 1].entry.end = end;
		reader->is_short_of_memory |=
			!ARRAY_APPEND(copies->ranges, copies->range_count, range);
	}
	return copies->count;
}

static void add_inlined(struct copy_reader *reader, Dwarf_Die *parent, size_t caller,
			unsigned depth)
{
	Dwarf_Die die;

	if (!caller || depth == MAX_DEPTH)
		return;
	for (int ended = dwarf_child(parent, &die); !ended; ended = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine)
			add_inlined(reader, &die, add_copy(reader, &die, caller), depth + 1);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
			 tag == DW_TAG_catch_block)
			add_inlined(reader, &die, caller, depth + 1);
	}
}

static int note_body(Dwarf_Die *die, void *context)
{
	struct copy_reader *reader = context;
	struct body body = { entry_of(die), reader->body_count, *die };

	if (line_table_sequence(reader->lines, body.entry))
		reader->is_short_of_memory |=
			!ARRAY_APPEND(reader->bodies, reader->body_count, body);
	return DWARF_CB_OK;
}

static int compare_bodies(const void *left, const void *right)
{
	const struct body *a = left, *b = right;

	return a->entry != b->entry ? compare64(a->entry, b->entry) : compare64(a->order, b->order);
}

static int compare_ranges(const void *left, const void *right)
{
	const struct copy_range *a = left, *b = right;

	return a->start != b->start ? compare64(a->start, b->start) : compare64(a->copy, b->copy);
}

/* Goes outwards from the range with that number to the first that holds the address. */
static size_t range_around(const struct function_copies *copies, size_t number, uint64_t address)
{
	while (number && address >= copies->ranges[number - 1].end)
		number = copies->ranges[number - 1].around;
	return number;
}

int function_copies_read(struct function_copies *copies, Dwarf_Die *unit,
			 const struct line_table *lines, struct source_paths *paths)
{
	struct copy_reader reader = { .copies = copies, .lines = lines, .paths = paths };

	*copies = (struct function_copies){ 0 };
	dwarf_getfuncs(unit, note_body, &reader, 0);
	array_sort(reader.bodies, reader.body_count, sizeof(*reader.bodies), compare_bodies);
	for (size_t i = 0; i < reader.body_count; i++) {
		struct body *body = &reader.bodies[i];

		if (!i || body->entry != body[-1].entry)
			add_inlined(&reader, &body->die, add_copy(&reader, &body->die, 0), 0);
	}
	free(reader.bodies);
	array_sort(copies->ranges, copies->range_count, sizeof(*copies->ranges), compare_ranges);
	for (size_t i = 0; i < copies->range_count; i++)
		copies->ranges[i].around = range_around(copies, i, copies->ranges[i].start);
	return reader.is_short_of_memory ? -1 : 0;
}

void function_copies_fini(struct function_copies *copies)
{
	free(copies->items);
	free(copies->ranges);
}

const struct function_copy *function_copies_at(const struct function_copies *copies,
					       uint64_t address)
{
	size_t number = range_around(copies,
				     array_count_up_to(copies->ranges, copies->range_count,
						       sizeof(*copies->ranges), address),
				     address);

	return number ? &copies->items[copies->ranges[number - 1].copy - 1] : NULL;
}
