/* lcov's tracefile: every statement and function in the DWARF, with the times that it ran. */
#include <inttypes.h>
#include <stdlib.h>

#include "agent/host/export/executed.h"
#include "agent/host/export/export.h"
#include "agent/view/table.h"

/* A statement, or a function if the frame names one. */
struct point {
	struct source_frame frame;
	uint64_t count;
};

struct points {
	const struct table *executed;
	uint64_t image;
	struct point *points;
	size_t count, room;
	bool is_short_of_memory;
};

static void add_point(void *context, uint64_t address, const struct source_frame *frame)
{
	struct points *coverage = context;

	if (!frame->line || !*frame->file)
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
	coverage->points[coverage->count++] =
		(struct point){ *frame,
				executed_count(coverage->executed, coverage->image, address) };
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
	const struct source_frame *a = &((const struct point *)left)->frame,
				  *b = &((const struct point *)right)->frame;
	int order = compare_files(a, b);

	order = order ? order : compare64(a->line, b->line);
	return order ? order : strcmp(a->function, b->function);
}

/* A line ran as often as its busiest statement; a function, as often as all its copies. */
static void merge_points(struct points *coverage)
{
	struct point *points = coverage->points;
	size_t kept = 0;

	qsort(points, coverage->count, sizeof(*points), compare_points);
	for (size_t i = 0; i < coverage->count; i++) {
		if (!kept || compare_points(&points[kept - 1], &points[i]))
			points[kept++] = points[i];
		else if (*points[i].frame.function)
			points[kept - 1].count += points[i].count;
		else
			points[kept - 1].count = max64(points[kept - 1].count, points[i].count);
	}
	coverage->count = kept;
}

static void write_named(FILE *to, const char *field, uint64_t number, const char *name)
{
	fprintf(to, "%s:%" PRIu64 ",", field, number);
	table_put_name(to, name, 0);
	fputc('\n', to);
}

static void write_points(FILE *to, const struct point *at, const struct point *end,
			 bool of_functions)
{
	const char *kind = of_functions ? "FN" : "L";
	size_t found = 0, hit = 0;

	for (; at < end; at++) {
		if (of_functions != (*at->frame.function != '\0'))
			continue;
		found++;
		hit += at->count > 0;
		if (of_functions) {
			write_named(to, "FN", at->frame.line, at->frame.function);
			write_named(to, "FNDA", at->count, at->frame.function);
		} else {
			fprintf(to, "DA:%u,%" PRIu64 "\n", at->frame.line, at->count);
		}
	}
	fprintf(to, "%sF:%zu\n%sH:%zu\n", kind, found, kind, hit);
}

static void write_files(FILE *to, const struct point *points, size_t count)
{
	char path[NAME_MAX_BYTES];

	for (const struct point *first = points, *end = first; first < points + count;
	     first = end) {
		while (end < points + count && !compare_files(&first->frame, &end->frame))
			end++;
		fputs("TN:\nSF:", to);
		table_put_name(to, source_path(&first->frame, path), 0);
		fputc('\n', to);
		write_points(to, first, end, true);
		write_points(to, first, end, false);
		fputs("end_of_record\n", to);
	}
}

/* Returns how many points it wrote, or -1 if memory is short. */
static ssize_t write_image(struct export *export, const struct table *executed, uint64_t image)
{
	struct points coverage = { .executed = executed, .image = image };
	struct debug_info *info = export_debug_info(export, image);

	if (info)
		debug_info_visit(info, add_point, &coverage);
	if (coverage.count) {
		merge_points(&coverage);
		write_files(export->to, coverage.points, coverage.count);
	}
	free(coverage.points);
	return coverage.is_short_of_memory ? -1 : (ssize_t)coverage.count;
}

static int write_images(struct export *export, const struct table *executed, struct error *error)
{
	bool has_any = false;

	for (uint32_t i = 1; i < executed->count; i++) {
		uint64_t image = executed_at(executed, i)->image;

		if (image == executed_at(executed, i - 1)->image ||
		    !export_wants_image(export, profile_image(export->profile, image)))
			continue;

		ssize_t points = write_image(export, executed, image);

		if (points < 0)
			return fail(error, "out of memory");
		has_any |= points > 0;
	}
	return has_any ? 0
		       : fail(error, "coverage needs source lines, and no DWARF was found; build "
				     "with -g, and give --sysroot or --debug-dir");
}

int lcov_write(struct export *export, struct error *error)
{
	const struct profile *profile = export->profile;
	struct table executed;
	uint64_t hottest;

	if (export_choose_image(export, &hottest, error) ||
	    executed_build(&executed, profile, error))
		return -1;
	if (!totals_are_complete(&profile->totals))
		log_warning("the run is incomplete, so a line shown as not run may have");

	int result = write_images(export, &executed, error);

	table_fini(&executed);
	return result;
}
