/*
 * Logs the paths and edges that a cursor passes, as tallies. Counting those is a step of its own,
 * which a cache can put off and repeat.
 */
#ifndef DECODE_COUNT_TALLY_H
#define DECODE_COUNT_TALLY_H

#include "decode/count/counters.h"

/*
 * A tally is a word that says what to count: a node, a kind, and above those how many more
 * times in a row. An edge takes a second word, which is its target.
 */
enum tally_kind { TALLY_LINKED_PATH, TALLY_PATH, TALLY_TAKEN_PATH, TALLY_EDGE };

enum { TALLY_REPEAT_SHIFT = PATH_NODE_BITS + 2 };

/* Adds to an extra. It may send rows, as a batch of their own. */
void count_extra(struct counters *counters, uint32_t node, uint32_t what, uint64_t amount);

/* Logs the cursor's path, if it is still open, with no edge from its last block. */
void tally_path_end(struct counters *counters, struct cursor *at);

/*
 * Logs what ends as the cursor goes on to node `to`. The caller then moves the cursor.
 */
void tally_move(struct counters *counters, struct cursor *at, uint32_t to);

/* Counts `size` words of tallies, `times` over. */
void count_tallies(struct counters *counters, const uint32_t *tallies, size_t size, uint32_t times);

/* Counts the logged tallies that are not counted yet. They stay in the log. */
static inline void count_log(struct counters *counters)
{
	struct tally_log *log = &counters->log;

	if (log->count > log->counted)
		count_tallies(counters, log->tallies + log->counted, log->count - log->counted, 1);
	log->counted = log->count;
}

static inline enum tally_kind tally_kind_of(uint32_t tally)
{
	return tally >> PATH_NODE_BITS & 3;
}

static inline uint32_t tally_node(uint32_t tally)
{
	return tally & ((1U << PATH_NODE_BITS) - 1);
}

static inline uint32_t tally_times(uint32_t tally)
{
	return (tally >> TALLY_REPEAT_SHIFT) + 1;
}

#endif
