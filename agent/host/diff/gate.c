#include "agent/host/diff/gate.h"

/* A difference within this many standard errors may be chance. Many functions are tried at once. */
#define STANDARD_ERRORS 3.0

int gate_check_counts(const struct gate *gate, const struct change *whole, struct error *reason)
{
	const struct comparison *comparison = gate->comparison;
	const struct change *worst = NULL;

	/* What a partial new run lacks can only add to it, so its growth over a whole base is real.
	 */
	if (!gate->has_limit || comparison->partial[BASE].text[0] || !whole->sum.counts[BASE] ||
	    change_percent(whole) <= gate->limit)
		return 0;
	for (size_t i = 0; i < whole->function_count; i++)
		if (change_growth(&whole->functions[i]) > (worst ? change_growth(worst) : 0))
			worst = &whole->functions[i];
	return fail(reason, "%s grew by %.2f%%, which is over the limit of %g%%%s%s",
		    comparison_unit(comparison), change_percent(whole), gate->limit,
		    worst ? "; most in " : "", worst ? worst->sum.name : "");
}

/*
 * Each burst counts as one draw, since all of it may fall in one function. That gives the most that
 * chance can do, so the gate errs towards passing. A run that states no bursts adds nothing.
 */
static bool may_be_chance(const struct comparison *comparison, const struct change *change)
{
	double share = (change->base_share + change->new_share) / 200,
	       shift = change_of_share(change) / 100;
	double variance = 0;

	for (size_t side = 0; side < SIDES; side++) {
		const struct profile *profile = &comparison->runs[side].profile;
		struct ratio coverage = profile_coverage(profile);
		double unseen =
			coverage.whole ? 1 - (double)coverage.part / (double)coverage.whole : 1;

		if (profile->totals.coverage.bursts && comparison->partial[side].text[0])
			variance += share * (1 - share) * unseen /
				    (double)profile->totals.coverage.bursts;
	}
	return shift * shift <= STANDARD_ERRORS * STANDARD_ERRORS * variance;
}

static const struct change *find_shift(const struct gate *gate, bool by_chance)
{
	const struct change *run = &gate->comparison->total;

	if (!gate->has_limit || !compares_shares(gate->comparison))
		return NULL;
	for (size_t i = 0; i < run->function_count; i++)
		if (change_of_share(&run->functions[i]) > gate->limit &&
		    may_be_chance(gate->comparison, &run->functions[i]) == by_chance)
			return &run->functions[i];
	return NULL;
}

int gate_check_shares(const struct gate *gate, struct error *reason)
{
	const struct change *shift = find_shift(gate, false);

	return shift ? fail(reason,
			    "a share grew by %.2f points, which is over the limit of %g: that of "
			    "%s",
			    change_of_share(shift), gate->limit, shift->sum.name)
		     : 0;
}

static int check_tests(const struct gate *gate, struct error *reason)
{
	const struct changes *tests = &gate->comparison->changes[SUMS_TESTS];

	for (size_t i = 0; i < tests->count; i++)
		if (gate_check_counts(gate, &tests->items[i], reason))
			return fail_within(reason, "test \"%s\"", tests->items[i].sum.test);
	return 0;
}

void gate_judge(struct gate *gate)
{
	const struct comparison *comparison = gate->comparison;
	enum side side = comparison->partial[BASE].text[0] ? BASE : NEW;

	if (comparison->settings->is_exact && compares_shares(comparison)) {
		gate->result = GATE_INCOMPLETE;
		error_set(&gate->reason, "the %s run is incomplete: %s", side_name(side),
			  comparison->partial[side].text);
	} else if (check_tests(gate, &gate->reason) ||
		   gate_check_counts(gate, &comparison->total, &gate->reason) ||
		   gate_check_shares(gate, &gate->reason)) {
		gate->result = GATE_REGRESSED;
	} else {
		gate->result = GATE_PASSED;
		gate->unproven = find_shift(gate, true);
	}
}
