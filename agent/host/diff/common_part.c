#include "agent/host/diff/common_part.h"

#include <stdlib.h>

#include "agent/view/label.h"

/* Runs are of the same program if this much of either is in code that the other has too. */
#define RELATED_PERCENT 10.0

/* With fewer named functions in a run, a rename or two could leave none in common. */
enum { TELLING_FUNCTIONS = 8 };

/* Orders functions by name, and call paths by their frames. */
static int compare_keys(const void *left, const void *right)
{
	const struct sum *a = &((const struct change *)left)->sum,
			 *b = &((const struct change *)right)->sum;
	int order = compare64(a->depth, b->depth);

	order = order ? order : memcmp(a->frames, b->frames, a->depth * sizeof(*a->frames));
	return order ? order : strcmp(a->name, b->name);
}

static void subtract(struct change *from, const struct change *part)
{
	for (enum side side = BASE; side < SIDES; side++) {
		from->sum.counts[side] -= min64(from->sum.counts[side], part->sum.counts[side]);
		from->sum.estimates[side] -=
			min64(from->sum.estimates[side], part->sum.estimates[side]);
	}
}

/* `rows` are in order of key. */
static void subtract_rows(struct change *rows, size_t count, const struct change *parts,
			  size_t part_count)
{
	for (size_t i = 0; i < part_count; i++) {
		struct change *row = bsearch(&parts[i], rows, count, sizeof(*rows), compare_keys);

		if (row)
			subtract(row, &parts[i]);
	}
}

static int leave_out_other_tests(struct comparison *comparison, struct error *error)
{
	const struct changes *tests = &comparison->changes[TEST_TOTALS];
	struct change *common = &comparison->common;
	size_t count = common->function_count + common->call_count;
	struct change *rows = calloc(count + 1, sizeof(*rows));

	if (!rows)
		return comparison_fail_for_memory(comparison, error);
	for (size_t i = 0; i < count; i++)
		rows[i] = i < common->function_count ? common->functions[i]
						     : common->calls[i - common->function_count];
	/* A function's depth is zero, so the functions stay before the calls. */
	qsort(rows, count, sizeof(*rows), compare_keys);
	for (const struct change *test = tests->items; test < tests->items + tests->count; test++) {
		if (test_is_common(test))
			continue;
		subtract(common, test);
		subtract_rows(rows, count, test->functions, test->function_count);
		subtract_rows(rows, count, test->calls, test->call_count);
	}
	for (struct change *row = rows; row < rows + count; row++)
		comparison_set_shares(comparison, row, common);
	common->functions = comparison->common_rows = rows;
	common->calls = rows + common->function_count;
	common->call = NULL;
	return 0;
}

/* How a run divides into tests. */
struct division {
	size_t tests;
	uint64_t unmarked;
};

static struct division divide(const struct comparison *comparison, enum side side)
{
	const struct changes *tests = &comparison->changes[TEST_TOTALS];
	struct division division = { .unmarked = comparison->total.sum.counts[side] };

	for (size_t i = 0; i < tests->count; i++) {
		division.tests += tests->items[i].sum.is_in[side];
		division.unmarked -= min64(division.unmarked, tests->items[i].sum.counts[side]);
	}
	return division;
}

/* Whether `bare` has no marks, but does the work that is in the tests of `marked`. */
static bool lacks_only_marks(struct division bare, struct division marked)
{
	return !bare.tests && marked.unmarked < bare.unmarked / 2;
}

