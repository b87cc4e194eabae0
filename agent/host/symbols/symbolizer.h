/*
 * A row filter that names a stripped board's functions from the host's symbols.
 *
 * The board finds where functions start from unwind tables. Where those lack entries, it reports a
 * run of functions as one, which is split again here: blocks, edges and block paths by address, and
 * a frame by where its caller's branches led. If they led to several, the frame stays an address.
 * Where the board has taken one function for several, those pieces are joined.
 */
#ifndef AGENT_HOST_SYMBOLS_SYMBOLIZER_H
#define AGENT_HOST_SYMBOLS_SYMBOLIZER_H

#include "agent/host/symbols/binaries.h"
#include "decode/base/table.h"

struct symbolizer {
	struct row_consumer consumer;
	struct row_consumer *next;
	bool is_wanted; /* the user has said where symbols are; otherwise rows pass unchanged */
	uint64_t instructions, unnamed; /* in the rows that have passed unchanged */
	struct binaries binaries;
	/* When one is full, further images stay unnamed, and further runs unsplit. */
	struct table images, runs, entries;
};

/* `settings` and `next` must outlive it. A failure leaves nothing held. */
int symbolizer_init(struct symbolizer *symbolizer, const struct decode_settings *settings,
		    struct row_consumer *next, struct error *error);

/* Closes the host's files. The struct may be all zero. */
void symbolizer_fini(struct symbolizer *symbolizer);

#endif
