/*
 * Turns a frame of text (agent/compact/frame.h) back into the JSON line that it was made from. A
 * hostile frame can only be refused; it cannot make the expander crash or grow past a fixed size.
 */
#ifndef AGENT_HOST_COMPACT_LINE_EXPANDER_H
#define AGENT_HOST_COMPACT_LINE_EXPANDER_H

#include "agent/compact/frame.h"

/* One that is all zero is ready, and allocates at the first frame. */
struct line_expander {
	struct expander_state *state;
};

/*
 * Takes a frame without its newline, and returns the JSON line, valid until the next call. Returns
 * NULL for a frame that is damaged or needs a damaged frame.
 */
const char *line_expander_take(struct line_expander *expander, const char *line);

/* Frees what the expander holds, and leaves the expander ready. */
void line_expander_fini(struct line_expander *expander);

#endif
