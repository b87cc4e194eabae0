/* One image's functions, lines and branches in the source, with the times that each ran. */
#ifndef AGENT_HOST_EXPORT_SOURCE_POINTS_H
#define AGENT_HOST_EXPORT_SOURCE_POINTS_H

#include "agent/host/export/branches.h"

enum point_kind { POINT_FUNCTION, POINT_LINE, POINT_BRANCH, POINT_KINDS };

struct point {
	enum point_kind kind;
	/* A line names a function only if it is in none that the source declares: a lambda, say. */
	struct source_frame frame;
	uint64_t count;
	const struct branch *branch; /* of POINT_BRANCH */
	const struct function_copy
		*copy; /* one that a line is in; an incidental function's own; or NULL */
	bool has_body; /* a function that is not inlined everywhere */
};

struct source_points {
	struct point *items;
	size_t count;
};

/* What ran, in all the images. */
struct run_counts {
	struct table executed, branches;
	const struct top_k_row **edges; /* by image and target */
	size_t edge_count;
};

/* Warns if the run is incomplete. Release it with run_counts_fini() in any case. */
int run_counts_init(struct run_counts *run, struct export *export, struct error *error);
void run_counts_fini(struct run_counts *run);

/*
 * Gives each point once, by file, line and kind, and the branches of a line by address. There are
 * none if the image has no DWARF. Their strings last until another image is sought. The caller
 * frees the items. Warns of code that is left out.
 */
int source_points_read(struct source_points *points, struct export *export,
		       const struct run_counts *run, uint64_t image, struct error *error);

#endif
