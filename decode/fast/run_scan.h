/*
 * Works out the shape of the segment that would start at each byte of some trace, many bytes at a
 * time, with NEON, SSE2 or AVX2.
 *
 * Most of those bytes start nothing. But finding one segment's end byte by byte is a chain of
 * dependent loads that no core can overlap; with this it is one load, and the decoder runs ahead.
 */
#ifndef DECODE_FAST_RUN_SCAN_H
#define DECODE_FAST_RUN_SCAN_H

#include "decode/etm4/address.h"

enum {
	LAYOUT_BYTES = 1024,
	LAYOUT_READS_PAST = 80, /* bytes that may be read after those that are measured */
	SEGMENT_MAX_ATOM_PACKETS = 4,
	SEGMENT_MAX_SIZE = 9 + SEGMENT_MAX_ATOM_PACKETS,
};

/* A shape is the segment's size and its address form. It is 0 at any other packet. */
#define SHAPE(size, form) ((size)*ADDRESS_FORMS + (form))

struct layout {
	const uint8_t *start, *end; /* of the trace that it describes */
	uint8_t shapes[LAYOUT_BYTES +
		       SEGMENT_MAX_SIZE]; /* 0 from the end on, which stops a reader */
};

/* Measures up to LAYOUT_BYTES of the trace from `start` to `end`. */
void layout_measure(struct layout *layout, const uint8_t *start, const uint8_t *end);

/* For layout_measure(), on x86 cores that have it. */
void layout_shapes_avx2(uint8_t *shapes, const uint8_t *trace, size_t size);

#endif
