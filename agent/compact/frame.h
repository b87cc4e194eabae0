/*
 * The compact form of the stream, in which each long JSON line is replaced by a frame: a shorter
 * line that expands to the same bytes. docs/protocol.md describes it.
 *
 * A frame is FRAME_MARK and then, escaped: its kind; the size of its texts, in two bytes; the
 * texts, deflated; the coded rows; and the CRC-32 of the JSON line followed by all the above.
 */
#ifndef AGENT_COMPACT_FRAME_H
#define AGENT_COMPACT_FRAME_H

#include <stdbool.h>
#include <stdint.h>

#include "agent/protocol/protocol.h"

/* Stands before the first frame, so that a reader of the first version stops and says why. */
#define COMPACT_ANNOUNCEMENT STREAM_START ",\"protocol\":2}"
#define COMPACT_ANNOUNCEMENT_LINE COMPACT_ANNOUNCEMENT "\n"

#define DETAIL_START "{\"type\":\"detail\",\"window\":"

enum { FRAME_MARK = '~', FRAME_HEADER_BYTES = 3, FRAME_CHECKSUM_BYTES = 4 };

enum frame_kind {
	FRAME_MESSAGE = 'M', /* any line, as its only text; it needs no frame before it */
	FRAME_KEY = 'K',     /* a detail line, coded with nothing remembered */
	FRAME_DETAIL = 'D',  /* a detail line, which needs every frame since the last key */
};

/* Deflate has no header, a window of 16 KiB, and at each frame's end the empty block left off. */
enum { FRAME_WINDOW_BITS = -14 };
#define FRAME_FLUSH_BYTES "\0\0\xff\xff"

/* Each key starts the texts again. Those between two keys take no more than this. */
enum { FRAME_MAX_TEXT_BYTES = 16 << 20 };

/* A byte that needs it is sent as FRAME_ESCAPE, and then itself with FRAME_ESCAPE_FLIP flipped. */
enum { FRAME_ESCAPE = '=', FRAME_ESCAPE_FLIP = 0x40 };

/* Line endings, a terminator, and the two bytes that pause a serial line. */
static inline bool frame_needs_escape(uint8_t byte)
{
	enum { XON = 0x11, XOFF = 0x13 };

	return !byte || byte == '\n' || byte == '\r' || byte == XON || byte == XOFF ||
	       byte == FRAME_ESCAPE;
}

#endif
