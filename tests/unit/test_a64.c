/* The A64 instruction classifier alone. */
#include "tests/support/expect.h"

#undef fail /* cmocka's; the product has its own */
#include "decode/arch/a64.h"

static const struct example {
	uint32_t instruction;
	struct a64_branch branch;
} examples[] = {
	{ 0x17ffffff, { BRANCH_JUMP, false, -4 } },            /* b .-4 */
	{ 0x95ffffff, { BRANCH_CALL, false, (1 << 27) - 4 } }, /* bl, as far as it goes */
	{ 0x54800001, { BRANCH_JUMP, true, -(1 << 20) } },     /* b.ne, as far back */
	{ 0x54000051, { BRANCH_JUMP, true, 8 } },              /* bc.ne */
	{ 0xb5000063, { BRANCH_JUMP, true, 12 } },             /* cbnz x3 */
	{ 0xb6fc0000, { BRANCH_JUMP, true, -(1 << 15) } },     /* tbz x0, #63 */
	{ 0xf5002000, { BRANCH_JUMP, true, -1024 } },          /* cbgt x0, #0 */
	{ 0x74e1c020, { BRANCH_JUMP, true, 4 } },              /* cbhne w0, w1 */
	{ 0xd61f0220, { BRANCH_INDIRECT_JUMP, false, 0 } },    /* br x17 */
	{ 0xd71f0822, { BRANCH_INDIRECT_JUMP, false, 0 } },    /* braa x1, x2 */
	{ 0xd63f0c3f, { BRANCH_INDIRECT_CALL, false, 0 } },    /* blrabz x1 */
	{ 0xd65f0020, { BRANCH_RETURN, false, 0 } },           /* ret x1 */
	{ 0xd65f0fff, { BRANCH_RETURN, false, 0 } },           /* retab */
	{ 0x5520003f, { BRANCH_RETURN, false, 0 } },           /* retabsppc */
	{ 0xd69f0bff, { BRANCH_EXCEPTION_RETURN, false, 0 } }, /* eretaa */
	{ 0xd6ff07e0, { BRANCH_EXCEPTION_RETURN, false, 0 } }, /* texit */
	{ 0xd5033fdf, { BRANCH_BARRIER, false, 0 } },          /* isb */
	{ 0xd5233060, { BRANCH_BARRIER, false, 0 } },          /* tstart x0 */
	{ 0xd5033f9f, { BRANCH_NONE, false, 0 } },             /* dsb sy */
	{ 0xd4000001, { BRANCH_NONE, false, 0 } },             /* svc #0 */
	{ 0xd503201f, { BRANCH_NONE, false, 0 } },             /* nop */
};

static void expect_branch(uint32_t instruction, const struct a64_branch *wanted)
{
	struct a64_branch got = a64_classify(instruction, false);

	assert_true(a64_may_branch(instruction));
	assert_int_equal(got.kind, wanted->kind);
	assert_int_equal(got.is_conditional, wanted->is_conditional);
	assert_int_equal(got.offset, wanted->offset);
}

static uint32_t respelled(uint32_t instruction)
{
	a64_respell_branches((uint8_t *)&instruction, sizeof(instruction));
	return instruction;
}

static void each_kind_is_known_with_its_target_and_so_is_its_older_spelling(void **state)
{
	(void)state;
	for (size_t i = 0; i < GEN_LENGTH(examples); i++) {
		expect_branch(examples[i].instruction, &examples[i].branch);
		expect_branch(respelled(examples[i].instruction), &examples[i].branch);
	}
	assert_int_equal(respelled(0x74e1c020), 0x54000020);
	assert_int_equal(respelled(0x5520003f), 0xd65f03c0);
	assert_int_equal(respelled(0xd6ff07e0), 0xd69f03e0);
}

static void waits_count_only_where_the_tracer_reports_them(void **state)
{
	static const uint32_t waits[] = { 0xd503205f, 0xd503207f, 0xd5031001, 0xd5031021 };

	(void)state;
	for (size_t i = 0; i < GEN_LENGTH(waits); i++) {
		assert_int_equal(a64_classify(waits[i], true).kind, BRANCH_BARRIER);
		assert_int_equal(a64_classify(waits[i], false).kind, BRANCH_NONE);
	}
}

static void the_quick_test_rules_out_no_branch(void **state)
{
	struct gen_random random = { 1 };

	(void)state;
	for (unsigned i = 0; i < 200000; i++) {
		uint32_t instruction = (uint32_t)gen_random_next(&random);

		assert_true(a64_may_branch(instruction) ||
			    a64_classify(instruction, true).kind == BRANCH_NONE);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_is_known_with_its_target_and_so_is_its_older_spelling),
		cmocka_unit_test(waits_count_only_where_the_tracer_reports_them),
		cmocka_unit_test(the_quick_test_rules_out_no_branch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
