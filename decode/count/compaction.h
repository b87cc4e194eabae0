/*
 * Makes room in the counters' tables by removing rows that nothing refers to any more, as a copying
 * garbage collector would. What stays is each CPU's current block and each thread's call stack.
 */
#ifndef DECODE_COUNT_COMPACTION_H
#define DECODE_COUNT_COMPACTION_H

#include "decode/count/counters.h"

struct compaction;

/*
 * Must hand every row number that the caller holds to one of the two functions below. It is called
 * twice: to learn which rows stay, and then to give out their new numbers.
 */
struct compaction_roots {
	void (*visit)(struct compaction_roots *roots, struct compaction *compaction);
};

/* Keeps a call node with all its callers. `*node` may be 0, and becomes 0 if stacks must go. */
void compaction_keep_stack(struct compaction *compaction, uint32_t *node);

/* Keeps a block. `*block` may be 0. */
void compaction_keep_block(struct compaction *compaction, uint32_t *block);

/* Folds loose call nodes that are out of use into the shared ones. No count is lost. */
void compaction_merge_stacks(struct counters *counters, struct compaction_roots *roots);

/*
 * Removes the call nodes that are out of use. Their counts must have been sent. Returns false if
 * the rest would have filled half of a table, so that all were removed.
 */
bool compaction_sweep_stacks(struct counters *counters, struct compaction_roots *roots);

/*
 * Removes the blocks, edges and block paths that are out of use. Their counts must have been sent,
 * and no cache may refer to them.
 */
void compaction_sweep_blocks(struct counters *counters, struct compaction_roots *roots);

/* Removes the functions that no block and no call node is in. No cache may refer to them. */
void compaction_sweep_functions(struct counters *counters);

#endif
