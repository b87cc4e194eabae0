#include "agent/host/export/source_coverage.h"

#include <stdlib.h>

#include "agent/host/code/executed.h"

/* The points of one image at a time. */
struct points {
	struct export *export;
	struct table executed, branches;
	uint64_t image;
	struct point *points;
	size_t count, room;
	bool is_short_of_memory;
};

static void add_point(struct points *coverage, struct point point)
{
	if (!point.frame.line || !*point.frame.file)
		return;
	if (coverage->count == coverage->room) {
		size_t room = 2 * coverage->room + KIB;
		struct point *points = reallocarray(coverage->points, room, sizeof(*points));

		coverage->is_short_of_memory |= !points;
		if (!points)
			return;
		coverage->points = points;
		coverage->room = room;
	}
	coverage->points[coverage->count++] = point;
}

static void add_statement_or_function(void *context, uint64_t address,
				      const struct source_frame *frame)
{
	struct points *coverage = context;

	add_point(coverage,
		  (struct point){ *frame->function ? POINT_FUNCTION : POINT_LINE, *frame,
				  executed_count(&coverage->executed, coverage->image, address),
				  NULL });
}

/* The function's line gets a point too, as no statement need start there. */
static void add_branch(struct points *coverage, struct debug_info *info,
		       const struct branch *branch)
{
	struct source_frame frames[SOURCE_MAX_FRAMES];

	if (!debug_info_frames(info, branch->address, frames))
		return;
	frames->function = "";
	add_point(coverage, (struct point){ POINT_LINE, *frames, 0, NULL });
	add_point(coverage, (struct point){ POINT_BRANCH, *frames,
					    branch->taken + branch->fell_through, branch });
}

static int compare_files(const struct source_frame *a, const struct source_frame *b)
{
	char path_a[NAME_MAX_BYTES], path_b[NAME_MAX_BYTES];

	if (a->file == b->file && a->folder == b->folder)
		return 0;
	return strcmp(source_path(a, path_a), source_path(b, path_b));
}

static int compare_points(const void *left, const void *right)
{
	const struct point *a = left, *b = right;
	int order = compare_files(&a->frame, &b->frame);

	order = order ? order : compare64(a->frame.line, b->frame.line);
	order = order ? order : compare64(a->kind, b->kind);
	if (order)
		return order;
	return a->branch ? compare64(a->branch->address, b->branch->address)
			 : strcmp(a->frame.function, b->frame.function);
}

/*
 * A function ran as often as all its copies. A line ran as often as its busiest statement or, if
 * none of those did, as its first branch that was reached.
 */
static void merge_points(struct points *coverage)
{
	struct point *points = coverage->points;
	size_t kept = 0, line = 0;

	qsort(points, coverage->count, sizeof(*points), compare_points);
	for (size_t i = 0; i < coverage->count; i++) {
		if (!kept || compare_points(&points[kept - 1], &points[i]))
			points[kept++] = points[i];
		else if (points[i].kind == POINT_FUNCTION)
			points[kept - 1].count += points[i].count;
		else
			points[kept - 1].count = max64(points[kept - 1].count, points[i].count);
		if (points[i].kind == POINT_LINE)
			line = kept - 1;
		else if (points[i].kind == POINT_BRANCH && !points[line].count)
			points[line].count = points[i].count;
	}
	coverage->count = kept;
}

static void visit_files(const struct points *coverage, covered_file_visitor *visit, void *context)
{
	const struct point *end = coverage->points + coverage->count;
	char path[NAME_MAX_BYTES];

	for (const struct point *at = coverage->points; at < end;) {
		struct covered_file file = { .path = source_path(&at->frame, path),
					     .image = profile_image(coverage->export->profile,
								    coverage->image),
					     .points = at };

		for (; at < end && !compare_files(&file.points->frame, &at->frame); at++) {
			file.sums.found[at->kind] += at->branch ? 2 : 1;
			file.sums.hit[at->kind] +=
				at->branch ? branch_ways(at->branch) : at->count > 0;
		}
		file.end = at;
		visit(context, &file);
	}
}

static void gather_image(struct points *coverage, uint64_t image)
{
	struct debug_info *info = export_debug_info(coverage->export, image);

	coverage->image = image;
	coverage->count = 0;
	if (!info)
		return;
	debug_info_visit(info, add_statement_or_function, coverage);
	for (uint32_t i = 1; i < coverage->branches.count; i++)
		if (branch_at(&coverage->branches, i)->image == image)
			add_branch(coverage, info, branch_at(&coverage->branches, i));
}

static int visit_images(struct points *coverage, covered_file_visitor *visit, void *context,
			struct error *error)
{
	const struct table *executed = &coverage->executed;
	const struct export *export = coverage->export;
	bool has_any = false;

	for (uint32_t i = 1; i < executed->count; i++) {
		uint64_t image = executed_at(executed, i)->image;

		if (image == executed_at(executed, i - 1)->image ||
		    !export_wants_image(export, profile_image(export->profile, image)))
			continue;
		gather_image(coverage, image);
		if (coverage->is_short_of_memory)
			return fail(error, "out of memory");
		if (!coverage->count)
			continue;
		merge_points(coverage);
		visit_files(coverage, visit, context);
		has_any = true;
	}
	return has_any ? 0
		       : fail(error, "coverage needs source lines, and no DWARF was found; build "
				     "with -g, and give --sysroot or --debug-dir");
}

int source_coverage_visit(struct export *export, covered_file_visitor *visit, void *context,
			  struct error *error)
{
	struct points coverage = { .export = export };

	if (executed_build(&coverage.executed, export->profile, &export->binaries, error))
		return -1;

	int result = branches_build(&coverage.branches, export, error);

	if (!result) {
		result = visit_images(&coverage, visit, context, error);
		table_fini(&coverage.branches);
	}
	free(coverage.points);
	table_fini(&coverage.executed);
	return result;
}
