/*
 * The fast engine's reader for ETMv4 and ETE. It takes the packets that nearly all trace is made
 * of: atoms, A64 addresses, cycle counts and timestamps. What the sequence cache lacks, it parses
 * into items (decode/fast/item_list.h).
 */
#ifndef DECODE_FAST_ETM4_RUNS_H
#define DECODE_FAST_ETM4_RUNS_H

#include "decode/etm4/packet.h"
#include "decode/fast/run_scan.h"
#include "decode/fast/walk.h"
#include "decode/flow/trace_bytes.h"

struct etm4_runs {
	struct walk walk;
	struct run_scan scan; /* kept between calls; clear its `end` when the input moves */
	/* Unless 0, the next packet is of atoms, and the walk has run all but these. */
	uint64_t atoms_left;
};

/*
 * Decodes until it meets a packet that it leaves to the parser, or comes near the end.
 * run_formats_prepare() must have run.
 */
void etm4_runs_decode(struct etm4_runs *runs, struct etm4_parser *parser,
		      struct trace_bytes *input);

#endif
