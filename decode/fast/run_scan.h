/*
 * Works out the format of the run that would start at each byte of some trace, many bytes at a
 * time, with NEON, SSE2 or AVX2.
 *
 * Most of those bytes start nothing. But finding one run's end byte by byte is a chain of
 * dependent loads that no core can overlap; with this it is one load, and the decoder runs ahead.
 */
#ifndef DECODE_FAST_RUN_SCAN_H
#define DECODE_FAST_RUN_SCAN_H

#include "decode/etm4/address.h"

enum {
	SCAN_BYTES = 1024,
	SCAN_READS_PAST = 80, /* bytes that may be read after those that are measured */
	RUN_MAX_ATOM_PACKETS = 4,
	RUN_MAX_SIZE = 9 + RUN_MAX_ATOM_PACKETS,
};

/* A format is the run's size and its address form. It is 0 at any other packet. */
#define RUN_FORMAT(size, form) ((size)*ADDRESS_FORMS + (form))

struct run_scan {
	const uint8_t *start, *end;                 /* of the trace that it describes */
	uint8_t formats[SCAN_BYTES + RUN_MAX_SIZE]; /* 0 from the end on, which stops a reader */
};

/* Measures up to SCAN_BYTES of the trace from `start` to `end`. */
void run_scan_measure(struct run_scan *scan, const uint8_t *start, const uint8_t *end);

/* For run_scan_measure(), on x86 cores that have it. */
void run_scan_avx2(uint8_t *formats, const uint8_t *trace, size_t size);

#endif
