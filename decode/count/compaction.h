/*
 * Empties the counters' tables of every row that nothing refers to any more, as a copying garbage
 * collector would. What stays is each CPU's current block and each thread's call stack.
 */
#ifndef DECODE_COUNT_COMPACTION_H
#define DECODE_COUNT_COMPACTION_H

#include "decode/count/counters.h"

struct compaction;

/*
 * Must hand every row number that the caller holds to one of the two functions below. It is called
 * twice: to learn which rows stay, and then to give out their new numbers.
 */
typedef void compaction_roots(void *context, struct compaction *compaction);

/* Keeps a call node with all its callers. `*node` may be 0, and becomes 0 if stacks must go. */
void compaction_keep_stack(struct compaction *compaction, uint32_t *node);

/* Keeps a block. `*block` may be 0. */
void compaction_keep_block(struct compaction *compaction, uint32_t *block);

/*
 * Compacts tables whose counts have been flushed, and that no cache refers to. Returns false if the
 * stacks alone would have left a table over half full, so that they were all dropped.
 */
bool counters_compact(struct counters *counters, compaction_roots *roots, void *context);

#endif