static int compare_counts(const void *left, const void *right)
{
	return compare64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The lower median of the unmarked work between two tests. */
static int find_usual_gap(const struct comparison *comparison, enum side side, uint64_t *gap,
			  struct error *error)
{
	const struct changes *tests = &comparison->changes[TEST_TOTALS];
	uint64_t *gaps = calloc(tests->count, sizeof(*gaps));
	size_t count = 0;

	if (!gaps)
		return comparison_fail_for_memory(comparison, error);
	for (const struct change *test = tests->items; test < tests->items + tests->count; test++)
		if (test->sum.is_in[side])
			gaps[count++] = cost_in(
				comparison_totals(comparison, test->sum.test, side)->gap_before,
				comparison->settings->metric);
	qsort(gaps, count, sizeof(*gaps), compare_counts);
	/* The first test has no gap, and sorts first. */
	*gap = gaps[count / 2];
	free(gaps);
	return 0;
}

/*
 * A harness works between tests, so each further test brings some unmarked work with it. That work
 * is left out too. A mean would not do for it, since one long step would pass for the harness's.
 */
static int leave_out_further_gaps(struct comparison *comparison, const struct division runs[SIDES],
				  struct error *error)
{
	enum metric metric = comparison->settings->metric;
	const uint64_t between[SIDES] = {
		cost_in(comparison->runs[BASE].profile.by_test.between_tests, metric),
		cost_in(comparison->runs[NEW].profile.by_test.between_tests, metric)
	};
	enum side longer = runs[NEW].tests > runs[BASE].tests ? NEW : BASE;
	enum side shorter = longer == NEW ? BASE : NEW;
	uint64_t *count = &comparison->common.sum.counts[longer], gap = 0;

	if (!runs[shorter].tests || between[longer] <= between[shorter])
		return 0;
	if (find_usual_gap(comparison, longer, &gap, error))
		return -1;

	uint64_t base_mean =
		runs[BASE].tests > 1 ? between[BASE] / (runs[BASE].tests - 1) : runs[BASE].unmarked;
	uint64_t further = min64(min64(gap, base_mean) * (runs[longer].tests - runs[shorter].tests),
				 between[longer] - between[shorter]);

	*count -= min64(*count, further);
	return 0;
}

int common_part_find(struct comparison *comparison, struct error *error)
{
	const struct changes *tests = &comparison->changes[TEST_TOTALS];
	struct division runs[SIDES] = { divide(comparison, BASE), divide(comparison, NEW) };

	for (size_t i = 0; i < tests->count; i++) {
		comparison->missing_tests += test_is_missing(&tests->items[i]);
		comparison->added_tests += test_is_added(&tests->items[i]);
		comparison->common_tests += test_is_common(&tests->items[i]);
	}
	comparison->common = comparison->total;
	if (comparison->common_tests == tests->count || lacks_only_marks(runs[BASE], runs[NEW]) ||
	    lacks_only_marks(runs[NEW], runs[BASE]))
		return 0;
	if (leave_out_other_tests(comparison, error))
		return -1;
	return leave_out_further_gaps(comparison, runs, error);
}

/* What some of the functions of two runs share. */
struct overlap {
	uint64_t all[SIDES], by_name[SIDES], by_name_or_image[SIDES]; /* costs */
	size_t named[SIDES], named_in_both;                           /* functions */
};

static struct overlap find_overlap(const struct comparison *comparison, bool only_own)
{
	const struct names *names = &comparison->function_names;
	struct overlap overlap = { 0 };

	for (size_t i = 0; i < comparison->total.function_count; i++) {
		const struct sum *sum = &comparison->total.functions[i].sum;
		uint64_t frame = names_frame_of_text(sum->name);
		bool is_in_both = sum->is_in[BASE] && sum->is_in[NEW];
		bool is_named = !names_is_pooled(names, frame);

		if (only_own && !names_is_own(names, frame))
			continue;
		overlap.named_in_both += is_named && is_in_both;
		for (enum side side = BASE; side < SIDES; side++) {
			overlap.named[side] += is_named && sum->is_in[side];
			overlap.all[side] += sum->counts[side];
			overlap.by_name[side] += is_in_both ? sum->counts[side] : 0;
			if (is_in_both || names_image_is_in_both(names, frame))
				overlap.by_name_or_image[side] += sum->counts[side];
		}
	}
	return overlap;
}

/* The greater of the two runs' parts that are in code which the other run has too. */
static double percent_shared(const struct overlap *overlap)
{
	size_t named = min_size(overlap->named[BASE], overlap->named[NEW]);
	/* Files of one name hold different programs if few of their functions' names agree. */
	bool names_disagree = named >= TELLING_FUNCTIONS && overlap->named_in_both < named / 4;
	const uint64_t *shared = names_disagree ? overlap->by_name : overlap->by_name_or_image;
	double of_base = percent_of(shared[BASE], overlap->all[BASE]);
	double of_new = percent_of(shared[NEW], overlap->all[NEW]);

	return of_base > of_new ? of_base : of_new;
}

int common_part_check_related(const struct comparison *comparison, struct error *reason)
{
	/* Any two programs share the loader and the C library, which say nothing. */
	struct overlap overlap = find_overlap(comparison, true);

	if (!overlap.all[BASE] && !overlap.all[NEW])
		overlap = find_overlap(comparison, false);
	if (comparison->common_tests || !comparison->total.sum.counts[BASE] ||
	    !comparison->total.sum.counts[NEW] || percent_shared(&overlap) >= RELATED_PERCENT)
		return 0;
	if (compares_shares(comparison))
		return fail(reason,
			    "the runs share no test, and only %.1f%% of the work in their "
			    "programs; they "
			    "are unrelated, or too little of a partial run was traced",
			    percent_shared(&overlap));
	return fail(
		reason,
		"the runs are unrelated: they share no test, and only %.1f%% of the work in their "
		"programs; if a stripped program was renamed, give its symbols with --debug-dir",
		percent_shared(&overlap));
}
