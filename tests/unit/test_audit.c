/* The audit's verdicts, from figures that each test states. */
#include "decode/model/audit.h"
#include "tests/support/scenario.h"

struct books {
	struct audit audit;
	struct totals totals;
};

static void report(struct books *books, struct audit_evidence evidence, struct coverage coverage)
{
	coverage.known = ALL_FIGURES & ~coverage.unknown;
	books->audit.fresh = evidence;
	audit_take_coverage(&books->audit, &coverage, &books->totals);
}

static struct totals verdict(struct audit_evidence evidence, uint64_t retired)
{
	struct books books = { 0 };

	report(&books, evidence, (struct coverage){ .is_settled = true, .retired.user = retired });
	return books.totals;
}

static void the_tolerance_is_two_an_exception_and_a_thousandth(void **state)
{
	const struct audit_evidence evidence = { .instructions = 100000, .exceptions = 10 };

	(void)state;
	assert_int_equal(verdict(evidence, 100120).loss[LOSS_UNCOUNTED_INSTRUCTIONS], 0);
	assert_int_equal(verdict(evidence, 100121).loss[LOSS_UNCOUNTED_INSTRUCTIONS], 121);
	assert_int_equal(verdict(evidence, 99880).loss[LOSS_SURPLUS_INSTRUCTIONS], 0);
	assert_int_equal(verdict(evidence, 99879).loss[LOSS_SURPLUS_INSTRUCTIONS], 121);
}

static struct totals verdict_with_client(uint64_t retired)
{
	struct books books = { 0 };

	report(&books, (struct audit_evidence){ .instructions = 500 },
	       (struct coverage){ .is_settled = true, .retired.user = retired, .in_clients = 900 });
	return books.totals;
}

static void a_client_explains_just_what_it_ran(void **state)
{
	struct totals totals = verdict_with_client(1400);

	(void)state;
	assert_true(totals_are_complete(&totals));
	assert_int_equal(totals.coverage.retired.user, 500);
	assert_int_equal(verdict_with_client(1401).loss[LOSS_UNCOUNTED_INSTRUCTIONS], 1);
	assert_int_equal(verdict_with_client(1399).loss[LOSS_SURPLUS_INSTRUCTIONS], 1);
	assert_int_equal(verdict_with_client(1399).coverage.retired.user, 499);
}

static uint64_t patches_in_a_stretch(struct books *books, uint64_t retired)
{
	books->totals = (struct totals){ 0 };
	report(books, (struct audit_evidence){ .instructions = 100000 },
	       (struct coverage){ .is_settled = true, .retired.user = retired });
	return books->totals.loss[LOSS_PATCHED_CODE];
}

static void writable_code_has_no_tolerance_until_its_last_trace_is_judged(void **state)
{
	struct books books = { .audit.figures = ALL_FIGURES };

	(void)state;
	audit_add_patcher(&books.audit, &books.totals);
	assert_true(totals_are_complete(&books.totals));
	assert_int_equal(patches_in_a_stretch(&books, 100000), 0);
	assert_int_equal(patches_in_a_stretch(&books, 100001), 1);
	audit_remove_patcher(&books.audit);
	assert_int_equal(patches_in_a_stretch(&books, 99999), 1);
	assert_int_equal(patches_in_a_stretch(&books, 99999), 0);
}

static void writable_code_is_loss_where_there_is_no_audit(void **state)
{
	struct books books = { 0 };

	(void)state;
	audit_add_patcher(&books.audit, &books.totals);
	assert_int_equal(books.totals.loss[LOSS_PATCHED_CODE], 1);
}

static void trace_that_lags_is_judged_once_it_has_come(void **state)
{
	struct books books = { 0 };

	(void)state;
	report(&books, (struct audit_evidence){ .instructions = 100 },
	       (struct coverage){ .retired.user = 900 });
	report(&books, (struct audit_evidence){ .instructions = 900 },
	       (struct coverage){ .retired.user = 100, .is_settled = true });
	assert_true(totals_are_complete(&books.totals));
	assert_true(coverage_has(&books.totals.coverage, FIGURE_AUDIT));
}

static void a_sample_is_not_loss_and_its_coverage_is_in_instructions(void **state)
{
	struct books books = { 0 };
	uint64_t covered;

	(void)state;
	report(&books, (struct audit_evidence){ .instructions = 30 },
	       (struct coverage){ .ran = 10,
				  .covered = 5,
				  .shortfalls = SHORTFALL_SAMPLED,
				  .retired.user = 1000,
				  .is_settled = true });
	assert_int_equal(books.totals.loss[LOSS_UNCOUNTED_INSTRUCTIONS], 0);
	assert_int_equal(totals_coverage(&books.totals, &covered), 1000);
	assert_int_equal(covered, 30);
}

static void a_stretch_with_no_counter_leaves_the_run_unaudited(void **state)
{
	struct books books = { 0 };

	(void)state;
	report(&books, (struct audit_evidence){ .instructions = 900 },
	       (struct coverage){ .unknown = FIGURE_USER | FIGURE_AUDIT, .is_settled = true });
	report(&books, (struct audit_evidence){ .instructions = 100 },
	       (struct coverage){ .retired.user = 100, .is_settled = true });
	assert_true(totals_are_complete(&books.totals));
	assert_false(coverage_has(&books.totals.coverage, FIGURE_AUDIT));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_tolerance_is_two_an_exception_and_a_thousandth),
		cmocka_unit_test(a_client_explains_just_what_it_ran),
		cmocka_unit_test(writable_code_has_no_tolerance_until_its_last_trace_is_judged),
		cmocka_unit_test(writable_code_is_loss_where_there_is_no_audit),
		cmocka_unit_test(trace_that_lags_is_judged_once_it_has_come),
		cmocka_unit_test(a_sample_is_not_loss_and_its_coverage_is_in_instructions),
		cmocka_unit_test(a_stretch_with_no_counter_leaves_the_run_unaudited),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
