/*
 * Turns JSON lines into frames of text (agent/compact/frame.h), one for one. It is for a host that
 * saves in the compact form what did not come to it as frames of rows.
 */
#ifndef AGENT_HOST_COMPACT_LINE_COMPACTOR_H
#define AGENT_HOST_COMPACT_LINE_COMPACTOR_H

#include <stddef.h>

#include "agent/compact/frame.h"

struct compactor;

/* A compactor takes up to 3 MiB. Returns NULL if memory is short. */
struct compactor *compactor_new(void);

/* Takes NULL. */
void compactor_free(struct compactor *compactor);

/* Says that the reader will not have the frames so far, as in a new file. */
void compactor_restart(struct compactor *compactor);

/*
 * Rewrites whole lines in place, each with its newline, and returns their new size, which is no
 * larger. COMPACT_ANNOUNCEMENT must have gone before the first line.
 */
size_t compactor_rewrite(struct compactor *compactor, char *lines, size_t size);

#endif
