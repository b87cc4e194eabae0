/*
 * The fast engine's way through the packets that nearly all trace is made of. It tries the sequence
 * cache on the bytes as they are, and has a parser make items of what that lacks.
 */
#ifndef DECODE_FAST_RUNS_H
#define DECODE_FAST_RUNS_H

#include "decode/fast/run_parser.h"
#include "decode/flow/trace_bytes.h"

struct runs {
	struct walk walk;
	const struct run_parser *parser;
	struct run_scan scan; /* kept between calls */
	unsigned scanned_for; /* the input's `moves` */
};

/* Forgets everything. `flow` and `target` must outlive it. There is nothing to free. */
void runs_start(struct runs *runs, const struct run_parser *parser, struct flow *flow,
		struct branch_target *target, enum block_form form);

/*
 * Decodes until it meets a packet that the parser leaves, or comes near the end; that may be at
 * once. Of a thread that is out of scope it only passes over the runs. The caller sets the `state`
 * and `timestamp` of `at`, and takes them back. The input needs SCAN_READS_PAST readable bytes
 * after its end. Returns false if the trace makes no sense until the next sync.
 */
bool runs_decode(struct runs *runs, const struct etm4_parser *times, struct run_position *at,
		 struct trace_bytes *input);

/* Whether runs_decode() may get anywhere. */
static inline bool runs_may_decode(const struct flow *flow)
{
	return flow->at.node || flow->thread.is_ignored;
}

#endif
