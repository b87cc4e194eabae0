/* Whether a comparison should fail a build. */
#ifndef AGENT_HOST_DIFF_GATE_H
#define AGENT_HOST_DIFF_GATE_H

#include "agent/host/diff/comparison.h"

enum gate_result {
	GATE_PASSED,
	GATE_REGRESSED,
	/* These refuse the runs, as no pass could be trusted. */
	GATE_INCOMPLETE,
	GATE_MISSING_TESTS,
	GATE_UNRELATED,
};

/* Said where only shares are compared. */
#define SHARES_CAVEAT                                                                         \
	"Shares cannot show whether more or less work was done in all; for that, trace with " \
	"\"run --lossless\" and compare with --exact."

struct gate {
	const struct comparison *comparison;
	bool has_limit;
	double limit; /* percent; points if shares are compared */
	bool allows_missing;

	/* Set by gate_judge(). */
	enum gate_result result;
	struct error reason; /* unless it passed */
	/* What grew past the limit, even if tests are missing too; "" if nothing did. */
	struct error regression;
	bool applies_limit;         /* there is a limit, and the runs can be compared */
	const struct change *shift; /* the function that gate_check_shares() names, if any */
	/* A function whose share grew past the limit, though too few bursts would explain it. */
	const struct change *unproven;
};

/* Judges the whole comparison. */
void gate_judge(struct gate *gate);

/*
 * Fails, saying by how much and where, if the counts of one test or of the whole run are over the
 * limit. For the whole run, only what both runs have is counted.
 */
int gate_check_counts(const struct gate *gate, const struct change *whole, struct error *reason);

/* Whether the runs are unfit to pass, whatever their counts. */
static inline bool gate_refuses(const struct gate *gate)
{
	return gate->result != GATE_PASSED && gate->result != GATE_REGRESSED;
}

/* Whether the gate refuses the runs for want of this test. */
static inline bool gate_misses(const struct gate *gate, const struct change *test)
{
	return gate->has_limit && !gate->allows_missing && test_is_missing(test);
}

/* Fails, naming it, if shares are compared and a function's has grown beyond limit and chance. */
int gate_check_shares(const struct gate *gate, struct error *reason);

#endif
