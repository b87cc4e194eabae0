/*
 * Makes one connection's stream out of the feed's lines. The feed has each window's detail in the
 * forms that any client has asked for: as `detail` lines, as frames that need no other window, or
 * both. A tailor passes on one form, and leaves out of the frames what its own connection has been
 * told. So a client that joins late, or misses windows, lacks nothing that later frames refer to.
 */
#ifndef AGENT_COMPACT_TAILOR_H
#define AGENT_COMPACT_TAILOR_H

#include "agent/compact/record.h"
#include "agent/protocol/protocol.h"

/* As bits. */
enum stream_form { FORM_PLAIN = 1, FORM_COMPACT = 2 };

/* A line that is this and a digit, the bits of its forms, goes before each window's detail. */
enum { FORMS_NOTICE = '#' };

/* A path's description may grow when the one before it is left out. */
enum { TAILOR_BYTES = STREAM_MAX_LINE + RECORD_MAX_BYTES };

/* A tailor that is all zero gives plain lines. */
struct tailor {
	struct repacker *repacker;                     /* NULL unless it gives the compact form */
	bool drops_frames, drops_counts, drops_detail; /* of the present window */
};

/*
 * Changes to the compact form, with frames of rows from the next window on. COMPACT_ANNOUNCEMENT
 * must go first. Beside what a packer does, it takes 13 KiB. Returns false, and stays plain, if
 * memory is short or the build lacks CONFIG_COMPACT.
 */
bool tailor_make_compact(struct tailor *tailor);

static inline enum stream_form tailor_form(const struct tailor *tailor)
{
	return tailor->repacker ? FORM_COMPACT : FORM_PLAIN;
}

/* Frees what it holds. */
void tailor_fini(struct tailor *tailor);

/* Rewrites whole lines, of up to STREAM_MAX_LINE bytes in all. Their new size may be zero. */
size_t tailor_rewrite(struct tailor *tailor, char lines[TAILOR_BYTES], size_t size);

#endif
