#include "agent/host/symbols/debug_info.h"

#include <dwarf.h>
#include <stdio.h>

#include "agent/host/symbols/array.h"
#include "agent/host/symbols/dwarf_file.h"
#include "decode/image/demangle.h"

struct compile_unit {
	Dwarf_Die die;
	Dwarf_Die functions_die; /* the same, or in a .dwo file; all zero if that is missing */
	/* These two are filled when first needed. */
	struct line_table lines;
	struct function_copies copies;
	bool is_read;
};

/* libdw's own look-up needs .debug_aranges, which clang leaves out. */
struct unit_range {
	uint64_t start, end;
	size_t unit;
};

struct debug_info {
	struct dwarf_file *file;
	struct span code; /* the linker leaves what it dropped at address 0, or at the very top */
	struct source_paths paths;
	struct compile_unit *units;
	struct unit_range *ranges;
	size_t unit_count, range_count;
	bool is_partial; /* for damage, or lack of memory */
};

static void add_unit(struct debug_info *info, struct compile_unit unit)
{
	Dwarf_Addr base, start, end;

	if (!ARRAY_APPEND(info->units, info->unit_count, unit)) {
		info->is_partial = true;
		return;
	}
	for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit.die, at, &base, &start, &end)) > 0;) {
		struct unit_range range = { start, end, info->unit_count - 1 };

		if (start >= info->code.start && start < min64(end, info->code.end))
			info->is_partial |= !ARRAY_APPEND(info->ranges, info->range_count, range);
	}
}

/* Units that share an inline function all claim the linker's one copy, which is the first's. */
static int compare_ranges(const void *left, const void *right)
{
	const struct unit_range *a = left, *b = right;

	return a->start != b->start ? compare64(a->start, b->start) : compare64(b->unit, a->unit);
}

static const char *dwo_name_of(Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &attribute));

	return name ? name : dwarf_formstring(dwarf_attr(unit, DW_AT_GNU_dwo_name, &attribute));
}

static void index_units(struct debug_info *info, const char *path, struct error *problem)
{
	struct compile_unit unit = { 0 };
	uint8_t type;

	for (Dwarf_CU *at = NULL; !dwarf_get_units(info->file->dwarf, at, &at, NULL, &type,
						   &unit.die, &unit.functions_die);) {
		const char *dwo = unit.die.cu ? dwo_name_of(&unit.die) : NULL;

		if (!dwo)
			unit.functions_die = unit.die;
		else if (!unit.functions_die.cu && !*problem->text)
			error_set(problem,
				  "the DWARF of %s is split, and libdw cannot find or read %s, "
				  "beside "
				  "it or where it was built; inlined functions are unknown",
				  path, dwo);
		if (type == DW_UT_compile || type == DW_UT_skeleton)
			add_unit(info, unit);
	}
	array_sort(info->ranges, info->range_count, sizeof(*info->ranges), compare_ranges);
}

struct debug_info *debug_info_open(const char *path, const struct elf_file *elf,
				   const struct image_search *search, struct error *problem)
{
	struct debug_info *info = calloc(1, sizeof(*info));

	if (!info)
		return NULL;
	info->code = (struct span){ max64(elf->code_start, 1), elf->code_end };
	info->file = dwarf_file_open(path, search, problem);
	if (info->file && !source_paths_init(&info->paths))
		index_units(info, path, problem);
	if (info->range_count)
		return info;
	debug_info_close(info);
	return NULL;
}

void debug_info_close(struct debug_info *info)
{
	if (!info)
		return;
	for (size_t i = 0; i < info->unit_count; i++) {
		line_table_fini(&info->units[i].lines);
		function_copies_fini(&info->units[i].copies);
	}
	free(info->units);
	free(info->ranges);
	source_paths_fini(&info->paths);
	dwarf_file_close(info->file);
	free(info);
}

static struct compile_unit *read_unit(struct debug_info *info, size_t number)
{
	struct compile_unit *unit = &info->units[number];
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (unit->is_read)
		return unit;
	unit->is_read = true;
	if (dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset))
		return unit;

	const Elf_Data *section = dwarf_file_section(info->file, "debug_line");

	if (!section || offset >= section->d_size ||
	    line_table_read(&unit->lines, (const uint8_t *)section->d_buf + offset,
			    section->d_size - (size_t)offset, info->code))
		info->is_partial = true;
	if (unit->functions_die.cu && !info->file->has_only_lines &&
	    function_copies_read(&unit->copies, &unit->functions_die, &unit->lines, &info->paths))
		info->is_partial = true;
	return unit;
}

static struct compile_unit *unit_at(struct debug_info *info, uint64_t address)
{
	size_t count = info ? array_count_up_to(info->ranges, info->range_count,
						sizeof(*info->ranges), address)
			    : 0;

	return count && address < info->ranges[count - 1].end
		       ? read_unit(info, info->ranges[count - 1].unit)
		       : NULL;
}

static struct source_frame frame_of_row(struct debug_info *info, struct compile_unit *unit,
					const struct line_row *row)
{
	return (struct source_frame){ "", source_paths_find(&info->paths, &unit->die, row->file),
				      row->line };
}

size_t debug_info_frames(struct debug_info *info, uint64_t address,
			 struct source_frame frames[SOURCE_MAX_FRAMES])
{
	struct compile_unit *unit = unit_at(info, address);
	const struct line_row *row = unit ? line_table_row(&unit->lines, address) : NULL;
	size_t count = 1;

	if (!row)
		return 0;
	frames[0] = frame_of_row(info, unit, row);
	for (const struct function_copy *copy = function_copies_at(&unit->copies, address); copy;
	     copy = function_copy_caller(&unit->copies, copy)) {
		if (copy->is_rest)
			continue;
		frames[count - 1].function = copy->declaration.function;
		if (!copy->caller || count == SOURCE_MAX_FRAMES)
			break;
		frames[count++] = copy->call;
	}
	return count;
}

