/*
 * Takes CoreSight's 16-byte frames apart into each tracer's bytes.
 *
 * The last byte of a frame holds a flag for each even byte. An even byte is a new trace ID if its
 * low bit is set; otherwise it is data, and the flag is its true low bit.
 */
#ifndef DECODE_DEMUX_DEFORMATTER_H
#define DECODE_DEMUX_DEFORMATTER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "decode/base/bytes.h"

enum {
	FRAME_SIZE = 16,
	FRAME_SLACK = 16, /* bytes that may be read after the input, and written after a stream's */
	TRACE_IDS = 128,
	NO_TRACE_ID = TRACE_IDS, /* until the first frame that names one */
};

/* Says which frame a stream's bytes came from, from `offset` on. */
struct frame_mark {
	uint32_t offset, frame;
};

/* Where one tracer's bytes go. */
struct id_stream {
	uint8_t *start, *out;
	struct frame_mark *mark; /* the next to write, at each change to this stream; may be NULL */
};

struct deformatter {
	struct id_stream *streams[TRACE_IDS + 1];
	/*
	 * Finds the stream for an ID that has none. It must have room for the rest of the input.
	 */
	struct id_stream *(*open_stream)(struct deformatter *deformatter, unsigned id);
	unsigned id;
};

/* ID 0 is padding, and those from 0x70 on are reserved. */
static inline bool trace_id_is_valid(uint64_t id)
{
	return id > 0 && id < 0x70;
}

/* Whether this is the frame that a driver writes where trace was lost. */
static inline bool frame_is_barrier(const uint8_t *frame)
{
	const uint64_t half = UINT64_C(0x7fffffff7fffffff);

	return load64(frame) == half && load64(frame + 8) == half;
}

/*
 * Unpacks `count` frames, or up to a barrier.
 * Returns how many came before it. A stream gets at most one mark a frame.
 */
size_t deformat(struct deformatter *deformatter, const uint8_t *frames, size_t count);

#endif
