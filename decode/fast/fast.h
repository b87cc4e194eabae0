/*
 * The fast engine, for the reader of ETMv4 and ETE: it follows P0 elements through A64, A32 and
 * Thumb code, and reads runs of atoms and addresses through its caches. It allocates nothing.
 */
#ifndef DECODE_FAST_FAST_H
#define DECODE_FAST_FAST_H

#include "decode/etm4/packet.h"
#include "decode/fast/runs.h"
#include "decode/flow/engine.h"

struct fast_engine {
	struct engine engine;
	struct runs runs;
};

/*
 * Forgets everything, and returns the interface for code in this state; NULL in a build without
 * this folder. `flow` and `target` must outlive it. There is nothing to free.
 */
struct engine *fast_start(struct fast_engine *fast, struct flow *flow, struct branch_target *target,
			  bool is_aarch32);

/* As runs_decode(), which the parser's state follows. It needs etm4_parser_is_plain(). */
bool fast_decode_runs(struct fast_engine *fast, struct etm4_parser *parser,
		      struct trace_bytes *input);

#endif
