/* Two runs side by side: as a whole, and by test, function, thread and call path. */
#ifndef AGENT_HOST_DIFF_COMPARISON_H
#define AGENT_HOST_DIFF_COMPARISON_H

#include "agent/host/diff/extent.h"
#include "agent/host/diff/names.h"
#include "agent/profile/shares.h"
#include "agent/report/collector.h"
#include "agent/report/input.h"

struct comparison_settings {
	struct input_settings input;
	const char *mark;        /* the only test to compare, or NULL */
	unsigned metric;         /* enum metric */
	bool is_exact;           /* any run that is not complete counts as partial */
	bool mark_may_be_absent; /* from one run, which then counts as empty */
};

/* A test, function, thread or call path in both runs. */
struct sum {
	const char *test;       /* "" for the whole run */
	const char *name;       /* of a function or a thread, and else "" */
	const uint64_t *frames; /* of a call path, for names_text(), outermost first */
	size_t depth;
	uint64_t counts[SIDES];
	uint64_t estimates[SIDES]; /* of all that ran, traced or not; shares are of these */
	bool is_in[SIDES];
};

struct change {
	struct sum sum;
	double base_share, new_share; /* percentages of each run, or of the test in each */
	double share_error;           /* half the 95% interval of their difference, in points */
	/* The whole run and each test have these. */
	const struct change *functions; /* the largest change first */
	size_t function_count;
	const struct change *calls; /* likewise */
	size_t call_count;
	const struct change *call; /* the call path whose own cost grew most; NULL if none grew */
	bool is_partial[SIDES];    /* whether its count is short of what ran */
};

struct changes {
	struct change *items;
	size_t count;
};

struct comparison {
	const struct comparison_settings *settings;
	const char *names[SIDES];     /* of the inputs, as the user gave them */
	struct collector runs[SIDES]; /* keyed by test, with frames for ids */
	struct names function_names;

	/* The results. */
	struct error
		why_partial[SIDES]; /* why a run's count is short of what ran; "" if it is not */
	struct change total;
	/* Set by common_part_find(): what the limit for the whole run is over. Its lists are in no
	 * order. */
	struct change common;
	size_t missing_tests, added_tests, common_tests;
	/* In order of test, and then the largest change first; the tests go by change alone. */
	struct changes changes[TEST_TABLES];
	struct change *common_rows; /* the functions and calls of `common`, unless it is `total` */
};

/*
 * Reads both runs. `names` and `settings` must outlive the comparison. If it is exact, a run that
 * gave nothing and is incomplete fails with ERROR_INCOMPLETE. Call comparison_fini() even if it
 * fails.
 */
int comparison_make(struct comparison *comparison, char *const names[SIDES],
		    const struct comparison_settings *settings, struct error *error);

/* Frees the results, and all that they point to. */
void comparison_fini(struct comparison *comparison);

/* Always fails, saying that memory ran out and how large the runs' sums had grown. */
int comparison_fail_for_memory(const struct comparison *comparison, struct error *error);

/* The totals of a test in one run, or with "" those of that whole run. Never NULL. */
static inline const struct test_totals *comparison_totals(const struct comparison *comparison,
							  const char *test, enum side side)
{
	return by_test_totals(&comparison->runs[side].profile.by_test, test);
}

/* How the command of a test ended, or that of the whole run. */
static inline struct command_end comparison_command(const struct comparison *comparison,
						    const struct change *whole, enum side side)
{
	const struct coverage *coverage =
		&comparison_totals(comparison, whole->sum.test, side)->totals.coverage;

	return *whole->sum.test ? coverage->test_command : coverage->command;
}

/* Sets a change's shares of `whole`, and their error. */
void comparison_set_shares(const struct comparison *comparison, struct change *change,
			   const struct change *whole);

/* "base" or "new". */
const char *side_name(enum side side);

/* "instructions" or "cycles". */
const char *comparison_unit(const struct comparison *comparison);

/* Writes a call path as "main > run > step", cutting its start to fit, and returns `text`. */
const char *comparison_path(char text[NAME_MAX_BYTES], const struct comparison *comparison,
			    const struct change *call);

/* Whether a run is partial, so that counts cannot be compared. */
static inline bool compares_shares(const struct comparison *comparison)
{
	return comparison->why_partial[BASE].text[0] || comparison->why_partial[NEW].text[0];
}

/*
 * Whether the base run has this test, and the new run lacks it or ran next to none of it. A test
 * whose program cannot start still has a few instructions of the shell that waits for it.
 */
static inline bool test_is_missing(const struct change *test)
{
	enum { NEXT_TO_NOTHING = 1000 }; /* one part in so many */
	const uint64_t *counts = test->sum.counts;

	return !test->sum.is_in[NEW] || (counts[BASE] && !test->is_partial[NEW] &&
					 counts[NEW] <= counts[BASE] / NEXT_TO_NOTHING);
}

/* Whether a call path's outer frames are unknown. */
static inline bool call_is_rootless(const struct names *names, const struct sum *call)
{
	return !strcmp(names_text(names, call->frames[0]), "[unknown]");
}

/* Whether only the new run has this test. */
static inline bool test_is_added(const struct change *test)
{
	return !test->sum.is_in[BASE];
}

static inline bool test_is_common(const struct change *test)
{
	return !test_is_missing(test) && !test_is_added(test);
}

/* In the comparison's unit. */
static inline double change_growth(const struct change *change)
{
	return (double)change->sum.counts[NEW] - (double)change->sum.counts[BASE];
}

/* Of the base's count, which must not be zero. */
static inline double change_percent(const struct change *change)
{
	return 100 * change_growth(change) / (double)change->sum.counts[BASE];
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
