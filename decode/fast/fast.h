/*
 * The fast engine: AArch64 ETMv4 and ETE without speculation, as Cortex-A and Neoverse cores write
 * it. It allocates nothing. It stops before any packet that it does not implement.
 */
#ifndef DECODE_FAST_FAST_H
#define DECODE_FAST_FAST_H

#include "decode/etm4/packet.h"
#include "decode/fast/run_scan.h"
#include "decode/fast/walk.h"
#include "decode/flow/engine.h"

struct fast_engine {
	struct etm4_parser parser;
	struct walk walk;
	struct run_scan scan;
	unsigned scanned_for; /* the input's `moves` */
	bool has_info, has_context;
	bool in_exception, exception_is_at_target; /* its address is the next */
	bool uses_cache;
	size_t newer_sync; /* its distance from the input's `sync`, until that moves up to it */
	bool newer_sync_has_info;
	size_t waiting_size; /* of the packet that ENGINE_WAITS is about */
};

/* Whether the engine can start on trace with this configuration. */
bool fast_supports(const struct tracer *tracer);

/* Forgets everything. The next byte must be the first of a sync packet. */
void fast_start(struct fast_engine *engine, struct flow *flow);

/*
 * The input needs SCAN_READS_PAST readable bytes after its end. With `is_merging` it stops with
 * ENGINE_WAITS before each packet that may move a call stack, and goes on at the next call.
 */
enum engine_stop fast_decode(struct fast_engine *engine, struct trace_bytes *input,
			     bool is_merging);

#endif
