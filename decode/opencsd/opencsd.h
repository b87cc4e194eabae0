/*
 * The reference engine: OpenCSD, for every protocol and feature. Each CPU has a decode tree of its
 * own, fed bare bytes, because older releases share one code cache among a tree's CPUs.
 *
 * OpenCSD's elements queue in a fixed ring. When it is full OpenCSD is told to wait, the ring is
 * emptied into the flow, and OpenCSD is flushed; nothing is dropped or repeated.
 */
#ifndef DECODE_OPENCSD_OPENCSD_H
#define DECODE_OPENCSD_OPENCSD_H

#include "decode/flow/engine.h"
#include "decode/flow/flow.h"

struct opencsd_engine;

/* Returns NULL, with a warning, if the library refuses the tracer's configuration. */
struct opencsd_engine *opencsd_new(struct flow *flow, size_t ring_packets);
void opencsd_free(struct opencsd_engine *engine);

/* Forgets everything. The next byte must be the first of a sync packet. */
void opencsd_start(struct opencsd_engine *engine);

#define NO_MERGE SIZE_MAX

/*
 * Unless `slice_end` is NO_MERGE, it stops with ENGINE_WAITS at the first packet from there on, and
 * whenever flow_knows_when(). The input needs ETM4_MAX_PACKET readable bytes after its end.
 */
enum engine_stop opencsd_decode(struct opencsd_engine *engine, struct trace_bytes *input,
				size_t slice_end);

/* Says that no more trace follows, so that what is held back comes out. */
void opencsd_finish(struct opencsd_engine *engine);

const char *opencsd_version(void);

#endif