bool debug_info_function(struct debug_info *info, uint64_t address, struct source_frame *frame)
{
	struct compile_unit *unit = unit_at(info, address);
	const struct function_copy *copy = unit ? function_copies_at(&unit->copies, address) : NULL;

	while (copy && copy->caller)
		copy = function_copy_caller(&unit->copies, copy);
	if (copy)
		*frame = copy->declaration;
	return copy && *frame->file;
}

/* A sequence of any unit. */
struct claim {
	struct line_sequence *sequence;
	size_t order;
	struct source_frame first;
};

static int compare_claims(const void *left, const void *right)
{
	const struct claim *a = left, *b = right;
	int order = compare64(a->sequence->start, b->sequence->start);

	return order ? order : compare64(a->order, b->order);
}

/* Units may reach one header by several paths. */
static bool is_same_source(const struct source_frame *a, const struct source_frame *b)
{
	return a->line == b->line && !strcmp(basename(a->file), basename(b->file));
}

static void judge_claims(struct claim *claims, size_t count)
{
	array_sort(claims, count, sizeof(*claims), compare_claims);
	for (size_t first = 0, end; first < count; first = end) {
		bool is_folded = false;

		for (end = first + 1;
		     end < count && claims[end].sequence->start == claims[first].sequence->start;
		     end++) {
			bool is_same = is_same_source(&claims[first].first, &claims[end].first);

			claims[end].sequence->is_repeat = is_same;
			is_folded |= !is_same;
		}
		for (size_t i = first; i < end; i++)
			claims[i].sequence->is_folded = is_folded;
	}
}

/* Reads every unit, and marks the sequences that share their code. */
static void find_shared_code(struct debug_info *info)
{
	struct claim *claims = NULL;
	size_t count = 0;

	for (size_t i = 0; i < info->unit_count; i++) {
		struct compile_unit *unit = read_unit(info, i);

		for (size_t j = 0; j < unit->lines.sequence_count; j++) {
			struct line_sequence *sequence = &unit->lines.sequences[j];
			struct claim claim = {
				sequence, count,
				frame_of_row(info, unit, &unit->lines.rows[sequence->first_row])
			};

			info->is_partial |= !ARRAY_APPEND(claims, count, claim);
		}
	}
	judge_claims(claims, count);
	free(claims);
}

/*
 * A statement may start at an instruction of a function that is inlined there, or of its caller. Of
 * the functions around it, the one that is declared last before its line has it.
 */
static const struct function_copy *copy_with(const struct function_copies *copies,
					     const struct source_place *place)
{
	const struct function_copy *best = NULL, *body = NULL;

	for (const struct function_copy *copy = function_copies_at(copies, place->address); copy;
	     copy = function_copy_caller(copies, copy)) {
		const struct source_frame *declared = &copy->declaration;

		body = copy;
		if (declared->line <= place->frame.line &&
		    (!best || declared->line > best->declaration.line) &&
		    !strcmp(declared->file, place->frame.file))
			best = copy;
	}
	return best ? best : body;
}

static void visit_sequence(struct debug_info *info, struct compile_unit *unit,
			   const struct line_sequence *sequence, source_visitor *visit,
			   void *context)
{
	const struct line_row *rows = &unit->lines.rows[sequence->first_row];
	struct source_place last = { 0 };

	if (sequence->is_folded) {
		visit(context, &(struct source_place){ PLACE_FOLDED, sequence->start,
						       frame_of_row(info, unit, rows), NULL });
		return;
	}
	for (const struct line_row *row = rows; row < rows + sequence->row_count; row++) {
		if (!row->is_statement)
			continue;

		struct source_place place = { PLACE_STATEMENT, row->address,
					      frame_of_row(info, unit, row), NULL };

		place.copy = copy_with(&unit->copies, &place);
		if (place.copy && place.copy->entry.start == place.address &&
		    (last.address != place.address || last.copy != place.copy))
			place.kind = PLACE_OPENING;
		visit(context, &place);
		last = place;
	}
}

static void visit_entries(const struct compile_unit *unit, source_visitor *visit, void *context)
{
	for (size_t i = 0; i < unit->copies.count; i++) {
		const struct function_copy *copy = &unit->copies.items[i];
		const struct line_sequence *sequence =
			line_table_sequence(&unit->lines, copy->entry.start);

		if (sequence && !sequence->is_repeat && !sequence->is_folded)
			visit(context, &(struct source_place){ PLACE_ENTRY, copy->entry.start,
							       copy->declaration, copy });
	}
}

int debug_info_visit(struct debug_info *info, source_visitor *visit, void *context)
{
	find_shared_code(info);
	for (size_t i = 0; i < info->unit_count; i++) {
		struct compile_unit *unit = &info->units[i];

		visit_entries(unit, visit, context);
		for (size_t j = 0; j < unit->lines.sequence_count; j++)
			if (!unit->lines.sequences[j].is_repeat)
				visit_sequence(info, unit, &unit->lines.sequences[j], visit,
					       context);
	}
	return info->is_partial ? -1 : 0;
}

bool debug_info_is_folded(struct debug_info *info, uint64_t address)
{
	const struct compile_unit *unit = unit_at(info, address);
	const struct line_sequence *sequence =
		unit ? line_table_sequence(&unit->lines, address) : NULL;

	return sequence && sequence->is_folded;
}

const char *source_function(const struct source_frame *frame, char text[NAME_MAX_BYTES])
{
	snprintf(text, NAME_MAX_BYTES, "%s", frame->function);
	demangle(text, NAME_MAX_BYTES);
	return text;
}
