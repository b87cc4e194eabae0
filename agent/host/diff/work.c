#include "agent/host/diff/work.h"

bool work_of_runs(const struct comparison *comparison, struct change *work)
{
	*work = (struct change){ .sum = { .test = "", .name = "", .is_in = { true, true } } };
	for (enum side side = BASE; side < SIDES; side++) {
		const struct coverage *coverage = &comparison->runs[side].profile.totals.coverage;

		if (!coverage_has(coverage, FIGURE_AUDIT) || !coverage->retired.user)
			return false;
		work->sum.counts[side] = coverage->retired.user;
	}
	return compares_shares(comparison) && comparison->settings->metric == METRIC_INSTRUCTIONS;
}

bool work_is_comparable(const struct comparison *comparison)
{
	for (enum side side = BASE; side < SIDES; side++) {
		const struct test_totals *run = comparison_totals(comparison, "", side);
		const struct coverage *coverage = &run->totals.coverage;

		if (coverage->command.fate != COMMAND_EXITED || extent_is_broken(run) ||
		    (coverage->shortfalls & ~(unsigned)SHORTFALL_SAMPLED) || run->sessions > 1)
			return false;
	}
	return !comparison->changes[TEST_TOTALS].count;
}
