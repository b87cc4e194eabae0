/*
 * Turns a stream in any form into JSON lines. Frames of rows become the `detail` lines that the
 * agent would have written, and the `window` line after them gets their number. If any of them was
 * lost, it gets a number that cannot be right.
 *
 * A hostile frame can only be refused; it cannot make the expander crash or grow past a fixed size.
 */
#ifndef AGENT_HOST_COMPACT_EXPANDER_H
#define AGENT_HOST_COMPACT_EXPANDER_H

#include "agent/compact/record.h"
#include "agent/host/compact/line_expander.h"

/* Starts as all zero but for `on_line`, and allocates at the first frame. */
struct expander {
	/* Gets a line without its newline, or NULL for a frame that is damaged or needs one that
	 * was. */
	void (*on_line)(struct expander *expander, const char *line);
	/* Optional. Gets what frames of rows hold, as an unpacker gives it, before the lines. */
	struct window_consumer *tap;
	bool is_from_rows; /* whether the line that `on_line` has now is made of those */

	struct line_expander lines;
	struct row_expansion *rows;
};

/* Takes a line without its newline. */
void expander_take(struct expander *expander, const char *line);

/* Frees what the expander holds, and leaves it ready for another stream. */
void expander_fini(struct expander *expander);

#endif
