/* What counts as an instruction and as an edge, around everything that breaks the flow. */
#include "tests/support/programs.h"
#include "tests/support/scenario.h"

#define TWO_LOOPS "first: nop 3; b.ne first; svc; second: nop; b.ne second; svc"

static void check_flow(struct scenario *scenario, const char *source, const char *flow,
		       uint64_t instructions)
{
	gen_run(scenario_start(scenario, TRACE(0), source), flow);
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_check(scenario, CAPTURE), instructions);
}

static void a_loop_gives_its_instructions_functions_and_edges(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, LOOP_PROGRAM, "@main T*9 N", 100);
	assert_int_equal(function_instructions(scenario->json, "main"), 40);
	assert_int_equal(function_instructions(scenario->json, "work"), 60);
	assert_int_equal(edge_count(scenario->json, 0x400008, 0x40001c), 10);
	assert_int_equal(edge_count(scenario->json, 0x400030, 0x40000c), 10);
	assert_int_equal(edge_count(scenario->json, 0x40000c, 0x400000), 9);
	assert_int_equal(list_length(scenario->json, "edges"), 3);
	expect_no_loss(scenario->json);
	assert_string_equal(scenario->err, "");
}

static void counts_stay_exact_beyond_sixteen_bits(void **state)
{
	check_flow(*state, LOOP_PROGRAM, "@main T*199999 N", 2000000);
}

static void lists_are_hottest_first_and_top_cuts_them(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, LOOP_PROGRAM, "@main T*9 N", 100);
	scenario_shell(scenario, "\"$CORETAP\" report " CAPTURE " --format json --top 1");
	assert_int_equal(list_length(scenario->json, "functions"), 1);
	assert_int_equal(function_instructions(scenario->json, "work"), 60);
	assert_int_equal(member_number(scenario->json, "instructions"), 100);
}

static void a_jump_into_the_middle_of_a_block_counts_only_its_tail(void **state)
{
	check_flow(*state, "main: nop 5; .tail: nop 2; b.ne .tail; b main", "@main ( T T N )*3",
		   3 * (5 + 3 * 3) + 2);
}

static void a_block_that_runs_into_the_next_function_is_split(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, "head: nop 3; body: nop 4; b.ne head", "@head T N", 16);
	assert_int_equal(function_instructions(scenario->json, "head"), 6);
	assert_int_equal(list_length(scenario->json, "edges"), 1);
}

static void a_block_longer_than_a_page_is_counted(void **state)
{
	check_flow(*state, "main: nop 70000; b.ne main", "@main T N", 140002);
}

static void a_taken_branch_to_the_next_instruction_is_an_edge(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, "main: b.ne .next; .next: b.ne main", "@main T T N T T N", 6);
	assert_int_equal(edge_count(scenario->json, 0x400000, 0x400004), 2);
}

static void an_indirect_branch_has_an_edge_for_each_target(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, "main: br; .a: b main; .b: b main; .c: b main; .end: svc",
		   "@main ( >.a >.b >.a >.c >.a )*10 >.end +1", 102);
	assert_int_equal(edge_count(scenario->json, 0x400000, 0x400004), 30);
	assert_int_equal(edge_count(scenario->json, 0x400000, 0x40000c), 10);
}

static void no_edge_spans_a_gap(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, TWO_LOOPS, "( @first T T @second T T )*5", 60);
	assert_int_equal(edge_count(scenario->json, 0x40000c, 0x400014), 0);
	assert_int_equal(edge_count(scenario->json, 0x400018, 0x400000), 0);
}

static void no_edge_spans_an_overflow_and_each_is_counted(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, TWO_LOOPS, "( @first T T !overflow N +1 !on T T )*5", 60);
	assert_int_equal(edge_count(scenario->json, 0x40000c, 0x400014), 0);
	assert_int_equal(member_number(scenario->json, "loss.overflows"), 5);
}

