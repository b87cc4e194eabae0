#include "agent/compact/frame.h"

#include <string.h>
#include <zlib.h>

/* Line endings, a terminator, and the two bytes that pause a serial line. */
static bool needs_escape(uint8_t byte)
{
	enum { XON = 0x11, XOFF = 0x13 };

	return !byte || byte == '\n' || byte == '\r' || byte == XON || byte == XOFF ||
	       byte == FRAME_ESCAPE;
}

/*
 * Adds the checksum to a frame of text, which must have room for it, and writes the frame over its
 * line. Returns the new size; or 0, with the line as it was, if the frame would be longer. Neither
 * size counts a newline.
 */
static size_t replace_line(uint8_t *frame, size_t frame_size, char *line, size_t size)
{
	uLong of_line = crc32(0, (const Bytef *)line, (uInt)size);
	uint32_t checksum = (uint32_t)crc32(of_line, frame, (uInt)frame_size);
	size_t used = 1;

	memcpy(frame + frame_size, &checksum, sizeof(checksum));
	frame_size += sizeof(checksum);
	for (size_t i = 0; i < frame_size; i++)
		used += 1U + needs_escape(frame[i]);
	if (used > size)
		return 0;
	*line++ = FRAME_MARK;
	for (size_t i = 0; i < frame_size; i++) {
		if (needs_escape(frame[i])) {
			*line++ = FRAME_ESCAPE;
			frame[i] ^= FRAME_ESCAPE_FLIP;
		}
		*line++ = (char)frame[i];
	}
	return used;
}

size_t frame_message(char *line, size_t size)
{
	enum { WINDOW_BITS = -13, MEMORY_LEVEL = 4, LEAST_WORTH_FRAMING = 256 };
	uint8_t frame[STREAM_MAX_LINE];
	z_stream deflater = { .next_in = (Bytef *)line,
			      .avail_in = (uInt)size - 1,
			      .next_out = frame + FRAME_HEADER_BYTES,
			      .avail_out =
				      sizeof(frame) - FRAME_HEADER_BYTES - FRAME_CHECKSUM_BYTES };

	if (size <= LEAST_WORTH_FRAMING ||
	    deflateInit2(&deflater, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return size;

	bool fits = deflate(&deflater, Z_SYNC_FLUSH) == Z_OK && deflater.avail_out;
	size_t text_size = deflater.total_out - (sizeof(FRAME_FLUSH_BYTES) - 1);

	deflateEnd(&deflater);
	frame[0] = FRAME_MESSAGE;
	frame[1] = (uint8_t)text_size;
	frame[2] = (uint8_t)(text_size >> 8);

	size_t used =
		fits ? replace_line(frame, FRAME_HEADER_BYTES + text_size, line, size - 1) : 0;

	if (!used)
		return size;
	line[used] = '\n';
	return used + 1;
}

/*
 * Damage costs the detail up to the next key. A key is due once the frames since the last have
 * taken so many times what its own window did, within these bounds on the windows between.
 */
bool key_is_due(struct key_schedule *schedule)
{
	enum { COST_RATIO = 8, LEAST_WINDOWS = 10, MOST_WINDOWS = 60 };

	if (!schedule->windows++)
		schedule->key_bytes = schedule->bytes;
	return schedule->windows >= MOST_WINDOWS ||
	       (schedule->windows >= LEAST_WINDOWS &&
		schedule->bytes >= COST_RATIO * schedule->key_bytes);
}
