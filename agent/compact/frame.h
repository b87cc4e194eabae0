/*
 * The frames of the compact form: lines that start with FRAME_MARK and then a kind.
 * docs/protocol.md describes them.
 *
 * A frame of rows holds records (agent/compact/record.h), and then a checksum. A frame of text
 * stands for one JSON line. It holds, escaped from its kind on: the size of its texts, in two
 * bytes; the texts, deflated; any coded rows; and the CRC-32 of the JSON line followed by all the
 * above.
 */
#ifndef AGENT_COMPACT_FRAME_H
#define AGENT_COMPACT_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "agent/protocol/protocol.h"

enum { COMPACT_VERSION = 3 };

/* Stands before the first frame, so that a reader of an earlier version stops and says why. */
#define COMPACT_ANNOUNCEMENT STREAM_START ",\"protocol\":3}"
#define COMPACT_ANNOUNCEMENT_LINE COMPACT_ANNOUNCEMENT "\n"

enum { FRAME_MARK = '~', FRAME_HEADER_BYTES = 3, FRAME_CHECKSUM_BYTES = 4 };

enum frame_kind {
	FRAME_FIRST_ROWS = 'F', /* a key: rows that need no frame before them */
	FRAME_ROWS = 'R',       /* rows that need every frame of rows since the last key */
	FRAME_MESSAGE = 'M',    /* any line, as its only text; it needs no frame before it */
	/* Version 2, which is only read: a `detail` line, as a key or needing the last one. */
	FRAME_KEY = 'K',
	FRAME_DETAIL = 'D',
};

/* Whether a line, of any length, is a frame of rows. */
static inline bool frame_has_rows(const char *line)
{
	return line[0] == FRAME_MARK && (line[1] == FRAME_ROWS || line[1] == FRAME_FIRST_ROWS);
}

/* Deflate has no header, a window of 16 KiB, and at each frame's end the empty block left off. */
enum { FRAME_WINDOW_BITS = -14 };
#define FRAME_FLUSH_BYTES "\0\0\xff\xff"

/* Each FRAME_KEY starts the texts again. Those between two take no more than this. */
enum { FRAME_MAX_TEXT_BYTES = 16 << 20 };

/* A byte that needs it is sent as FRAME_ESCAPE, and then itself with FRAME_ESCAPE_FLIP flipped. */
enum { FRAME_ESCAPE = '=', FRAME_ESCAPE_FLIP = 0x40 };

/*
 * Makes a line a FRAME_MESSAGE in place, if it is worth it, and returns its size. Both sizes count
 * the newline, and are at most STREAM_MAX_LINE. It borrows 50 KiB meanwhile, and without that
 * leaves the line as it is.
 */
size_t frame_message(char *line, size_t size);

/* When the next key is due. It starts as all zero, and the owner adds to `bytes`. */
struct key_schedule {
	uint64_t windows, bytes; /* since the last key */
	uint64_t key_bytes;      /* of its own window */
};

/* Call it once for each window after a key's. If it returns true, start again from all zero. */
bool key_is_due(struct key_schedule *schedule);

#endif
