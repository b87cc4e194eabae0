/* Decodes one CPU's ETMv3 or PTM trace with the fast engine. */
#ifndef DECODE_READER_ARMV7_READER_H
#define DECODE_READER_ARMV7_READER_H

#include "decode/flow/flow.h"
#include "decode/flow/trace_bytes.h"

struct armv7_reader;

/*
 * `flow` must outlive it; release it with free(). Returns NULL if this trace is left to OpenCSD: it
 * is of the M profile or of data, the build lacks this reader, or memory is short.
 */
struct armv7_reader *armv7_reader_new(struct flow *flow);

/* Forgets all trace so far. The next byte must be the first of a sync packet. */
void armv7_reader_start(struct armv7_reader *reader);

/* As etm4_reader_decode(). */
enum read_stop armv7_reader_decode(struct armv7_reader *reader, struct trace_bytes *input,
				   bool is_merging);

/* Says that no more trace follows the input, so that what is held back runs. */
void armv7_reader_finish(struct armv7_reader *reader, const struct trace_bytes *input);

#endif
