#include "agent/host/diff/comparison.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/host/diff/renamer.h"
#include "agent/report/filter.h"
#include "agent/view/diagnosis.h"
#include "agent/view/label.h"
#include "decode/base/bytes.h"

/* Only a profile's sums by test are compared, so what its other tables fold is no loss. */
static void warn_of_loss(const struct profile *profile)
{
	struct totals totals = profile->totals;

	totals.loss[LOSS_FOLDED_ROWS] = 0;
	diagnosis_warn_of_totals(&totals);
}

static int check_extent(const struct comparison *comparison, const char *test, enum side side,
			struct error *reason)
{
	return extent_check_counts(comparison_totals(comparison, test, side),
				   comparison->settings->metric, comparison->settings->is_exact,
				   reason);
}

/* Fails if the run has nothing to compare. One of the two may lack the test of --mark. */
static int check_run(const struct comparison *comparison, enum side side,
		     const struct filter *filter, struct error *error)
{
	const struct comparison_settings *settings = comparison->settings;
	const struct profile *profile = &comparison->runs[side].profile;
	const char *partial = comparison->why_partial[side].text;
	bool is_empty = !profile->cost.instructions;

	if (settings->is_exact && *partial && is_empty)
		return fail_as(error, ERROR_INCOMPLETE, "the %s run is incomplete: %s",
			       side_name(side), partial);
	if (is_empty && settings->mark && settings->mark_may_be_absent &&
	    (side == BASE || comparison->total.sum.counts[BASE]))
		return 0;
	if (filter_check(filter, profile, error) || diagnosis_check(profile, error))
		return fail_within(error, "%s", comparison->names[side]);
	return 0;
}

static int read_run(struct comparison *comparison, enum side side, struct error *error)
{
	const struct comparison_settings *settings = comparison->settings;
	struct collector *run = &comparison->runs[side];
	struct filter filter = { .mark = settings->mark };
	struct renamer renamer;

	if (collector_init(run, input_spare_memory(&settings->input) / 8, DETAIL_TESTS, error))
		return -1;
	run->profile.metric = settings->metric;

	struct row_consumer *rows =
		renamer_start(&renamer, &comparison->function_names, side, &run->consumer);

	if (input_read(comparison->names[side], &settings->input, filter_start(&filter, rows),
		       error))
		return -1;
	by_test_sum_threads(&run->profile.by_test);
	if (renamer.is_out_of_memory || run->profile.by_test.is_out_of_memory)
		return comparison_fail_for_memory(comparison, error);
	comparison->total.is_partial[side] =
		check_extent(comparison, "", side, &comparison->why_partial[side]);
	if (check_run(comparison, side, &filter, error))
		return -1;
	warn_of_loss(&run->profile);
	comparison->total.sum.counts[side] = profile_weight(&run->profile);
	comparison->total.sum.estimates[side] = cost_estimate(run->profile.cost, settings->metric);
	return 0;
}

/* A loss that is small beside the run can be most of one test, and then the run is partial too. */
static void judge_test(struct comparison *comparison, struct change *test, enum side side)
{
	struct error reason;

	test->is_partial[side] = extent_is_broken(comparison_totals(comparison, "", side));
	if (!check_extent(comparison, test->sum.test, side, &reason))
		return;
	test->is_partial[side] = true;
	if (!comparison->total.is_partial[side])
		error_set(&comparison->why_partial[side], "in one test, %.900s", reason.text);
	comparison->total.is_partial[side] = true;
}

static int compare_labels(const void *left, const void *right)
{
	return strcmp(((const struct change *)left)->sum.test,
		      ((const struct change *)right)->sum.test);
}

static int compare_sizes(const void *left, const void *right, void *comparison)
{
	const struct change *a = left, *b = right;
	double size_a = fabs(change_size(comparison, a)), size_b = fabs(change_size(comparison, b));
	int order = (size_a < size_b) - (size_a > size_b);

	order = order ? order : compare_labels(a, b);
	return order ? order : strcmp(a->sum.name, b->sum.name);
}

static int compare_within_tests(const void *left, const void *right, void *comparison)
{
	int order = compare_labels(left, right);

	return order ? order : compare_sizes(left, right, comparison);
}

