#include "agent/host/diff/kernel_part.h"

#include "decode/base/bytes.h"

/*
 * Noise has a part that any test has, and a part in proportion to the measure. Interrupts and the
 * holds of --lossless add a third, in proportion to the instructions in user space.
 */
static const struct {
	const char *name, *field;
	enum figure figure;
	uint64_t fixed_noise, percent_of_own, percent_of_user;
} measures[KERNEL_MEASURES] = {
	[KERNEL_INSTRUCTIONS] = { "instructions in the kernel", "kernel", FIGURE_KERNEL, 200000, 25,
				  5 },
	[KERNEL_SYSTEM_CALLS] = { "system calls", "system_calls", FIGURE_SYSTEM_CALLS, 20, 25, 0 },
};

static uint64_t count_in(const struct comparison *comparison, const char *test, enum side side,
			 enum kernel_measure measure)
{
	const struct coverage *coverage =
		&comparison_totals(comparison, test, side)->totals.coverage;

	return measure == KERNEL_INSTRUCTIONS ? coverage->retired.kernel : coverage->system_calls;
}

/* For each test by which a run is longer, the base run's mean work outside tests goes too. */
static void leave_out_other_tests(const struct comparison *comparison, enum kernel_measure measure,
				  uint64_t counts[SIDES])
{
	const struct changes *tests = &comparison->changes[TEST_TOTALS];
	uint64_t unmarked[SIDES] = { counts[BASE], counts[NEW] }, lengths[SIDES] = { 0 };

	for (const struct change *test = tests->items; test < tests->items + tests->count; test++) {
		for (enum side side = BASE; side < SIDES; side++) {
			uint64_t count = count_in(comparison, test->sum.test, side, measure);

			lengths[side] += test->sum.is_in[side];
			unmarked[side] -= min64(unmarked[side], count);
			counts[side] -= test_is_common(test) ? 0 : min64(counts[side], count);
		}
	}

	enum side longer = lengths[NEW] > lengths[BASE] ? NEW : BASE;
	enum side shorter = longer == NEW ? BASE : NEW;
	uint64_t further = unmarked[longer] - min64(unmarked[longer], unmarked[shorter]);

	if (lengths[shorter])
		counts[longer] -=
			min64(further, scale64(unmarked[BASE], lengths[longer] - lengths[shorter],
					       lengths[BASE]));
}

bool kernel_part_of(const struct comparison *comparison, const struct change *whole,
		    enum kernel_measure measure, struct kernel_part *part)
{
	uint64_t user = 0;

	*part = (struct kernel_part){ .name = measures[measure].name,
				      .field = measures[measure].field };
	for (enum side side = BASE; side < SIDES; side++) {
		const struct coverage *coverage =
			&comparison_totals(comparison, whole->sum.test, side)->totals.coverage;

		if (whole->is_partial[side] || !coverage_has(coverage, measures[measure].figure))
			return false;
		part->counts[side] = count_in(comparison, whole->sum.test, side, measure);
		user = max64(user, coverage->retired.user);
	}
	if (whole == &comparison->common && comparison->common_rows)
		leave_out_other_tests(comparison, measure, part->counts);
	part->noise = measures[measure].fixed_noise +
		      scale64(part->counts[BASE], measures[measure].percent_of_own, 100) +
		      scale64(user, measures[measure].percent_of_user, 100);
	return true;
}

double kernel_part_percent(const struct kernel_part *part)
{
	return 100 * ((double)part->counts[NEW] / (double)part->counts[BASE] - 1);
}
