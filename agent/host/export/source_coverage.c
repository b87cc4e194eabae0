#include "agent/host/export/source_coverage.h"

#include <stdlib.h>

#include "agent/host/code/executed.h"

static void visit_files(const struct source_points *points, const struct image_info *image,
			covered_file_visitor *visit, void *context)
{
	for (size_t i = 0; i < points->count;) {
		struct covered_file file = { .path = points->items[i].frame.file,
					     .image = image,
					     .points = &points->items[i] };

		for (; i < points->count && !strcmp(points->items[i].frame.file, file.path); i++) {
			const struct point *at = &points->items[i];

			file.sums.found[at->kind] += at->branch ? 2 : 1;
			file.sums.hit[at->kind] +=
				at->branch ? branch_ways(at->branch) : at->count > 0;
		}
		file.end = &points->items[i];
		visit(context, &file);
	}
}

static int visit_images(struct export *export, const struct run_counts *run,
			covered_file_visitor *visit, void *context, struct error *error)
{
	bool has_any = false;

	for (uint32_t i = 1; i < run->executed.count; i++) {
		uint64_t id = executed_at(&run->executed, i)->image;
		struct source_points points;

		if (id == executed_at(&run->executed, i - 1)->image ||
		    !export_wants_image(export, profile_image(export->profile, id)))
			continue;

		int result = source_points_read(&points, export, run, id, error);

		if (!result)
			visit_files(&points, profile_image(export->profile, id), visit, context);
		has_any |= points.count > 0;
		free(points.items);
		if (result)
			return -1;
	}
	return has_any ? 0
		       : fail(error, "coverage needs source lines, and no DWARF was found; build "
				     "with -g, and give --sysroot or --debug-dir");
}

int source_coverage_visit(struct export *export, covered_file_visitor *visit, void *context,
			  struct error *error)
{
	struct run_counts run;
	bool has_failed = run_counts_init(&run, export, error) ||
			  visit_images(export, &run, visit, context, error);

	run_counts_fini(&run);
	return has_failed ? -1 : 0;
}
