/* The rarer elements of ETE and ETMv4, written by hand. Both engines must give the known counts. */
#include "tests/support/raw_packets.h"

#include <string.h>

/* Four instructions a lap. Offsets: the branch is at 12, and the next at 20. */
#define LOOP "main: nop 3; b.ne main; nop; b.ne main; nop 2000"

static struct gen_thread *start(struct scenario *scenario, struct gen_trace_options *options,
				const char *source)
{
	options->ete = options->q_elements = true;

	struct gen_thread *app = scenario_start(scenario, options, source);

	gen_schedule(app);
	return app;
}

/* `cause` is the one kind of loss, or NULL for none. */
static void expect_count(struct scenario *scenario, uint64_t instructions, const char *cause)
{
	scenario_save(scenario, PERF(0));
	FOR_EACH_ENGINE(engine) {
		struct json_object *report =
			scenario_report(scenario, CAPTURE " --engine %s", engine);

		assert_int_equal(member_number(report, "instructions"), instructions);
		if (cause)
			assert_true(member_number(member(report, "loss"), cause));
		else
			expect_no_loss(report);
	}
}

static void expect_fast(struct scenario *scenario, uint64_t instructions, const char *cause)
{
	expect_count(scenario, instructions, cause);
	assert_int_equal(member_number(scenario->json, "engines.fast"), instructions);
}

static uint64_t edges(struct scenario *scenario, uint64_t from, uint64_t to)
{
	return edge_count(scenario->json, APP_ADDRESS + from, APP_ADDRESS + to);
}

static void a_source_address_passes_over_branches_that_were_not_taken(void **state)
{
	struct gen_thread *app = start(*state, TRACE(0), LOOP);

	PUT(app, BEGIN, SOURCE(20), SOURCE(12), TAKEN, SOURCE(20), NOT_TAKEN);
	expect_fast(*state, 6 + 4 + 4 + 6 + 4, NULL);
	assert_int_equal(edges(*state, 20, 0), 2);
	assert_int_equal(edges(*state, 12, 0), 2);
}

static void a_source_address_that_lies_behind_runs_only_its_branch(void **state)
{
	struct gen_thread *app = start(*state, TRACE(0), LOOP);

	PUT(app, BEGIN, NOT_TAKEN, SOURCE(12), TAKEN);
	expect_fast(*state, 4 + 1 + 4, "disagreements");
}

static void a_source_address_uses_the_return_stack(void **state)
{
	struct gen_thread *app =
		start(*state, TRACE(.return_stack = true), "main: bl leaf; nop; b main; leaf: ret");

	PUT(app, BEGIN, SOURCE(0), SOURCE(12), SOURCE(8), TAKEN, TAKEN, TAKEN);
	expect_fast(*state, 8, NULL);
}

static void an_interrupt_straight_after_an_exception_return_pops_nothing(void **state)
{
	struct gen_thread *app = start(*state, TRACE(.return_stack = true),
				       "main: nop 4; b main; handler: nop; eret");

	PUT(app, BEGIN, SOURCE(16), IRQ, ADDRESS(8), ADDRESS(20), TAKEN, IRQ_AT_TARGET, ADDRESS(8),
	    ADDRESS(20), TAKEN, ADDRESS(8), TAKEN, TAKEN);
	expect_fast(*state, 5 + 2 + 2 + 2 + 3 + 5, NULL);
}

static void a_return_that_the_stack_lacks_is_a_bad_packet(void **state)
{
	struct gen_thread *app = start(*state, TRACE(.return_stack = true), "main: nop; ret");

	PUT(app, BEGIN, TAKEN, IRQ, ADDRESS(0), BEGIN, TAKEN, TAKEN);
	expect_fast(*state, 4, "bad_packets");
}

static void a_return_just_before_a_sync_still_has_its_target(void **state)
{
	struct gen_thread *app =
		start(*state, TRACE(.return_stack = true), "main: bl leaf; nop; b main; leaf: ret");

	PUT(app, BEGIN, TAKEN, TAKEN, SYNC, TRACE_INFO, TAKEN, ADDRESS_AND_CONTEXT(0), TAKEN);
	expect_fast(*state, 5, NULL);
}

static void a_q_element_is_followed_where_the_code_shows_the_way(void **state)
{
	struct gen_thread *app = start(*state, TRACE(0), LOOP);

	PUT(app, BEGIN, Q(2, 8), Q(2, 0), 0xac, 4, ADDRESS(16), TAKEN);
	expect_fast(*state, 2 + 2 + 4 + 2, NULL);
	assert_int_equal(edges(*state, 12, 0), 1);
	assert_int_equal(list_length(((struct scenario *)*state)->json, "edges"), 1);
}

static void a_q_element_across_a_branch_is_counted_as_pathless(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = start(scenario, TRACE(0), LOOP);

	PUT(app, BEGIN, TAKEN, Q(100, 16), TAKEN);
	expect_fast(scenario, 4 + 2, "pathless_instructions");
	assert_int_equal(member_number(scenario->json, "loss.pathless_instructions"), 100);
}

static void an_exception_that_returns_behind_counts_nothing(void **state)
{
	struct gen_thread *app = start(*state, TRACE(0), LOOP);

	PUT(app, BEGIN, Q(4, 16), IRQ, ADDRESS(8));
	expect_fast(*state, 4, "disagreements");
}

static void an_exception_that_returns_beyond_the_image_counts_nothing(void **state)
{
	struct gen_thread *app = start(*state, TRACE(0), LOOP);

	PUT(app, BEGIN, TAKEN, IRQ, ADDRESS(60000));
	expect_fast(*state, 4, "no_image");
}