/* The test that a change belongs to, or the whole run. The tests must be in order of label. */
static struct change *whole_of(struct comparison *comparison, const struct change *change)
{
	const struct changes *tests = &comparison->changes[TEST_TOTALS];

	return *change->sum.test ? bsearch(change, tests->items, tests->count, sizeof(*change),
					   compare_labels)
				 : &comparison->total;
}

static const struct top_k *table_of(const struct comparison *comparison, enum test_table table,
				    enum side side)
{
	return &comparison->runs[side].profile.by_test.tables[table];
}

/* Joins a row of either run with the other run's row for the same key. */
static struct sum join(const struct comparison *comparison, enum test_table table,
		       const struct top_k_row *row)
{
	struct test_key key = test_key_of(row);
	struct sum sum = { .test = key.label,
			   .name = "",
			   .frames = key.words,
			   .depth = table == TEST_CALLS ? key.word_count : 0 };

	if (table == TEST_FUNCTIONS)
		sum.name = names_text(&comparison->function_names, key.words[0]);
	else if (table == TEST_THREADS)
		sum.name = (const char *)key.words;
	for (enum side side = BASE; side < SIDES; side++) {
		const struct top_k_row *own = top_k_find(table_of(comparison, table, side),
							 top_k_key(row), row->key_size);
		struct cost cost = own ? entry_cost(own) : (struct cost){ 0 };

		sum.counts[side] = cost_in(cost, comparison->settings->metric);
		sum.estimates[side] = cost_estimate(cost, comparison->settings->metric);
		/* A test is in a run even if it cost nothing. The whole run is no test. */
		sum.is_in[side] = table == TEST_TOTALS ? own && *sum.test : sum.counts[side] > 0;
	}
	return sum;
}

/* Under the assumption that nothing changed, both runs have the mean of the two shares. */
void comparison_set_shares(const struct comparison *comparison, struct change *change,
			   const struct change *whole)
{
	change->base_share = percent_of(change->sum.estimates[BASE], whole->sum.estimates[BASE]);
	change->new_share = percent_of(change->sum.estimates[NEW], whole->sum.estimates[NEW]);

	double mean = (change->base_share + change->new_share) / 200, variance = 0;

	for (enum side side = BASE; side < SIDES; side++) {
		double scale = profile_error_scale(&comparison->runs[side].profile);

		/* A test has only its part of the bursts. */
		if (whole->sum.estimates[side])
			variance += scale * scale * mean * (1 - mean) *
				    (double)comparison->total.sum.estimates[side] /
				    (double)whole->sum.estimates[side];
	}
	change->share_error = 100 * root_of_fraction(variance);
}

static void add_change(struct comparison *comparison, enum test_table table, const struct sum *sum)
{
	struct changes *changes = &comparison->changes[table];
	struct change change = { .sum = *sum };
	const struct change *whole =
		table == TEST_TOTALS ? &comparison->total : whole_of(comparison, &change);

	for (enum side side = BASE; table == TEST_TOTALS && side < SIDES; side++)
		judge_test(comparison, &change, side);
	comparison_set_shares(comparison, &change, whole);
	changes->items[changes->count++] = change;
}

static int list_changes(struct comparison *comparison, enum test_table table, struct error *error)
{
	struct changes *changes = &comparison->changes[table];
	size_t most = (size_t)table_of(comparison, table, BASE)->count +
		      table_of(comparison, table, NEW)->count;

	changes->items = calloc(most + 1, sizeof(struct change));
	if (!changes->items)
		return comparison_fail_for_memory(comparison, error);
	for (enum side side = BASE; side < SIDES; side++) {
		top_k_for_each(row, table_of(comparison, table, side)) {
			struct sum sum = join(comparison, table, row);

			if (sum.is_in[side] && (side == BASE || !sum.is_in[BASE]))
				add_change(comparison, table, &sum);
		}
	}
	if (table == TEST_TOTALS)
		qsort(changes->items, changes->count, sizeof(struct change), compare_labels);
	else
		qsort_r(changes->items, changes->count, sizeof(struct change), compare_within_tests,
			comparison);
	return 0;
}

