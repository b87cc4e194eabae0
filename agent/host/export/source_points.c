#include "agent/host/export/source_points.h"

#include <stdio.h>

#include "agent/cli/command.h"
#include "agent/host/code/executed.h"
#include "agent/host/symbols/array.h"

enum { FOLDS_NAMED = 4 };

struct point_reader {
	struct source_points *points;
	const struct run_counts *run;
	uint64_t image;
	struct binary *binary;
	uint64_t last_symbol; /* the start of the last that has become a function */
	struct source_frame folds[FOLDS_NAMED];
	size_t fold_count;
	bool is_short_of_memory;
};

static int compare_targets(const struct edge_key *a, const struct edge_key *b)
{
	return a->to_image != b->to_image ? compare64(a->to_image, b->to_image)
					  : compare64(a->to, b->to);
}

static int compare_edges(const void *left, const void *right)
{
	const struct top_k_row *const *a = left, *const *b = right;

	return compare_targets(edge_key_of(*a), edge_key_of(*b));
}

int run_counts_init(struct run_counts *run, struct export *export, struct error *error)
{
	*run = (struct run_counts){ 0 };
	if (executed_build(&run->executed, export->profile, &export->binaries, error) ||
	    branches_build(&run->branches, export, error))
		return -1;
	run->edges = profile_heaviest(export->profile, PROFILE_EDGES, 0, &run->edge_count);
	if (!run->edges)
		return fail(error, "out of memory");
	qsort(run->edges, run->edge_count, sizeof(const struct top_k_row *), compare_edges);
	return 0;
}

void run_counts_fini(struct run_counts *run)
{
	free(run->edges);
	table_fini(&run->branches);
	table_fini(&run->executed);
}

/* A function may start with a loop, whose turns are no entries. */
static uint64_t count_entries(const struct point_reader *reader, struct span entry)
{
	const struct run_counts *run = reader->run;
	const struct edge_key wanted = { .to_image = reader->image, .to = entry.start };
	uint64_t count = executed_count(&run->executed, reader->image, entry.start);
	size_t at = 0;

	for (size_t end = count ? run->edge_count : 0; at < end;) {
		size_t middle = at + (end - at) / 2;

		if (compare_targets(edge_key_of(run->edges[middle]), &wanted) < 0)
			at = middle + 1;
		else
			end = middle;
	}
	for (; count && at < run->edge_count; at++) {
		const struct top_k_row *edge = run->edges[at];
		const struct edge_key *key = edge_key_of(edge);

		if (compare_targets(key, &wanted))
			break;
		if (edge_info_of(edge)->kind == BRANCH_JUMP && key->from_image == reader->image &&
		    key->from >= entry.start && key->from < entry.end)
			count -= min64(count - 1, edge->weight);
	}
	return count;
}

static void add_point(struct point_reader *reader, struct point point)
{
	if (point.frame.line && *point.frame.file)
		reader->is_short_of_memory |=
			!ARRAY_APPEND(reader->points->items, reader->points->count, point);
}

/*
 * The compiler may split a function in two. Only the first part is entered by the source's calls.
 */
static bool names_later_part(const char *symbol)
{
	return strstr(symbol, ".part.") || strstr(symbol, ".cold");
}

static bool is_later_part(const struct point_reader *reader, const struct function_copy *copy)
{
	if (copy->caller)
		return copy->is_rest;
	return names_later_part(binary_linker_name(
		reader->binary, symbols_find(&reader->binary->symbols, copy->entry.start).symbol));
}

static void add_line(struct point_reader *reader, const struct source_place *place, uint64_t count)
{
	struct point point = { POINT_LINE, place->frame, count, .copy = place->copy };

	point.frame.function = place->copy->is_incidental ? place->copy->declaration.function : "";
	add_point(reader, point);
}

static uint64_t count_at(const struct point_reader *reader, uint64_t address)
{
	return executed_count(&reader->run->executed, reader->image, address);
}

