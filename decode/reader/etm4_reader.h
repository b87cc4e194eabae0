/*
 * Decodes one CPU's ETMv4 or ETE trace. It reads the packets, resolves speculation, and gives time
 * and contexts to the flow. Whatever moves through the code goes to an engine: the fast engine, or
 * OpenCSD on request, for the M profile's code, and for AArch32 under ETE. A change of instruction
 * set restarts the engine.
 */
#ifndef DECODE_READER_ETM4_READER_H
#define DECODE_READER_ETM4_READER_H

#include "decode/etm4/speculation.h"
#include "decode/fast/backlog.h"
#include "decode/fast/fast.h"
#include "decode/opencsd/engine.h"

/* All zero but for the first three members, it is ready for etm4_reader_start(). */
struct etm4_reader {
	struct flow *flow;
	size_t ring_packets; /* for OpenCSD's elements */
	bool avoids_fast_engine;

	struct etm4_parser parser;
	struct branch_target target;
	bool has_info;         /* a Trace Info has come since the start */
	bool is_aarch32;       /* by the last context that was committed */
	struct engine *engine; /* NULL until the first context */
	struct fast_engine fast;
	struct opencsd_engine *opencsd; /* these two are made when first needed */
	struct resolver {
		struct speculation speculation;
		struct backlog backlog; /* empty between calls */
	} * resolver;
};

/*
 * Forgets all trace so far; the next byte must be the first of a sync packet. Returns false, with a
 * warning, if this tracer's trace cannot be decoded.
 */
bool etm4_reader_start(struct etm4_reader *reader);

/* Frees what it made for the present tracer. It can then be started for another. */
void etm4_reader_fini(struct etm4_reader *reader);

/*
 * Decodes from `input`, which needs SCAN_READS_PAST readable bytes after its end. With `is_merging`
 * it stops with READ_WAITS before each packet that may move a call stack between CPUs, and goes
 * on at the next call.
 */
enum read_stop etm4_reader_decode(struct etm4_reader *reader, struct trace_bytes *input,
				  bool is_merging);

#endif
