/* Decodes one CPU's ETMv3 or PTM trace, all of which is left to OpenCSD. */
#ifndef DECODE_OPENCSD_OPENCSD_H
#define DECODE_OPENCSD_OPENCSD_H

#include "decode/flow/engine.h"
#include "decode/flow/flow.h"

struct opencsd_engine;

/* `flow` must outlive it. Returns NULL, with a warning if the library refuses the flow's tracer. */
struct opencsd_engine *opencsd_new(struct flow *flow, size_t ring_packets);

/* Takes NULL. */
void opencsd_free(struct opencsd_engine *engine);

/* Forgets everything. The next byte must be the first of a sync packet. */
void opencsd_start(struct opencsd_engine *engine);

#define NO_MERGE SIZE_MAX

/*
 * Decodes from `input`. Unless `slice_end` is NO_MERGE, it stops with ENGINE_WAITS at that offset,
 * and whenever flow_knows_when().
 */
enum engine_stop opencsd_decode(struct opencsd_engine *engine, struct trace_bytes *input,
				size_t slice_end);

/* Says that no more trace follows, so that what is held back comes out. */
void opencsd_finish(struct opencsd_engine *engine);

/* The linked library's release, such as "1.3.3", in a static string. */
const char *opencsd_version(void);

#endif