static void so_it_is_in_aarch32(void **state)
{
	struct gen_thread *app = start(*state, TRACE(0), "a32; " LOOP);

	PUT(app, SYNC, TRACE_INFO, ADDRESS_AND_AARCH32(0), NOT_TAKEN, IRQ, ADDRESS(8), ADDRESS(0),
	    TAKEN, IRQ, ADDRESS(60000));
	expect_count(*state, 8, "disagreements");
}

static void instrumentation_and_transactions_leave_the_flow_alone(void **state)
{
	struct gen_thread *app = start(*state, TRACE(0), LOOP);

	PUT(app, BEGIN, TAKEN, 0x09, 1, TAKEN, TAKEN, TAKEN, TAKEN, 0, 0, 0, 0, TRANSACTION, TAKEN);
	expect_fast(*state, 8, NULL);
	assert_int_equal(edges(*state, 12, 0), 1);
}

static void no_edge_crosses_a_failed_transaction(void **state)
{
	struct gen_thread *app = start(*state, TRACE(0), LOOP);

	PUT(app, BEGIN, 0x0a, TAKEN, 0x06, 0x31, 0x70, ADDRESS(16), TAKEN);
	expect_fast(*state, 6, NULL);
	assert_int_equal(edges(*state, 12, 16), 0);
}

static void elements_from_before_the_sync_are_committed_first(void **state)
{
	struct gen_thread *app = start(*state, TRACE(.speculation = true), LOOP);

	PUT(app, SYNC, 0x01, 0x04, 2, ADDRESS_AND_CONTEXT(0), TAKEN, TAKEN, TAKEN, COMMIT(4));
	expect_fast(*state, 8, NULL);
}

static void cancelled_and_mispredicted_atoms_are_put_right(void **state)
{
	struct gen_thread *app = start(*state, TRACE(.speculation = true), LOOP);

	PUT(app, BEGIN, TAKEN, TAKEN, IRQ, ADDRESS(8), ADDRESS(400), TAKEN, CANCEL(2), MISPREDICT,
	    TAKEN, COMMIT(3), TAKEN);
	expect_fast(*state, 4 + 4 + 2, NULL);
}

static void resolving_what_is_not_there_is_a_bad_packet(void **state)
{
	struct gen_thread *app = start(*state, TRACE(.speculation = true), LOOP);

	PUT(app, BEGIN, TAKEN, COMMIT(1), ADDRESS(0), MISPREDICT, BEGIN, CANCEL(1), BEGIN, IRQ,
	    COMMIT(1), BEGIN, TAKEN, COMMIT(1));
	expect_fast(*state, 8, "bad_packets");
	assert_int_equal(member_number(((struct scenario *)*state)->json, "loss.bad_packets"), 3);
}

/* The assembler's branch is replaced with a newer one that does the same. */
static void check_new_branch(struct scenario *scenario, const char *source, uint32_t instruction)
{
	struct gen_thread *app = start(scenario, TRACE(0), source);

	memcpy(scenario->machine->images[0]->code.data + 8, &instruction, sizeof(instruction));
	PUT(app, BEGIN, TAKEN, ADDRESS(0), TAKEN, ADDRESS(0), TAKEN);
	expect_fast(scenario, 9, NULL);
}

static void branches_newer_than_opencsd_are_followed_by_both_engines(void **state)
{
	check_new_branch(*state, "main: nop 2; cbz main; nop 9; ret", 0x74003fc1); /* CBGT */
	check_new_branch(*state, "main: nop 2; ret; nop 9; ret", 0x5500003f);      /* RETAASPPC */
	check_new_branch(*state, "main: nop 2; ret; nop 9; ret", 0xd65f0be3);      /* RETAASPPCR */
	check_new_branch(*state, "main: nop 2; eret; nop 9; ret", 0xd6ff03e0);     /* TEXIT */
}

static void trace_with_one_sync_stays_on_the_fast_engine(void **state)
{
	gen_run(start(*state, TRACE(0), "main: blr; b main; leaf: ret"), "@main >leaf*40000 main");
	expect_fast(*state, 3 * 40000, NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_source_address_passes_over_branches_that_were_not_taken),
		SCENARIO(a_source_address_that_lies_behind_runs_only_its_branch),
		SCENARIO(a_source_address_uses_the_return_stack),
		SCENARIO(an_interrupt_straight_after_an_exception_return_pops_nothing),
		SCENARIO(a_return_that_the_stack_lacks_is_a_bad_packet),
		SCENARIO(a_return_just_before_a_sync_still_has_its_target),
		SCENARIO(a_q_element_is_followed_where_the_code_shows_the_way),
		SCENARIO(a_q_element_across_a_branch_is_counted_as_pathless),
		SCENARIO(an_exception_that_returns_behind_counts_nothing),
		SCENARIO(an_exception_that_returns_beyond_the_image_counts_nothing),
		SCENARIO(so_it_is_in_aarch32),
		SCENARIO(instrumentation_and_transactions_leave_the_flow_alone),
		SCENARIO(no_edge_crosses_a_failed_transaction),
		SCENARIO(elements_from_before_the_sync_are_committed_first),
		SCENARIO(cancelled_and_mispredicted_atoms_are_put_right),
		SCENARIO(resolving_what_is_not_there_is_a_bad_packet),
		SCENARIO(branches_newer_than_opencsd_are_followed_by_both_engines),
		SCENARIO(trace_with_one_sync_stays_on_the_fast_engine),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