/* For assembly, and for DWARF whose other file is missing, the symbols tell the functions. */
static void add_by_symbol(struct point_reader *reader, const struct source_place *place)
{
	struct symbol_match match = symbols_find(&reader->binary->symbols, place->address);
	const char *name = binary_linker_name(reader->binary, match.symbol);
	struct source_frame frame = { name, place->frame.file, place->frame.line };

	add_point(reader,
		  (struct point){ POINT_LINE, frame, .count = count_at(reader, place->address) });
	if (!*name || match.start != place->address || match.start == reader->last_symbol ||
	    names_later_part(name))
		return;
	reader->last_symbol = match.start;
	add_point(reader,
		  (struct point){ POINT_FUNCTION, frame,
				  count_entries(reader, (struct span){ match.start, match.end }),
				  .has_body = true });
}

static void add_entry(struct point_reader *reader, const struct source_place *place)
{
	const struct function_copy *copy = place->copy;
	uint64_t count = is_later_part(reader, copy) ? 0 : count_entries(reader, copy->entry);

	add_line(reader, place, count);
	if (place->kind == PLACE_ENTRY)
		add_point(reader, (struct point){ POINT_FUNCTION, place->frame, count,
						  .has_body = !copy->caller });
}

static void add_place(void *context, const struct source_place *place)
{
	struct point_reader *reader = context;
	const struct function_copy *copy = place->copy;
	bool is_declared = copy && !copy->is_incidental && copy->declaration.line &&
			   *copy->declaration.function;

	if (place->kind == PLACE_FOLDED) {
		if (reader->fold_count++ < FOLDS_NAMED)
			reader->folds[reader->fold_count - 1] = place->frame;
	} else if (is_declared && place->kind != PLACE_STATEMENT) {
		add_entry(reader, place);
	} else if (place->kind == PLACE_ENTRY) {
		if (copy && copy->is_incidental && *place->frame.function)
			add_point(reader, (struct point){ POINT_FUNCTION, place->frame,
							  count_entries(reader, copy->entry),
							  .copy = copy });
	} else if (is_declared || (copy && copy->is_incidental)) {
		add_line(reader, place, count_at(reader, place->address));
	} else {
		add_by_symbol(reader, place);
	}
}

static void add_branch(struct point_reader *reader, struct debug_info *info,
		       const struct branch *branch)
{
	struct source_frame frames[SOURCE_MAX_FRAMES];

	if (!debug_info_frames(info, branch->address, frames) ||
	    debug_info_is_folded(info, branch->address))
		return;
	/* The line gets a point too, as no statement need start there. */
	add_point(reader, (struct point){ POINT_LINE, *frames, .branch = branch });
	add_point(reader, (struct point){ POINT_BRANCH, *frames,
					  branch->taken + branch->fell_through, .branch = branch });
}

static int compare_places(const struct point *a, const struct point *b)
{
	int order = a->frame.file == b->frame.file ? 0 : strcmp(a->frame.file, b->frame.file);

	order = order ? order : compare64(a->frame.line, b->frame.line);
	return order ? order : compare64(a->kind, b->kind);
}

static unsigned declared_at(const struct point *point)
{
	return point->copy ? point->copy->declaration.line : 0;
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;
	int order = compare_places(a, b);

	if (order)
		return order;
	if (a->kind == POINT_FUNCTION)
		return strcmp(a->frame.function, b->frame.function);
	if (a->kind == POINT_BRANCH)
		return compare64(a->branch->address, b->branch->address);
	order = compare64(declared_at(a), declared_at(b));
	return order ? order : compare64((uintptr_t)a->copy, (uintptr_t)b->copy);
}

/*
 * Within one copy of its function, a line ran as often as its busiest statement. The copies add up.
 * Two functions on one line do not, and nor do statements that were moved out of their own copy.
 */
static struct point merge_line(const struct point *first, const struct point *end)
{
	struct point line = { POINT_LINE, first->frame, 0, NULL, NULL, false };
	const char *stray = NULL;
	uint64_t in_copy = 0, in_function = 0;
	bool is_own = false;

