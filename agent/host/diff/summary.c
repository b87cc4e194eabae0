#include "agent/host/diff/summary.h"

#include "agent/host/diff/kernel_part.h"
#include "agent/host/diff/work.h"
#include "agent/view/label.h"

static void write_growth(FILE *to, const struct comparison *comparison, const struct change *whole)
{
	char before[GROUPED_SIZE], after[GROUPED_SIZE];

	fprintf(to, "%s %s became %s", grouped(before, whole->sum.counts[BASE]),
		comparison_unit(comparison), grouped(after, whole->sum.counts[NEW]));
	if (whole->sum.counts[BASE])
		fprintf(to, " (%+.2f%%)", change_percent(whole));
}

/* A sampled run's counts follow the rate of sampling, and say nothing of its work. */
static void write_estimates(FILE *to, const struct comparison *comparison,
			    const struct change *whole)
{
	struct change estimated = *whole;
	bool is_sampled = compares_shares(comparison) &&
			  (profile_is_sampled(&comparison->runs[BASE].profile) ||
			   profile_is_sampled(&comparison->runs[NEW].profile));

	if (is_sampled)
		memcpy(estimated.sum.counts, whole->sum.estimates, sizeof(estimated.sum.counts));
	write_growth(to, comparison, &estimated);
	fputs(is_sampled ? ", by estimate" : "", to);
}

void diff_summary_write_kernel(FILE *to, const struct comparison *comparison,
			       const struct change *whole, const char *separator)
{
	char before[GROUPED_SIZE], after[GROUPED_SIZE];
	struct kernel_part part;

	for (enum kernel_measure measure = 0; measure < KERNEL_MEASURES; measure++) {
		if (!kernel_part_of(comparison, whole, measure, &part))
			continue;
		fprintf(to, "%s%s %s became %s", separator, grouped(before, part.counts[BASE]),
			part.name, grouped(after, part.counts[NEW]));
		if (part.counts[BASE])
			fprintf(to, " (%+.2f%%)", kernel_part_percent(&part));
	}
}

static void write_doubts(FILE *to, const struct comparison *comparison, enum side side,
			 const char *separator)
{
	const struct profile *profile = &comparison->runs[side].profile;
	const struct coverage *coverage = &profile->totals.coverage;

	if (coverage->command.status)
		fprintf(to, "%sThe %s run's command failed, with status %u.", separator,
			side_name(side), coverage->command.status);
	if ((profile->live_ns || comparison->settings->is_exact) &&
	    !coverage_has(coverage, FIGURE_AUDIT))
		fprintf(to, "%sThe %s run was not audited.", separator, side_name(side));
	if (comparison->why_partial[side].text[0])
		fprintf(to,
			"%sThe %s run is partial (%s), so its parts are compared by their shares.",
			separator, side_name(side), comparison->why_partial[side].text);
}

const char *diff_summary_caveat(const struct comparison *comparison)
{
	struct change work;

	if (work_of_runs(comparison, &work) && work_is_comparable(comparison))
		return NULL;
	return compares_shares(comparison) ? SHARES_CAVEAT : NULL;
}

void diff_summary_write(FILE *to, const struct comparison *comparison, const char *separator)
{
	struct change work;

	if (work_of_runs(comparison, &work)) {
		write_growth(to, comparison, &work);
		fputs(" in user space, by the cores' counters", to);
	} else {
		write_estimates(to, comparison, &comparison->total);
	}
	if (comparison->common_rows) {
		fprintf(to, "%sTests: %zu added and %zu missing. In what both runs have, ",
			separator, comparison->added_tests, comparison->missing_tests);
		write_estimates(to, comparison, &comparison->common);
	}
	diff_summary_write_kernel(to, comparison, &comparison->total, separator);
	for (enum side side = BASE; side < SIDES; side++)
		write_doubts(to, comparison, side, separator);
	if (diff_summary_caveat(comparison))
		fprintf(to, "%s%s", separator, diff_summary_caveat(comparison));
	fputc('\n', to);
}
