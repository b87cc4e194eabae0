/*
 * Passes over the runs of a thread that is out of scope, such as a client of coretap's own. Only
 * the parser's addresses have to follow them.
 */
#ifndef DECODE_FAST_ETM4_SKIP_H
#define DECODE_FAST_ETM4_SKIP_H

#include "decode/fast/etm4_runs.h"

/*
 * Stops at any other packet, near the end, and at an address which shows that the thread has come
 * into scope. It does nothing until the flow has itself passed over an atom.
 */
void etm4_skip_runs(struct etm4_runs *runs, struct etm4_parser *parser, struct trace_bytes *input);

#endif
