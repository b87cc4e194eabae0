/* Which tests ran each function. */
#ifndef AGENT_HOST_EXPORT_TEST_INDEX_H
#define AGENT_HOST_EXPORT_TEST_INDEX_H

#include "decode/base/table.h"
#include "decode/model/row.h"

/* One test's part in one function. */
struct test_run {
	uint64_t function;
	uint64_t test; /* with the function, the key; a row of `labels` */
	uint64_t instructions;
};

struct test_index {
	struct table labels, runs;
	uint32_t test; /* of the rows that are coming; 0 for none */
	bool is_full;  /* so some runs are missing */
};

/* Returns -1 if memory is short. Call test_index_fini() even then. */
int test_index_init(struct test_index *index);

/* Frees it. Also takes one that is all zero. */
void test_index_fini(struct test_index *index);

/* Takes the next of an input's rows. */
void test_index_put(struct test_index *index, const struct row *row);

/* Must come after the last row and before the first search. */
void test_index_sort(struct test_index *index);

/* Returns the function's runs, the heaviest first, and sets how many there are. */
const struct test_run *test_index_find(const struct test_index *index, uint64_t function,
				       size_t *count);

/* The label of a run's test. */
static inline const char *test_index_label(const struct test_index *index,
					   const struct test_run *run)
{
	return table_row(&index->labels, (uint32_t)run->test);
}

#endif
