/*
 * Finds the fast engine's blocks: in the graph, or else by reading the code up to the next branch.
 */
#ifndef DECODE_FAST_BLOCK_SCAN_H
#define DECODE_FAST_BLOCK_SCAN_H

#include "decode/count/counters.h"
#include "decode/task/address_space.h"

/*
 * Returns the node for running the block at `place` in `region` after the cursor's, or 0 if there
 * is no code there. The counters must not need a compaction. `may_link` is as for path_graph_add().
 */
uint32_t block_scan_node(struct counters *counters, const struct cursor *at, enum block_form form,
			 const struct region *region, uint64_t place, bool may_link);

#endif