	for (const struct point *at = first; at < end; at++) {
		if (at > first && at->copy != at[-1].copy) {
			in_function =
				declared_at(at) == declared_at(at - 1) ? in_function + in_copy : 0;
			in_copy = 0;
		}
		in_copy = max64(in_copy, at->count);
		line.count = max64(line.count, in_function + in_copy);
		if (!at->branch && !*at->frame.function)
			is_own = true;
		else if (!at->branch && (!stray || strcmp(at->frame.function, stray) < 0))
			stray = at->frame.function;
	}
	line.frame.function = is_own || !stray ? "" : stray;
	return line;
}

static bool is_incidental(const struct point *point)
{
	return point->kind == POINT_FUNCTION && point->copy;
}

/*
 * A function that the source does not declare, such as an implicit constructor, is listed only if
 * it starts on the line of one that is. Otherwise that one would get the credit for the line.
 */
static void drop_lone_incidentals(struct source_points *points)
{
	struct point *all = points->items;
	size_t kept = 0;

	for (size_t first = 0, end; first < points->count; first = end) {
		bool has_declared = false;

		for (end = first; end < points->count && !compare_places(&all[first], &all[end]);
		     end++)
			has_declared |= !is_incidental(&all[end]);
		if (has_declared)
			memmove(all + kept, all + first, (end - first) * sizeof(*all));
		kept += has_declared ? end - first : 0;
	}
	points->count = kept;
}

/* A line none of whose statements ran has the count of its first branch that was reached. */
static void merge_points(struct source_points *points)
{
	struct point *all = points->items, *line = NULL;
	size_t kept = 0;

	array_sort(all, points->count, sizeof(*all), compare_points);
	drop_lone_incidentals(points);
	for (size_t first = 0, end; first < points->count; first = end) {
		struct point point = all[first];

		for (end = first + 1; end < points->count; end++) {
			if ((point.kind == POINT_LINE ? compare_places(&point, &all[end])
						      : compare_points(&point, &all[end])) != 0)
				break;
			point.count += all[end].count;
			point.has_body |= all[end].has_body;
		}
		if (point.kind == POINT_LINE) {
			point = merge_line(&all[first], &all[end]);
			line = &all[kept];
		} else if (point.kind == POINT_BRANCH && line && !line->count) {
			line->count = point.count;
		}
		all[kept++] = point;
	}
	points->count = kept;
}

static void warn_of_folds(const struct point_reader *reader, const char *path)
{
	char list[NAME_MAX_BYTES / 2] = "";

	for (size_t i = 0; i < min_size(FOLDS_NAMED, reader->fold_count); i++)
		snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s:%u", i ? ", " : "",
			 basename(reader->folds[i].file), reader->folds[i].line);
	log_message("warning: %zu functions of %s are left out, as identical code folding has "
		    "merged them and no trace can tell which ran: %s%s; link with --icf=none",
		    reader->fold_count, path, list,
		    reader->fold_count > FOLDS_NAMED ? ", ..." : "");
}

int source_points_read(struct source_points *points, struct export *export,
		       const struct run_counts *run, uint64_t image, struct error *error)
{
	const struct image_info *about = profile_image(export->profile, image);
	struct debug_info *info = export_debug_info(export, image);
	struct point_reader reader = {
		.points = points,
		.run = run,
		.image = image,
		.binary = binaries_find(&export->binaries, about->path, &about->build_id),
	};

	*points = (struct source_points){ 0 };
	if (!info)
		return 0;
	if (debug_info_visit(info, add_place, &reader))
		log_message("warning: some lines of %s are left out: its DWARF is damaged, or "
			    "memory is short",
			    about->path);
	for (uint32_t i = 1; i < run->branches.count; i++)
		if (branch_at(&run->branches, i)->image == image)
			add_branch(&reader, info, branch_at(&run->branches, i));
	if (reader.fold_count)
		warn_of_folds(&reader, about->path);
	merge_points(points);
	return reader.is_short_of_memory ? fail(error, "out of memory") : 0;
}
