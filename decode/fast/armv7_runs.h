/*
 * The run parsers of ETMv3 and PTM: atoms and plain branches, in trace that is not cycle-accurate.
 */
#ifndef DECODE_FAST_ARMV7_RUNS_H
#define DECODE_FAST_ARMV7_RUNS_H

#include "decode/armv7/packet.h"
#include "decode/fast/runs.h"

/* As runs_start(), for the flow's tracer. */
void armv7_runs_start(struct runs *runs, struct flow *flow, struct branch_target *target);

/* As runs_decode(), which the parser's state follows. The code must be A32 or Thumb. */
bool armv7_runs_decode(struct runs *runs, struct armv7_parser *parser, struct trace_bytes *input);

#endif
