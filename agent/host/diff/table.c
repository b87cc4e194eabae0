/* A comparison as text for people. */
#include "agent/view/table_cells.h"

#include "agent/host/diff/formats.h"
#include "agent/host/diff/kernel_part.h"
#include "agent/host/diff/summary.h"
#include "decode/base/bytes.h"

enum { FUNCTIONS_UNDER_A_TEST = 3 };

static void write_counts(FILE *to, const struct change *change)
{
	uint64_t before = change->sum.counts[BASE], after = change->sum.counts[NEW];
	char texts[SIDES][GROUPED_SIZE], growth[GROUPED_SIZE + 1];

	growth[0] = after < before ? '-' : '+';
	grouped(growth + 1, max64(before, after) - min64(before, after));
	fprintf(to, "%15s %15s %15s ", grouped(texts[BASE], before), grouped(texts[NEW], after),
		growth + (before == after));
	if (before && change->sum.is_in[NEW])
		fprintf(to, "%+9.2f%%", change_percent(change));
	else
		fprintf(to, "%10s", !change->sum.is_in[NEW] ? "gone" : after ? "new" : "");
}

static bool has_errors(const struct comparison *comparison)
{
	return profile_is_sampled(&comparison->runs[BASE].profile) ||
	       profile_is_sampled(&comparison->runs[NEW].profile);
}

static void write_shares(FILE *to, const struct comparison *comparison, const struct change *change)
{
	int places = places_for_error(change->share_error / 100);
	char error[GROUPED_SIZE];

	fprintf(to, "%9.*f%% %9.*f%% %+10.*f", places, change->base_share, places,
		change->new_share, places, change_of_share(change));
	if (has_errors(comparison))
		fprintf(to, "%7s", error_label(error, change->share_error / 100));
}

static void write_row(FILE *to, const struct comparison *comparison, const struct change *change,
		      int indent)
{
	const struct sum *sum = &change->sum;

	if (compares_shares(comparison))
		write_shares(to, comparison, change);
	else
		write_counts(to, change);
	fprintf(to, "  %*s", indent, "");
	table_put_name(to, *sum->name ? sum->name : sum->test, 0);
	fputs(!*sum->name && test_is_missing(change) ? " (missing from the new run)\n" : "\n", to);
}

/* With no heading, the rows go under the row before. */
static void write_list(FILE *to, const struct comparison *comparison, const char *heading,
		       const struct change *changes, size_t count)
{
	if (heading && compares_shares(comparison))
		fprintf(to, "\n%10s %10s %10s%s  %s\n", "Base", "New", "Points",
			has_errors(comparison) ? "  Error" : "", heading);
	else if (heading)
		fprintf(to, "\n%15s %15s %15s %10s  %s\n", "Base", "New", "Change", "", heading);
	for (size_t i = 0; i < count; i++)
		write_row(to, comparison, &changes[i], heading ? 0 : 2);
}

static void write_kernel(FILE *to, const struct comparison *comparison, const struct change *test)
{
	struct kernel_part part;

	for (enum kernel_measure measure = 0; measure < KERNEL_MEASURES; measure++) {
		if (compares_shares(comparison) ||
		    !kernel_part_of(comparison, test, measure, &part))
			continue;
		write_counts(to, &(struct change){
					 .sum = { .counts = { part.counts[BASE], part.counts[NEW] },
						  .is_in = { true, true } } });
		fprintf(to, "    (%s)\n", part.name);
	}
}

int diff_table_write(FILE *to, const struct gate *gate, uint64_t top, struct error *error)
{
	const struct comparison *comparison = gate->comparison;
	const struct changes *tests = &comparison->changes[TEST_TOTALS],
			     *threads = &comparison->changes[TEST_THREADS];
	const struct change *total = &comparison->total;
	size_t functions = count_changed(comparison, total->functions, total->function_count, top);
	size_t changed_threads = count_changed(comparison, threads->items, threads->count, top);
	char path[NAME_MAX_BYTES];

	(void)error;
	diff_summary_write(to, comparison, "\n");
	if (tests->count)
		write_list(to, comparison, "Test", NULL, 0);
	for (const struct change *test = tests->items; test < tests->items + tests->count; test++) {
		write_row(to, comparison, test, 0);
		write_list(to, comparison, NULL, test->functions,
			   count_changed(comparison, test->functions, test->function_count,
					 FUNCTIONS_UNDER_A_TEST));
		write_kernel(to, comparison, test);
	}
	if (threads->count > 1 && changed_threads)
		write_list(to, comparison, "Thread", threads->items, changed_threads);
	if (functions)
		write_list(to, comparison, "Function", total->functions, functions);
	else
		fputs("\nNo function changed.\n", to);
	if (functions && total->call) {
		fputs("\nThe call path that grew most: ", to);
		table_put_name(to, comparison_path(path, comparison, total->call), 0);
		fputc('\n', to);
	}
	return 0;
}