/* Whether a path with unknown outer frames ends in a function that has not grown. */
static bool has_only_lost_its_root(const struct comparison *comparison, const struct sum *call)
{
	uint64_t counts[SIDES];

	if (!call_is_rootless(&comparison->function_names, call))
		return false;
	for (enum side side = BASE; side < SIDES; side++)
		counts[side] =
			cost_estimate(by_test_function(&comparison->runs[side].profile.by_test,
						       call->test, call->frames[call->depth - 1]),
				      comparison->settings->metric);
	return counts[NEW] <= counts[BASE];
}

static void link_to_wholes(struct comparison *comparison)
{
	const struct changes *functions = &comparison->changes[TEST_FUNCTIONS];
	const struct changes *calls = &comparison->changes[TEST_CALLS];

	for (const struct change *at = functions->items; at < functions->items + functions->count;
	     at++) {
		struct change *whole = whole_of(comparison, at);

		if (!whole->function_count++)
			whole->functions = at;
	}
	for (const struct change *at = calls->items; at < calls->items + calls->count; at++) {
		struct change *whole = whole_of(comparison, at);

		if (!whole->call_count++)
			whole->calls = at;
		if (!whole->call && change_size(comparison, at) > 0 &&
		    !has_only_lost_its_root(comparison, &at->sum))
			whole->call = at;
	}
}

int comparison_make(struct comparison *comparison, char *const names[SIDES],
		    const struct comparison_settings *settings, struct error *error)
{
	_Static_assert(TEST_TOTALS == 0, "the other tables' shares are of the tests");
	struct changes *tests = &comparison->changes[TEST_TOTALS];

	*comparison = (struct comparison){
		.settings = settings,
		.names = { names[BASE], names[NEW] },
		.total = { .sum = { .test = "", .name = "", .is_in = { true, true } },
			   .base_share = 100,
			   .new_share = 100 },
	};
	if (names_init(&comparison->function_names))
		return fail(error, "out of memory");
	if (read_run(comparison, BASE, error) || read_run(comparison, NEW, error))
		return -1;
	for (enum test_table table = 0; table < TEST_TABLES; table++)
		if (list_changes(comparison, table, error))
			return -1;
	link_to_wholes(comparison);
	qsort_r(tests->items, tests->count, sizeof(struct change), compare_sizes, comparison);
	return 0;
}

void comparison_fini(struct comparison *comparison)
{
	free(comparison->common_rows);
	for (size_t i = 0; i < TEST_TABLES; i++)
		free(comparison->changes[i].items);
	names_fini(&comparison->function_names);
	for (size_t side = 0; side < SIDES; side++)
		profile_fini(&comparison->runs[side].profile);
}

int comparison_fail_for_memory(const struct comparison *comparison, struct error *error)
{
	uint32_t calls = 0, tests = 0;

	for (enum side side = BASE; side < SIDES && comparison->runs[side].profile.by_test.tables;
	     side++) {
		uint32_t labels = table_of(comparison, TEST_TOTALS, side)->count;

		calls = (uint32_t)max64(calls, table_of(comparison, TEST_CALLS, side)->count);
		tests = (uint32_t)max64(tests, labels - (labels > 0));
	}
	return fail(error,
		    "out of memory with %" PRIu32 " call paths of %" PRIu32
		    " tests; compare one test at a time with --mark",
		    calls, tests);
}

const char *side_name(enum side side)
{
	return side == BASE ? "base" : "new";
}

const char *comparison_unit(const struct comparison *comparison)
{
	return comparison->settings->metric == METRIC_CYCLES ? "cycles" : "instructions";
}

const char *comparison_path(char text[NAME_MAX_BYTES], const struct comparison *comparison,
			    const struct change *call)
{
	const struct sum *sum = &call->sum;
	size_t first = sum->depth - 1, used = sizeof("... > ");

	for (size_t i = sum->depth; i--;) {
		used += strlen(names_text(&comparison->function_names, sum->frames[i])) +
			strlen(" > ");
		first = used < NAME_MAX_BYTES ? i : first;
	}
	used = (size_t)snprintf(text, NAME_MAX_BYTES, "%s", first ? "... > " : "");
	for (size_t i = first; i < sum->depth; i++)
		used += (size_t)snprintf(text + used, NAME_MAX_BYTES - used, "%s%s",
					 i > first ? " > " : "",
					 names_text(&comparison->function_names, sum->frames[i]));
	return text;
}
