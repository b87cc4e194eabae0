/* Writes rows as `detail` lines: arrays of numbers, with addresses as offsets into functions. */
#ifndef AGENT_PROTOCOL_DETAIL_WRITER_H
#define AGENT_PROTOCOL_DETAIL_WRITER_H

#include "agent/output/json.h"
#include "agent/protocol/protocol.h"
#include "decode/model/row.h"

/* The name of the array for each type of row; NULL for types that are not detail. */
extern const char *const detail_names[ROW_TYPES];

/* A row of `calls` ends in a list, so it cannot grow. This array has the rest of each such row. */
#define DETAIL_CALL_EXTRAS "call_extras"

#define DETAIL_START "{\"type\":\"detail\",\"window\":"

/* An open line of an array whose rows are only numbers, and are nearly all of a stream. */
struct number_line {
	size_t used; /* 0 if it is not open */
	char text[STREAM_MAX_LINE];
};

enum { LINE_BLOCKS, LINE_EDGES, LINE_PATHS, LINE_CALLS, NUMBER_LINES };

/* Starts as all zero but for the first two fields. */
struct detail_writer {
	void (*emit)(struct detail_writer *writer, const char *line, size_t size);
	uint64_t window;
	uint64_t lines; /* emitted; the owner resets it */

	/* Either the line in `json` is open, or any of `numbers`, whose order does not matter. */
	struct json json;
	const char *array; /* the name in `json`, if that is not empty */
	uint32_t last_stack[CALL_MAX_DEPTH], last_depth;
	char buffer[STREAM_MAX_LINE];
	struct number_line numbers[NUMBER_LINES], extras;
};

/*
 * Adds a row to an open line, first emitting lines if need be. Blocks, edges, paths and calls may
 * come mixed, and still fill their lines. Ignores a type that has no name above.
 */
void detail_put(struct detail_writer *writer, const struct row *row);

/* Writes the elements of one row to `writer->json`. It may be called twice for the row. */
typedef void detail_row_writer(struct detail_writer *writer, const void *row);

/* The same as detail_put() for a row of any array. Pass the same pointer for each of its rows. */
void detail_add(struct detail_writer *writer, const char *array, detail_row_writer *write,
		const void *row);

/* Emits the open lines, if there are any. */
void detail_flush(struct detail_writer *writer);

/* Whether a whole line that starts with DETAIL_START has one of the arrays in `detail_names`. */
bool detail_line_has_counts(const char *line);

/* Ends a row that has a build ID with the fingerprint that stands in for it, if there is one. */
void detail_write_fingerprint(struct json *json, const struct build_id *id);

#endif
