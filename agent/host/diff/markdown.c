/* A comparison as Markdown, for a merge request or a job's summary. */
#include "agent/host/diff/formats.h"
#include "agent/host/diff/kernel_part.h"
#include "agent/host/diff/summary.h"
#include "agent/output/markup.h"
#include "agent/view/label.h"

/* In each list. GitHub drops a summary of over 1 MiB. */
enum { MAX_ROWS = 100 };

static void write_row(FILE *to, const struct comparison *comparison, const struct change *change)
{
	const struct sum *sum = &change->sum;
	int places = places_for_error(change->share_error / 100);
	char before[GROUPED_SIZE], after[GROUPED_SIZE];

	fputs("| ", to);
	markup_put_markdown_code(to, *sum->name ? sum->name : sum->test);
	if (compares_shares(comparison))
		fprintf(to, " | %.*f%% | %.*f%% | ", places, change->base_share, places,
			change->new_share);
	else
		fprintf(to, " | %s | %s | ", grouped(before, sum->counts[BASE]),
			grouped(after, sum->counts[NEW]));
	if (!*sum->name && test_is_missing(change))
		fputs("**missing from the new run**", to);
	else if (!sum->is_in[NEW])
		fputs("gone", to);
	else if (compares_shares(comparison))
		fprintf(to, "%+.*f%s%s points", places, change_of_share(change),
			change->share_error > 0 ? " " : "",
			change->share_error > 0 ? error_label(after, change->share_error / 100)
						: "");
	else if (sum->counts[BASE])
		fprintf(to, "%+.2f%%", change_percent(change));
	else
		fputs("new", to);
}

static void write_path(FILE *to, const struct comparison *comparison, const struct change *whole)
{
	char path[NAME_MAX_BYTES];

	if (whole->call)
		markup_put_markdown_code(to, comparison_path(path, comparison, whole->call));
}

static void write_reason(FILE *to, const char *heading, const struct error *reason)
{
	fprintf(to, "\n**%s:** ", heading);
	markup_put_markdown_code(to, reason->text);
	fputc('\n', to);
}

static void write_summary(FILE *to, const struct gate *gate)
{
	static const char *const titles[] = { [GATE_PASSED] = "within the limit",
					      [GATE_REGRESSED] = "over the limit",
					      [GATE_INCOMPLETE] = "a run is incomplete",
					      [GATE_MISSING_TESTS] = "tests are missing",
					      [GATE_UNRELATED] = "the runs are unrelated" };
	const struct comparison *comparison = gate->comparison;
	const struct change *total = &comparison->total;

	fprintf(to, "### coretap: %s\n\n",
		gate->has_limit || gate->result != GATE_PASSED ? titles[gate->result]
							       : "what changed");
	diff_summary_write(to, comparison, "\n\n");
	if (gate_refuses(gate))
		write_reason(to, "Refused", &gate->reason);
	if (gate->regression.text[0])
		write_reason(to, "Failed", &gate->regression);
	if (total->call) {
		fputs("\nThe call path that grew most: ", to);
		write_path(to, comparison, total);
		fputc('\n', to);
	}
}

enum test_kind { OVER_THE_LIMIT, MISSING, CHANGED, UNCHANGED };

static enum test_kind kind_of(const struct gate *gate, const struct change *test)
{
	struct error ignored;

	if (gate_check_counts(gate, test, &ignored))
		return OVER_THE_LIMIT;
	if (test_is_missing(test))
		return MISSING;
	return test_is_added(test) || change_size(gate->comparison, test) != 0 ? CHANGED
									       : UNCHANGED;
}

/* Writes a cell for each measure that the whole run has, or with a NULL test its heading. */
static void write_kernel(FILE *to, const struct comparison *comparison, const struct change *test)
{
	char before[GROUPED_SIZE], after[GROUPED_SIZE];
	struct kernel_part part;

	for (enum kernel_measure measure = 0; measure < KERNEL_MEASURES; measure++) {
		if (!kernel_part_of(comparison, &comparison->total, measure, &part))
			continue;
		if (!test)
			fprintf(to, " %s |", part.name);
		else if (kernel_part_of(comparison, test, measure, &part))
			fprintf(to, " %s to %s |", grouped(before, part.counts[BASE]),
				grouped(after, part.counts[NEW]));
		else
			fputs(" |", to);
	}
}

static void write_test_heading(FILE *to, const struct comparison *comparison)
{
	struct kernel_part part;

	fputs("\n| Test | Base | New | Change | Call path that grew most |", to);
	write_kernel(to, comparison, NULL);
	fputs("\n|---|--:|--:|--:|---|", to);
	for (enum kernel_measure measure = 0; measure < KERNEL_MEASURES; measure++)
		if (kernel_part_of(comparison, &comparison->total, measure, &part))
			fputs("--:|", to);
	fputc('\n', to);
}

/* Returns how many there are of that kind, shown or not. */
static size_t write_tests_of(FILE *to, const struct gate *gate, enum test_kind kind, size_t limit)
{
	const struct changes *tests = &gate->comparison->changes[TEST_TOTALS];
	size_t count = 0;

	for (const struct change *test = tests->items; test < tests->items + tests->count; test++) {
		if (kind_of(gate, test) != kind || count++ >= limit)
			continue;
		write_row(to, gate->comparison, test);
		fputs(kind == OVER_THE_LIMIT ? " **over the limit** | " : " | ", to);
		write_path(to, gate->comparison, test);
		fputs(" |", to);
		write_kernel(to, gate->comparison, test);
		fputc('\n', to);
	}
	return count;
}

static void write_tests(FILE *to, const struct gate *gate, size_t limit)
{
	size_t count = gate->comparison->changes[TEST_TOTALS].count;
	size_t unchanged = write_tests_of(to, gate, UNCHANGED, 0);

	if (unchanged < count)
		write_test_heading(to, gate->comparison);

	size_t over = write_tests_of(to, gate, OVER_THE_LIMIT, MAX_ROWS);
	size_t missing = write_tests_of(to, gate, MISSING, MAX_ROWS);
	size_t changed = write_tests_of(to, gate, CHANGED, limit);

	if (count)
		fprintf(to,
			"\nTests: %zu over the limit, %zu missing, %zu otherwise changed, %zu "
			"unchanged.\n",
			over, missing, changed, unchanged);
}

int diff_markdown_write(FILE *to, const struct gate *gate, uint64_t top, struct error *error)
{
	const struct change *total = &gate->comparison->total;
	size_t limit = top && top < MAX_ROWS ? (size_t)top : MAX_ROWS;
	size_t functions =
		count_changed(gate->comparison, total->functions, total->function_count, limit);

	(void)error;
	write_summary(to, gate);
	write_tests(to, gate, limit);
	fputs(functions ? "\n| Function | Base | New | Change |\n|---|--:|--:|--:|\n"
			: "\nNo function changed.\n",
	      to);
	for (size_t i = 0; i < functions; i++) {
		write_row(to, gate->comparison, &total->functions[i]);
		fputs(" |\n", to);
	}
	return 0;
}