static void an_overflow_at_the_end_of_a_record_is_counted(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, TWO_LOOPS, "@first T T !overflow !drain !on T T !overflow", 16);
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "loss.overflows"), 2);
	}
}

/* The atom of `br` is in the trace, and its target is not: the next address is not the target. */
static void an_indirect_branch_whose_target_was_lost_has_no_edge(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app =
		scenario_start(scenario, TRACE(0), "main: nop; br; .lost: svc; " TWO_LOOPS);

	for (int i = 0; i < 2; i++) {
		gen_run(app, "@main >.lost");
		app->cpu->encoder.target_due = false;
		app->cpu->branch = NULL;
		gen_run(app, i ? "!overflow @second N" : "@second N");
	}
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_check(scenario, CAPTURE), 8);
	assert_int_equal(list_length(scenario->json, "edges"), 0);
}

static void instructions_after_the_last_atom_are_not_guessed(void **state)
{
	check_flow(*state, TWO_LOOPS, "@first T +3 @second N", 6);
}

static void instructions_up_to_an_exception_count_once(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, "main: nop 9; b.ne main", "@main +3 !irq +4 !fault T !irq +9 !irq N",
		   20);
	assert_int_equal(list_length(scenario->json, "edges"), 1);
}

static void a_system_call_counts_as_an_instruction_and_not_as_an_edge(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, "main: nop; svc; nop; svc; b.ne main", "@main T N", 10);
	assert_int_equal(list_length(scenario->json, "edges"), 1);
}

static void no_edge_leads_into_an_exception_handler(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);

	gen_map_kernel(scenario->machine,
		       gen_assemble(GEN_KERNEL_PATH, KERNEL_ADDRESS, KERNEL_PROGRAM), 0);
	/* In a block, after a taken branch, after a return, and within the handler itself. */
	gen_run(app, "@main +1 !irq>vector T !irq>vector +15 !irq>vector +1 !fault>vector N");
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_check(scenario, CAPTURE), 20 + 4 * 6);
	FOR_EACH_ITEM(edge, member(scenario->json, "edges"))
		assert_int_not_equal(member_number(edge, "to"), gen_address_of(app, "vector"));
}

static void a_recording_reports_exactly_as_its_capture_without_images(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, LOOP_PROGRAM, "@main T*50 !overflow T !on T*50 !drain N", 1010);
	assert_int_equal(scenario_shell(scenario, "\"$CORETAP\" replay " CAPTURE
						  " -o run.ctap && rm -r sysroot perf.data"),
			 0);
	assert_true(
		matches_truth(scenario_report(scenario, "run.ctap"), &scenario->machine->truth));
	assert_int_equal(member_number(scenario->json, "loss.overflows"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_loop_gives_its_instructions_functions_and_edges),
		SCENARIO(counts_stay_exact_beyond_sixteen_bits),
		SCENARIO(lists_are_hottest_first_and_top_cuts_them),
		SCENARIO(a_jump_into_the_middle_of_a_block_counts_only_its_tail),
		SCENARIO(a_block_that_runs_into_the_next_function_is_split),
		SCENARIO(a_block_longer_than_a_page_is_counted),
		SCENARIO(a_taken_branch_to_the_next_instruction_is_an_edge),
		SCENARIO(an_indirect_branch_has_an_edge_for_each_target),
		SCENARIO(no_edge_spans_a_gap),
		SCENARIO(no_edge_spans_an_overflow_and_each_is_counted),
		SCENARIO(an_overflow_at_the_end_of_a_record_is_counted),
		SCENARIO(an_indirect_branch_whose_target_was_lost_has_no_edge),
		SCENARIO(instructions_after_the_last_atom_are_not_guessed),
		SCENARIO(instructions_up_to_an_exception_count_once),
		SCENARIO(a_system_call_counts_as_an_instruction_and_not_as_an_edge),
		SCENARIO(no_edge_leads_into_an_exception_handler),
		SCENARIO(a_recording_reports_exactly_as_its_capture_without_images),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
