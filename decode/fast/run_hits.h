/* The innermost loop: runs that the run cache has, and the cycle counts among them. */
#ifndef DECODE_FAST_RUN_HITS_H
#define DECODE_FAST_RUN_HITS_H

#include "decode/etm4/packet.h"
#include "decode/fast/progress.h"
#include "decode/fast/run_cache.h"
#include "decode/fast/run_scan.h"
#include "decode/flow/flow.h"

/*
 * Decodes and counts cached runs from `at` in the scan, and lists them in `hits`, which has room
 * for one a byte. It stops at the scan's end, or before a run that is not in its first place, or
 * before any other packet, and returns where. With a `parser`, it takes cycle counts too.
 *
 * The progress's queue must have fewer than STEP_QUEUE_DRAIN_AT steps.
 */
size_t run_hits_decode(struct flow *flow, const struct etm4_parser *parser,
		       const struct run_scan *scan, size_t at, struct cached_progress *now,
		       struct atom_run **hits);

/* Counts one hit for each of these entries, and queues their call steps. */
void run_hits_tally(struct run_cache *runs, struct atom_run *const *hits, size_t count,
		    struct cached_progress *now);

#endif
