/*
 * The fast engine: follows ETMv4 and ETE through A64 code, and reads runs of atoms and addresses
 * through its caches. It allocates nothing.
 */
#ifndef DECODE_FAST_FAST_H
#define DECODE_FAST_FAST_H

#include "decode/fast/etm4_runs.h"
#include "decode/flow/engine.h"

struct fast_engine {
	struct engine engine;
	struct etm4_runs runs;
	unsigned scanned_for; /* the input's `moves` */
};

/*
 * Forgets everything, and returns the engine's interface; NULL in a build without this folder.
 * `flow` and `target` must outlive it. There is nothing to free.
 */
struct engine *fast_start(struct fast_engine *fast, struct flow *flow,
			  struct branch_target *target);

/*
 * Decodes as many atoms, A64 addresses, cycle counts and timestamps from `input` as it can, which
 * may be none. The input needs SCAN_READS_PAST readable bytes after its end.
 */
void fast_decode_runs(struct fast_engine *fast, struct etm4_parser *parser,
		      struct trace_bytes *input);

#endif
