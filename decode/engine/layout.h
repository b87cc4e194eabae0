/*
 * Measures the segment that would start at each byte of some trace, all at once with SSE or NEON.
 *
 * Most of those bytes start nothing. But finding one segment's end byte by byte is a chain of
 * dependent loads that no core can overlap; with this it is one load, and the decoder runs ahead.
 */
#ifndef DECODE_ENGINE_LAYOUT_H
#define DECODE_ENGINE_LAYOUT_H

#include <stddef.h>
#include <stdint.h>

enum {
	LAYOUT_BYTES = 512,
	LAYOUT_READS_PAST = 48, /* bytes that may be read after those that are measured */
	SEGMENT_MAX_ATOM_PACKETS = 4,
	SEGMENT_MAX_SIZE = 9 + SEGMENT_MAX_ATOM_PACKETS,
};

struct layout {
	const uint8_t *start, *end;  /* of the trace that it describes */
	uint8_t sizes[LAYOUT_BYTES]; /* of the segment; 0 if none starts there */
};

/* Measures up to LAYOUT_BYTES of the trace from `start` to `end`. */
void layout_measure(struct layout *layout, const uint8_t *start, const uint8_t *end);

#endif
