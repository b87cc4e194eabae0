/*
 * Leaves all of one CPU's ETMv3 or PTM trace to OpenCSD, packets included. That makes it a
 * reference which shares no parser with decode/reader/armv7_reader.h.
 */
#ifndef DECODE_READER_OPENCSD_READER_H
#define DECODE_READER_OPENCSD_READER_H

#include "decode/flow/flow.h"
#include "decode/flow/trace_bytes.h"

struct opencsd_reader;

/* `flow` must outlive it. Returns NULL, with a warning if the library refuses the flow's tracer. */
struct opencsd_reader *opencsd_reader_new(struct flow *flow, size_t ring_packets);

/* Takes NULL. */
void opencsd_reader_free(struct opencsd_reader *reader);

/* Forgets everything. The next byte must be the first of a sync packet. */
void opencsd_reader_start(struct opencsd_reader *reader);

#define NO_MERGE SIZE_MAX

/*
 * Decodes from `input`. Unless `slice_end` is NO_MERGE, it stops with READ_WAITS at that offset,
 * and whenever flow_knows_when().
 */
enum read_stop opencsd_reader_decode(struct opencsd_reader *reader, struct trace_bytes *input,
				     size_t slice_end);

/* Says that no more trace follows, so that what is held back comes out. */
void opencsd_reader_finish(struct opencsd_reader *reader);

#endif
