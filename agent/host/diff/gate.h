/* Whether a comparison should fail a build. */
#ifndef AGENT_HOST_DIFF_GATE_H
#define AGENT_HOST_DIFF_GATE_H

#include "agent/host/diff/comparison.h"

enum gate_result { GATE_PASSED, GATE_REGRESSED, GATE_INCOMPLETE };

/* Said wherever shares are compared. */
#define SHARES_CAVEAT                                                                         \
	"Shares cannot show whether more or less work was done in all; for that, trace with " \
	"\"run --lossless\" and compare with --exact."

struct gate {
	const struct comparison *comparison;
	bool has_limit;
	double limit; /* percent; points if shares are compared */

	/* Set by gate_judge(). */
	enum gate_result result;
	struct error reason; /* unless it passed */
	/* A function whose share grew past the limit, though too few bursts would explain it. */
	const struct change *unproven;
};

/* Judges the whole comparison. */
void gate_judge(struct gate *gate);

/* Fails, saying by how much, if the counts of one test or of the whole run are over the limit. */
int gate_check_counts(const struct gate *gate, const struct change *whole, struct error *reason);

/* Fails, naming it, if shares are compared and a function's has grown beyond limit and chance. */
int gate_check_shares(const struct gate *gate, struct error *reason);

#endif
