/* Trace that says what ran before it says where. Neither engine may guess. */
#include "tests/support/programs.h"
#include "tests/support/raw_packets.h"

static void expect_of_both(struct scenario *scenario, uint64_t instructions, uint64_t bad_packets)
{
	scenario_save(scenario, PERF(0));
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "instructions"), instructions);
		assert_int_equal(member_number(scenario->json, "loss.bad_packets"), bad_packets);
	}
}

static void an_exception_before_the_first_address_counts_nothing(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0), LOOP_PROGRAM);

	gen_run(app, "@main T*3 !overflow");
	PUT(app, SYNC, TRACE_INFO, IRQ, ADDRESS_AND_CONTEXT(8));
	gen_run(app, "!on T*3");
	expect_of_both(*state, 60, 0);
}

static void an_exception_before_the_first_context_counts_nothing(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0), LOOP_PROGRAM);

	gen_run(app, "@main T*3 !overflow");
	PUT(app, SYNC, TRACE_INFO, ADDRESS(0), IRQ, ADDRESS(8));
	gen_run(app, "!on T*3");
	expect_of_both(*state, 60, 0);
}

static void an_atom_straight_after_a_gap_is_a_bad_packet(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0), LOOP_PROGRAM);

	gen_run(app, "@main T*3");
	PUT(app, TRACE_ON, TAKEN);
	gen_run(app, "!sync T*3");
	expect_of_both(*state, 60, 1);
}

static void an_exception_straight_after_a_gap_is_a_bad_packet(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0), LOOP_PROGRAM);

	gen_run(app, "@main T*3");
	PUT(app, TRACE_ON, IRQ, ADDRESS(8));
	gen_run(app, "!sync T*3");
	expect_of_both(*state, 60, 1);
}

static void an_atom_between_a_sync_and_its_address_is_followed(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(.ete = true), LOOP_PROGRAM);

	gen_run(app, "@main T*3");
	PUT(app, SYNC, TRACE_INFO, TRANSACTION, TAKEN);
	expect_of_both(*state, 33, 0);
}

static void the_fast_engine_counts_an_indirect_branch_without_a_target(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), "main: nop; b.ne main; br");

	gen_run(app, "@main T N");
	PUT(app, TAKEN, IRQ, ADDRESS(0));
	scenario_save(scenario, PERF(0));
	scenario_report(scenario, CAPTURE);
	assert_int_equal(member_number(scenario->json, "instructions"), 5);
	assert_int_equal(member_number(scenario->json, "loss.disagreements"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(an_exception_before_the_first_address_counts_nothing),
		SCENARIO(an_exception_before_the_first_context_counts_nothing),
		SCENARIO(an_atom_straight_after_a_gap_is_a_bad_packet),
		SCENARIO(an_exception_straight_after_a_gap_is_a_bad_packet),
		SCENARIO(an_atom_between_a_sync_and_its_address_is_followed),
		SCENARIO(the_fast_engine_counts_an_indirect_branch_without_a_target),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
