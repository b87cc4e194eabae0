/* What the writers of the export formats share. docs/exports.md describes each format. */
#ifndef AGENT_HOST_EXPORT_EXPORT_H
#define AGENT_HOST_EXPORT_EXPORT_H

#include "agent/host/code/source_text.h"
#include "agent/host/export/window_series.h"
#include "agent/host/symbols/binaries.h"
#include "agent/profile/shares.h"
#include "agent/report/format.h"

/* The function that is given the instructions whose detail was folded or never arrived. */
#define UNATTRIBUTED "[unattributed]"

struct export
{
	struct row_consumer consumer;
	struct window_series series;
	const struct report_settings *settings;
	struct binaries binaries;
	struct source_search sources;
	struct error objdump_problem; /* why some code has no disassembly; its text may be "" */
	const struct profile *profile;
	uint64_t start_time_ns, duration_ns; /* on the wall clock; zero if unknown */
	FILE *to;                            /* the caller checks it for errors */
};

/* Writes one format to `export->to`. */
typedef int export_writer(struct export *export, struct error *error);

export_writer bolt_write, callgrind_write, cobertura_write, coverage_view_write, folded_write,
	html_write, lcov_write, lines_view_write, offset_lists_write, perfetto_write, pprof_write;

/* Returns NULL if the host has no DWARF for the image. */
struct debug_info *export_debug_info(struct export *export, uint64_t image);

/* Writes the file that declares a function, or "", and returns the line, or 0. */
unsigned export_declaration(struct export *export, const struct function_info *function,
			    char path[NAME_MAX_BYTES]);

/* Whether --image names this image, or was not given. */
bool export_wants_image(const struct export *export, const struct image_info *image);

/* Finds the hottest image that is wanted. */
int export_choose_image(const struct export *export, uint64_t *image, struct error *error);

/* The cost that is in none of the profile's call paths. */
struct cost export_remainder(const struct profile *profile);

#endif
