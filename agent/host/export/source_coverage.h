/*
 * Every function, line and branch in the DWARF, with the times that it ran: for lcov and Cobertura.
 */
#ifndef AGENT_HOST_EXPORT_SOURCE_COVERAGE_H
#define AGENT_HOST_EXPORT_SOURCE_COVERAGE_H

#include "agent/host/export/source_points.h"

/* How many lines and branches there are, and how many ran. A branch counts as its two ways. */
struct coverage_sums {
	uint64_t found[POINT_KINDS], hit[POINT_KINDS];
};

/* The points are in order of line. Each branch follows its line's point, in order of address. */
struct covered_file {
	const char *path;
	const struct image_info *image;
	const struct point *points, *end;
	struct coverage_sums sums;
};

typedef void covered_file_visitor(void *context, const struct covered_file *file);

/*
 * Visits each source file of each image that ran and is wanted; the file lasts for the call. Fails
 * if none has DWARF, and warns if the run is incomplete.
 */
int source_coverage_visit(struct export *export, covered_file_visitor *visit, void *context,
			  struct error *error);

#endif
