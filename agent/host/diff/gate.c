#include "agent/host/diff/gate.h"

#include <signal.h>
#include <stdio.h>

#include "agent/host/diff/blame.h"
#include "agent/host/diff/common_part.h"
#include "agent/host/diff/kernel_part.h"
#include "agent/host/diff/work.h"
#include "agent/protocol/protocol.h"
#include "agent/view/label.h"

/* A difference within this many standard errors may be chance. Many functions are tried at once. */
#define STANDARD_ERRORS 3.0

/* As many labels as a message has room for. The formats list the others. */
enum { NAMED_MISSING_TESTS = 4 };

static int check_growth(const struct gate *gate, const struct change *whole, struct error *reason)
{
	const struct comparison *comparison = gate->comparison;
	const uint64_t *counts = whole->sum.counts;
	char growth[2 * GROUPED_SIZE], count[GROUPED_SIZE], place[BLAME_SIZE];

	/* What a partial new run lacks can only add to it, so growth over a whole base is real. */
	if (whole->is_partial[BASE] || counts[NEW] <= counts[BASE] ||
	    (counts[BASE] && change_percent(whole) <= gate->limit))
		return 0;
	if (counts[BASE])
		snprintf(growth, sizeof(growth), "by %.2f%%", change_percent(whole));
	else
		snprintf(growth, sizeof(growth), "from 0 to %s", grouped(count, counts[NEW]));

	struct blame blame = blame_growth(comparison, whole);

	return fail(reason, "%s grew %s, which is over the limit of %g%%%s%s",
		    comparison_unit(comparison), growth, gate->limit,
		    blame.function ? "; most in " : "", blame_text(place, blame));
}

static int check_kernel(const struct gate *gate, const struct change *whole, struct error *reason)
{
	char before[GROUPED_SIZE], after[GROUPED_SIZE];
	struct kernel_part part;

	for (enum kernel_measure measure = 0; measure < KERNEL_MEASURES; measure++)
		if (kernel_part_of(gate->comparison, whole, measure, &part) &&
		    part.counts[NEW] > part.counts[BASE] + part.noise &&
		    (!part.counts[BASE] || kernel_part_percent(&part) > gate->limit))
			return fail(
				reason,
				"%s grew from %s to %s, which is beyond their noise and over the "
				"limit of %g%%",
				part.name, grouped(before, part.counts[BASE]),
				grouped(after, part.counts[NEW]), gate->limit);
	return 0;
}

static int check_work(const struct gate *gate, struct error *reason)
{
	struct change work;

	if (!work_of_runs(gate->comparison, &work) || !work_is_comparable(gate->comparison) ||
	    change_percent(&work) <= gate->limit)
		return 0;
	return fail(
		reason,
		"instructions in user space grew by %.2f%% by the cores' counters, which is over "
		"the limit of %g%%",
		change_percent(&work), gate->limit);
}

int gate_check_counts(const struct gate *gate, const struct change *whole, struct error *reason)
{
	const struct comparison *comparison = gate->comparison;

	if (!gate->applies_limit || test_is_added(whole))
		return 0;
	if (whole == &comparison->total && check_work(gate, reason))
		return -1;
	if (whole == &comparison->total)
		whole = &comparison->common;
	if (!check_growth(gate, whole, reason) && !check_kernel(gate, whole, reason))
		return 0;
	return whole == &comparison->common && comparison->common_rows
		       ? fail_within(reason, "what both runs have")
		       : -1;
}

/* The error is the most that chance can do, so the gate errs towards passing. */
static bool may_be_chance(const struct change *change)
{
	return change_of_share(change) <= STANDARD_ERRORS * change->share_error / NORMAL_LIMIT;
}

static int check_windows(const struct comparison *comparison, struct error *reason)
{
	for (enum side side = BASE; side < SIDES; side++)
		if (extent_check_windows(comparison_totals(comparison, "", side), reason))
			return fail_within(reason, "the %s run is incomplete", side_name(side));
	return 0;
}

/* A tracer overflows in the code that gives the most trace, so what is left is no fair sample. */
static int check_overflows(const struct comparison *comparison, struct error *reason)
{
	for (enum side side = BASE; side < SIDES; side++)
		if (comparison_totals(comparison, "", side)->totals.loss[LOSS_OVERFLOWS])
			return fail(reason,
				    "a share grew past the limit, but the %s run's tracers "
				    "overflowed, which shifts shares by itself",
				    side_name(side));
	return 0;
}

/* The function whose share grew most, of those that passed the limit by chance, or beyond it. */
static const struct change *find_shift(const struct gate *gate, bool by_chance)
{
	const struct change *run = &gate->comparison->common, *worst = NULL;
	struct error ignored;

	if (!gate->applies_limit || !compares_shares(gate->comparison) || !run->sum.counts[BASE])
		return NULL;
	/* Absent windows shift the shares by themselves. */
	if (check_windows(gate->comparison, &ignored))
		return NULL;
	for (size_t i = 0; i < run->function_count; i++)
		if (change_of_share(&run->functions[i]) >
			    (worst ? change_of_share(worst) : gate->limit) &&
		    may_be_chance(&run->functions[i]) == by_chance)
			worst = &run->functions[i];
	return worst;
}

int gate_check_shares(const struct gate *gate, struct error *reason)
{
	const struct change *shift = gate->shift;
	char place[BLAME_SIZE];

	if (!shift)
		return 0;
	return fail(reason,
		    "a share grew by %.2f points, which is over the limit of %g: that of %s",
		    change_of_share(shift), gate->limit,
		    blame_text(place, blame_shift(gate->comparison, shift)));
}

