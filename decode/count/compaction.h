/*
 * Makes room among the functions by removing those that nothing refers to any more, as a copying
 * garbage collector would. The functions that stay get new numbers.
 */
#ifndef DECODE_COUNT_COMPACTION_H
#define DECODE_COUNT_COMPACTION_H

#include "decode/count/counters.h"

/* One of a compaction's two passes: the first learns which rows stay, the second renumbers. */
struct compaction {
	uint32_t *numbers; /* for each row: first whether it stays, and then its new number */
	bool is_marking;
};

/* Keeps row `number`, which may be 0. The caller must store the result in that number's place. */
static inline uint32_t compaction_keep(const struct compaction *compaction, uint32_t number)
{
	if (!compaction->is_marking)
		return compaction->numbers[number];
	compaction->numbers[number] = 1;
	return number;
}

/* Must pass every row number that `holder` has to compaction_keep(). Each pass calls it once. */
typedef void row_keeper(void *holder, const struct compaction *compaction);

/* Removes the functions that no block is in and `keep` does not name. No cache may hold them. */
void compaction_sweep_functions(struct counters *counters, row_keeper *keep, void *holder);

#endif
