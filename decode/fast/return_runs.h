/*
 * The run cache for trace with a return stack.
 *
 * Such trace leaves most addresses out, and so does not show where a run ends. Here a run is found
 * by the next few atoms, and takes them up to the first indirect branch. Its target then comes from
 * the trace or from the stack, and begins the next run. So a run serves every caller, as it does
 * without a return stack.
 */
#ifndef DECODE_FAST_RETURN_RUNS_H
#define DECODE_FAST_RETURN_RUNS_H

#include "decode/fast/run_cache.h"

enum { RETURN_RUN_ATOMS = 10 };

/*
 * Runs a string of atoms, as walk_atoms() does, and makes room as it goes. With `has_more`, it also
 * leaves the last few, to be joined with those that follow. Returns false if it is stuck.
 */
bool return_runs_take(struct memo *runs, struct walk *walk, uint64_t *atoms, bool has_more);

#endif
