/* What `report` can write, and the settings of one report. */
#ifndef AGENT_REPORT_FORMAT_H
#define AGENT_REPORT_FORMAT_H

#include "agent/report/input_settings.h"
#include "agent/view/view.h"

/* What a format asks of a report. */
enum format_trait {
	FOLLOWS_VIEW = 1 << 0,  /* --view says what is needed; in every build */
	NEEDS_PATHS = 1 << 1,   /* call paths and block paths */
	NEEDS_BLOCKS = 1 << 2,  /* blocks and edges, which have no process, thread or CPU */
	FOR_ONE_IMAGE = 1 << 3, /* takes --image */
	IS_BINARY = 1 << 4,     /* so not for a terminal */
	SHOWS_THREADS = 1 << 5, /* call paths are always kept apart by thread */
	EXTRAPOLATES = 1 << 6,  /* a sampled run gives estimates in place of its counts */
	FOR_OPTIMISERS = NEEDS_BLOCKS | FOR_ONE_IMAGE | EXTRAPOLATES,
};

/* The one table of formats: an id, the name, its writer in agent/host/export/, and its traits. */
#define FORMAT_TABLE_ROWS(ROW)                                                            \
	ROW(FORMAT_TABLE, "table", view_write, FOLLOWS_VIEW)                              \
	ROW(FORMAT_JSON, "json", view_write, FOLLOWS_VIEW)                                \
	ROW(FORMAT_HTML, "html", html_write, SHOWS_THREADS | NEEDS_PATHS | NEEDS_BLOCKS)  \
	ROW(FORMAT_FOLDED, "folded", folded_write, NEEDS_PATHS | EXTRAPOLATES)            \
	ROW(FORMAT_PPROF, "pprof", pprof_write,                                           \
	    SHOWS_THREADS | NEEDS_PATHS | IS_BINARY | EXTRAPOLATES)                       \
	ROW(FORMAT_CALLGRIND, "callgrind", callgrind_write,                               \
	    NEEDS_PATHS | NEEDS_BLOCKS | EXTRAPOLATES)                                    \
	ROW(FORMAT_PERFETTO, "perfetto", perfetto_write, NEEDS_PATHS)                     \
	ROW(FORMAT_LCOV, "lcov", lcov_write, NEEDS_BLOCKS | FOR_ONE_IMAGE)                \
	ROW(FORMAT_COBERTURA, "cobertura", cobertura_write, NEEDS_BLOCKS | FOR_ONE_IMAGE) \
	ROW(FORMAT_AUTOFDO, "autofdo", offset_lists_write, FOR_OPTIMISERS)                \
	ROW(FORMAT_AUTOFDO_FILE, "autofdo-offsets", offset_lists_write, FOR_OPTIMISERS)   \
	ROW(FORMAT_LLVM, "llvm", offset_lists_write, FOR_OPTIMISERS)                      \
	ROW(FORMAT_BOLT, "bolt", bolt_write, FOR_OPTIMISERS)

#define FORMAT_ID(id, name, writer, traits) id,
#define FORMAT_NAME(id, name, writer, traits) "|" name
#define FORMAT_TRAITS(id, name, writer, traits) traits,

enum format { FORMAT_TABLE_ROWS(FORMAT_ID) };

/* "table|json|...", for an OPTION_CHOICE. */
#define FORMAT_NAMES (&FORMAT_TABLE_ROWS(FORMAT_NAME)[1])

/* Whether the format has this trait. */
static inline bool format_has(enum format format, enum format_trait trait)
{
	static const uint8_t traits[] = { FORMAT_TABLE_ROWS(FORMAT_TRAITS) };

	return traits[format] & trait;
}

/* More views, which need the host's files and so are no part of "all". */
#define REPORT_VIEW_NAMES VIEW_NAMES "|lines|coverage"
enum { VIEW_LINES = VIEW_ALL + 1, VIEW_COVERAGE };

struct report_settings {
	unsigned format; /* enum format */
	const char *output, *image, *mark, *function;
	uint64_t incident;       /* from 1; 0 for the whole profile */
	uint64_t from_ns, to_ns; /* of a capture's timeline; 0 for its start and its end */
	struct operands inputs;
	struct view_settings view;
	struct input_settings input;
};

/* Whether the report is the coverage view, as a table or as JSON. */
static inline bool report_shows_coverage(const struct report_settings *settings)
{
	return format_has(settings->format, FOLLOWS_VIEW) && settings->view.view == VIEW_COVERAGE;
}

#endif
