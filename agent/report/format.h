/* What `report` can write, and its way into the host's writers (agent/export/). */
#ifndef AGENT_REPORT_FORMAT_H
#define AGENT_REPORT_FORMAT_H

#include "agent/report/input.h"
#include "agent/view/view.h"

#define FORMAT_NAMES "table|json|html|folded|pprof|callgrind|lcov|autofdo|llvm|bolt"

enum format {
	FORMAT_TABLE,
	FORMAT_JSON,
	FORMAT_HTML,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_CALLGRIND,
	FORMAT_LCOV,
	FORMAT_AUTOFDO,
	FORMAT_LLVM,
	FORMAT_BOLT,
	FORMATS
};

/* One more view, which needs DWARF and so is no part of "all". */
#define REPORT_VIEW_NAMES VIEW_NAMES "|lines"
enum { VIEW_LINES = VIEW_ALL + 1 };

struct report_settings {
	unsigned format; /* enum format */
	const char *output, *image, *mark;
	struct operands inputs;
	struct view_settings view;
	struct input_settings input;
};

/*
 * The writer of every format and view that is not in a board's build. It is a consumer, which must
 * see the profile's rows. `settings` must outlive it.
 */
struct row_consumer *export_new(const struct report_settings *settings,
				struct error *error) OPTIONAL_PART;
int export_write(struct row_consumer *export, FILE *to, const struct profile *profile,
		 struct error *error) OPTIONAL_PART;
void export_free(struct row_consumer *export) OPTIONAL_PART;

#endif
