/*
 * The part of a profile that is keyed by test. Each row is summed under the test that it belongs
 * to, if any, and under the label "", which stands for the whole run. The tables grow with the run,
 * so every sum is exact.
 *
 * A row's key is the label, padded with zeros to whole words, and then what the table says.
 */
#ifndef AGENT_PROFILE_BY_TEST_H
#define AGENT_PROFILE_BY_TEST_H

#include "agent/profile/estimator.h"
#include "decode/base/top_k.h"

enum test_table {
	TEST_TOTALS,    /* the label alone; its value is a struct test_totals */
	TEST_FUNCTIONS, /* a function's id; this and the next two have a weighed cost */
	TEST_THREADS,   /* a thread's last name; only for the whole run */
	TEST_CALLS,     /* the ids of a call path's functions, outermost first */
	TEST_TABLES
};

struct test_totals {
	WEIGHED_COST; /* of the test's windows; zero for the whole run */
	struct totals totals;
	uint64_t instructions;       /* in the rows that arrived */
	uint64_t without_cycles;     /* instructions in windows that have no cycle counts */
	uint64_t live_ns, traced_ns; /* summed over live windows */
	struct cost gap_before;      /* unmarked work since the test before, when it first ran */
	uint32_t sessions,
		last_session; /* how many of the agent's sessions it ran in, and the last */
	uint32_t order;       /* rises with each new label */
};

/* All zero, it takes no rows. */
struct by_test {
	struct top_k *tables;      /* TEST_TABLES of them, and then `threads` */
	struct top_k *threads;     /* each thread's cost and latest name */
	bool is_out_of_memory;     /* so the sums lack rows */
	struct cost between_tests; /* unmarked work after the first test and before the last */

	char label[NAME_MAX_BYTES]; /* of the latest window */
	bool is_in_window;          /* that window's totals, which end it, have not come yet */
	bool has_seen_test;
	struct cost since_test, gap; /* unmarked work: so far, and just before the latest window */
	uint32_t session;            /* rises whenever the windows' numbers begin again */
	uint64_t window_number;
	uint32_t stretch; /* of the latest row */
};

/* A row's key, taken apart. The pointers last until more rows are added. */
struct test_key {
	const char *label;
	const uint64_t *words; /* what follows the label */
	size_t word_count;
};

/* Returns -1 if memory is short; it needs by_test_fini() either way. */
int by_test_init(struct by_test *by_test);

/* Also takes sums that are all zero. */
void by_test_fini(struct by_test *by_test);

/* Adds the next of a run's rows, which is of that stretch. */
void by_test_add(struct by_test *by_test, const struct row *row, uint32_t stretch);

/* Weighs what a sampled stretch has added. */
void by_test_settle(struct by_test *by_test, const struct stretch_end *end);

/* After the last row: fills TEST_THREADS, where all that a thread ran goes by its last name. */
void by_test_sum_threads(struct by_test *by_test);

struct test_key test_key_of(const struct top_k_row *row);

/* A function's cost in a test, or with "" in the whole run. */
struct cost by_test_function(const struct by_test *by_test, const char *label, uint64_t id);

/* The totals of a test, or with "" those of the whole run; all zero if it has none. */
const struct test_totals *by_test_totals(const struct by_test *by_test, const char *label);

#endif
