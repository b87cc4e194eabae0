/*
 * Two runs side by side, by test and by function. Functions are matched by name alone, less the
 * suffixes that compilers add, because addresses, build IDs and even paths change in a rebuild.
 */
#ifndef AGENT_HOST_DIFF_COMPARISON_H
#define AGENT_HOST_DIFF_COMPARISON_H

#include "agent/protocol/protocol.h"
#include "agent/report/collector.h"
#include "agent/report/input.h"

enum side { BASE, NEW, SIDES };

enum change_table { CHANGES_TESTS, CHANGES_FUNCTIONS, CHANGES_TEST_FUNCTIONS, CHANGE_TABLES };

/* Its strings belong to the comparison. */
struct change {
	const char *test, *function; /* "" where the table has none */
	uint64_t counts[SIDES];
	bool is_in[SIDES];
	double base_share, new_share; /* percentages of each run, or of the test in each */
};

struct changes {
	struct change *items; /* the largest change first */
	size_t count;
};

struct comparison {
	struct row_consumer consumer;
	enum side side; /* that is being read */
	char mark[MARK_MAX_BYTES + 1];
	struct collector runs[SIDES];
	bool is_cut_off[SIDES];
	struct top_k tables[CHANGE_TABLES];

	/* The results. */
	struct error partial[SIDES]; /* why a run's count is short of what ran; "" if it is not */
	struct change total;
	struct changes changes[CHANGE_TABLES];
};

/* Reads both runs; `mark` may be NULL. Call comparison_fini() even if it fails. */
int comparison_make(struct comparison *comparison, char *const names[SIDES], const char *mark,
		    const struct input_settings *settings, struct error *error);
void comparison_fini(struct comparison *comparison);

static inline bool compares_shares(const struct comparison *comparison)
{
	return comparison->partial[BASE].text[0] || comparison->partial[NEW].text[0];
}

/* In instructions. */
static inline double change_growth(const struct change *change)
{
	return (double)change->counts[NEW] - (double)change->counts[BASE];
}

/* Of the base's count, which must not be zero. */
static inline double change_percent(const struct change *change)
{
	return 100 * change_growth(change) / (double)change->counts[BASE];
}

/* In percentage points. */
static inline double change_of_share(const struct change *change)
{
	return change->new_share - change->base_share;
}

/* By whichever of the two measures can be trusted. */
static inline double change_size(const struct comparison *comparison, const struct change *change)
{
	return compares_shares(comparison) ? change_of_share(change) : change_growth(change);
}

#endif