static int check_tests(const struct gate *gate, struct error *reason)
{
	const struct changes *tests = &gate->comparison->changes[TEST_TOTALS];

	for (size_t i = 0; i < tests->count; i++)
		if (gate_check_counts(gate, &tests->items[i], reason))
			return fail_within(reason, "test \"%s\"", tests->items[i].sum.test);
	return 0;
}

static int check_limit(const struct gate *gate, struct error *reason)
{
	return check_tests(gate, reason) ||
			       gate_check_counts(gate, &gate->comparison->total, reason) ||
			       gate_check_shares(gate, reason)
		       ? -1
		       : 0;
}

static int check_missing(const struct gate *gate, struct error *reason)
{
	const struct comparison *comparison = gate->comparison;
	const struct changes *tests = &comparison->changes[TEST_TOTALS];
	char labels[NAMED_MISSING_TESTS * (MARK_MAX_BYTES + sizeof(", \"\""))] = "";
	size_t missing = 0, used = 0;

	for (size_t i = 0; i < tests->count; i++)
		if (gate_misses(gate, &tests->items[i]) && missing++ < NAMED_MISSING_TESTS)
			used += (size_t)snprintf(labels + used, sizeof(labels) - used, "%s\"%s\"",
						 used ? ", " : "", tests->items[i].sum.test);
	if (!missing)
		return 0;
	return fail(reason,
		    "%zu %s missing from the new run: %s%s; if that is meant, give --allow-missing",
		    missing, missing == 1 ? "test is" : "tests are", labels,
		    missing > NAMED_MISSING_TESTS ? " and others" : "");
}

/* Counts that were summed over more sessions in the base run would hide growth. */
static int check_sessions(const struct gate *gate, const char *test, struct error *reason)
{
	uint32_t in_base = comparison_totals(gate->comparison, test, BASE)->sessions;
	uint32_t in_new = comparison_totals(gate->comparison, test, NEW)->sessions;

	if (gate->allows_missing || compares_shares(gate->comparison) || in_base <= in_new)
		return 0;
	return fail(reason,
		    "the base run sums %u sessions of an agent, and the new run %u; remove the "
		    "recordings that do not belong, or give --allow-missing",
		    in_base, in_new);
}

static int check_all_sessions(const struct gate *gate, struct error *reason)
{
	const struct changes *tests = &gate->comparison->changes[TEST_TOTALS];

	for (size_t i = 0; i < tests->count; i++)
		if (check_sessions(gate, tests->items[i].sum.test, reason))
			return fail_within(reason, "test \"%s\"", tests->items[i].sum.test);
	return tests->count ? 0 : check_sessions(gate, "", reason);
}

/* That is how a sample of a service usually ends. */
static bool was_asked_to_stop(struct command_end end)
{
	int signal = end.status - STATUS_OF_SIGNALS;

	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

/* A command that fails has probably skipped work. */
static int check_command(const struct gate *gate, const struct change *whole, struct error *reason)
{
	const struct comparison *comparison = gate->comparison;
	struct command_end now = comparison_command(comparison, whole, NEW);

	if (gate->allows_missing || !now.status || test_is_added(whole) ||
	    now.status == comparison_command(comparison, whole, BASE).status ||
	    (whole == &comparison->total && compares_shares(comparison) && was_asked_to_stop(now)))
		return 0;
	return fail(reason,
		    "the new run's command failed with status %u, so work may be missing; if that "
		    "is meant, give --allow-missing",
		    now.status);
}

static int check_commands(const struct gate *gate, struct error *reason)
{
	const struct changes *tests = &gate->comparison->changes[TEST_TOTALS];

	for (size_t i = 0; i < tests->count; i++)
		if (check_command(gate, &tests->items[i], reason))
			return fail_within(reason, "test \"%s\"", tests->items[i].sum.test);
	return check_command(gate, &gate->comparison->total, reason);
}

static int check_exact(const struct comparison *comparison, struct error *reason)
{
	for (enum side side = BASE; side < SIDES; side++)
		if (comparison->settings->is_exact && comparison->total.is_partial[side])
			return fail(reason, "the %s run is incomplete: %s", side_name(side),
				    comparison->why_partial[side].text);
	return 0;
}

static enum gate_result find_result(struct gate *gate)
{
	const struct comparison *comparison = gate->comparison;

	if (check_exact(comparison, &gate->reason))
		return GATE_INCOMPLETE;
	if (!gate->has_limit)
		return GATE_PASSED;
	gate->applies_limit = !common_part_check_related(comparison, &gate->reason);

	const struct change *shift = find_shift(gate, false);
	struct error skew;
	bool is_skewed = shift && check_overflows(comparison, &skew);

	gate->shift = is_skewed ? NULL : shift;

	bool has_regressed = check_limit(gate, &gate->regression);

	if (check_missing(gate, &gate->reason) || check_all_sessions(gate, &gate->reason))
		return GATE_MISSING_TESTS;
	if (!gate->applies_limit)
		return GATE_UNRELATED;
	if (has_regressed || is_skewed) {
		gate->reason = has_regressed ? gate->regression : skew;
		return has_regressed ? GATE_REGRESSED : GATE_INCOMPLETE;
	}
	return check_windows(comparison, &gate->reason) || check_commands(gate, &gate->reason)
		       ? GATE_INCOMPLETE
		       : GATE_PASSED;
}

void gate_judge(struct gate *gate)
{
	gate->result = find_result(gate);
	gate->unproven = gate->result == GATE_PASSED ? find_shift(gate, true) : NULL;
}
