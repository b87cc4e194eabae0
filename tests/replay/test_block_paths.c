/* Block paths, loops and branch bias, from both engines and through a recording. */
#include "tests/support/hot_paths.h"

#include <stdlib.h>

/* Two branches at 0x400000 and 0x400008, each of which may skip an instruction, in a loop. */
#define DIAMONDS "main: cbz .a; nop; .a: cbz .b; nop; .b: b.ne main"

static void check_flow(struct scenario *scenario, const char *source, const char *flow)
{
	gen_run(scenario_start(scenario, TRACE(0), source), flow);
	scenario_save(scenario, PERF(0));
	check_hot_paths(scenario, CAPTURE);
}

static void expect_loop(const struct scenario *scenario, const char *header, uint64_t entries,
			uint64_t iterations)
{
	struct json_object *loop = find_item(scenario->json, "loops", "header", header);

	assert_non_null(loop);
	assert_int_equal(member_number(loop, "entries"), entries);
	assert_int_equal(member_number(loop, "iterations"), iterations);
	assert_float_equal((float)json_object_get_double(member(loop, "iterations_per_entry")),
			   (float)iterations / (float)entries, 0.01F);
}

/* Both runs give every edge the same count. */
static void paths_are_those_that_ran_and_not_a_guess_from_edges(void **state)
{
	check_flow(*state, DIAMONDS, "@main ( T T T N N T )*50");
	assert_int_equal(
		block_path_count(*state,
				 "/bin/app 0x400000-0x400004 0x400008-0x40000c 0x400010-0x400014"),
		50);
	assert_int_equal(block_path_count(*state, "/bin/app 0x400000-0x400014"), 50);
	assert_int_equal(block_path_count(*state, "/bin/app 0x400000-0x400004 0x400008-0x400014"),
			 0);

	check_flow(*state, DIAMONDS, "@main ( T N T N T T )*50");
	assert_int_equal(block_path_count(*state, "/bin/app 0x400000-0x400004 0x400008-0x400014"),
			 50);
	assert_int_equal(block_path_count(*state, "/bin/app 0x400000-0x400014"), 0);
}

static void the_hottest_path_comes_first_with_its_share(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, DIAMONDS, "@main ( T T T )*50 ( N N T )*90");

	struct json_object *hottest = json_object_array_get_idx(member(scenario->json, "paths"), 0);

	assert_string_equal(member_text(hottest, "function"), "main");
	assert_int_equal(member_number(hottest, "count"), 90);
	assert_int_equal(member_number(hottest, "instructions"), 450);
	assert_float_equal((float)json_object_get_double(member(hottest, "share")), 0.75F, 0.001F);
}

static void a_path_stays_inside_one_function(void **state)
{
	check_flow(*state, "main: nop; bl work; b tail; work: nop; ret; tail: nop; b.ne main",
		   "@main T*10");
	assert_int_equal(list_length(((struct scenario *)*state)->json, "paths"), 4);
}

static void no_path_spans_a_gap_or_an_exception(void **state)
{
	static const char *const breaks[] = { "!off !on", "!overflow !on", "!drain", "!irq" };

	for (size_t i = 0; i < GEN_LENGTH(breaks); i++) {
		char *flow = gen_format("@main ( N %s N T )*5", breaks[i]);

		check_flow(*state, DIAMONDS, flow);
		free(flow);
		assert_int_equal(block_path_count(*state, "/bin/app 0x400000-0x400004"), 5);
		assert_int_equal(block_path_count(*state, "/bin/app 0x400004-0x400014"), 5);
	}
}

static void a_periodic_sync_does_not_cut_a_path(void **state)
{
	check_flow(*state, DIAMONDS, "@main ( N !sync N T )*5");
	assert_int_equal(block_path_count(*state, "/bin/app 0x400000-0x400014"), 5);
}

static void nested_loops_have_their_own_iterations_per_entry(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario,
		   "main: nop; .rows: nop; .columns: nop 2; b.ne .columns; b.ne .rows; svc",
		   "( @main ( T*10 N T )*6 T*10 N N +1 )*3");
	expect_loop(scenario, "0x400004", 3, 3 * 7);
	expect_loop(scenario, "0x400008", 3 * 7, 3 * 7 * 11);
	assert_int_equal(list_length(scenario->json, "loops"), 2);
}

static void a_loop_with_two_ways_back_is_one_loop(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, "main: nop; .top: nop; cbz .top; bl work; b.ne .top; svc; work: ret",
		   "@main ( T T N T )*5 N N +1");
	expect_loop(scenario, "0x400004", 1, 16);
	assert_int_equal(list_length(scenario->json, "loops"), 1);
}

static void a_loop_that_is_entered_at_its_test_has_its_header_there(void **state)
{
	check_flow(*state, "main: b .test; .body: nop 3; .test: nop; b.ne .body; svc",
		   "( @main T*9 N +1 )*2");
	expect_loop(*state, "0x400010", 2, 20);
}

static void an_interpreter_that_dispatches_through_a_register_is_a_loop(void **state)
{
	check_flow(*state, "main: nop; .next: br; .add: nop; b .next; .load: b .next; .halt: svc",
		   "@main ( >.add >.load )*20 >.halt +1");
	expect_loop(*state, "0x400004", 1, 41);
}

static void interrupts_do_not_count_as_entries_to_a_loop(void **state)
{
	check_flow(*state, "main: nop; .top: nop 3; b.ne .top; svc",
		   "@main ( T !irq +2 !irq T )*10 N +1");
	expect_loop(*state, "0x400004", 1, 21);
}

static void neither_a_jump_backwards_nor_recursion_is_a_loop(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario,
		   "main: cbz .cold; .join: bl down; svc; .cold: nop; b .join; down: cbz .out; bl "
		   "down; .out: ret",
		   "( @main T N N T +4 )*5");
	assert_int_equal(list_length(scenario->json, "loops"), 0);
}

static void each_conditional_branch_has_its_bias(void **state)
{
	struct scenario *scenario = *state;

	check_flow(scenario, DIAMONDS, "@main ( ( T N T )*3 N N T )*25");

	struct json_object *mostly = find_item(scenario->json, "branches", "address", "0x400000");

	assert_int_equal(member_number(mostly, "count"), 100);
	assert_int_equal(member_number(mostly, "taken"), 75);
	assert_float_equal((float)json_object_get_double(member(mostly, "taken_share")), 0.75F,
			   0.001F);
	assert_int_equal(member_number(find_item(scenario->json, "branches", "address", "0x400008"),
				       "taken"),
			 0);
	assert_int_equal(list_length(scenario->json, "branches"), 3);
}

static void each_view_has_a_table_that_names_the_function(void **state)
{
	static const char *const views[] = { "functions", "calls", "paths", "loops", "branches" };
	struct scenario *scenario = *state;

	check_flow(scenario, "crunch: nop 2; b.ne crunch", "@crunch T*776 N");
	for (size_t i = 0; i < GEN_LENGTH(views); i++) {
		assert_int_equal(scenario_shell(scenario,
						"\"$CORETAP\" report " CAPTURE " --view %s",
						views[i]),
				 0);
		expect_text(scenario->out, "crunch");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(paths_are_those_that_ran_and_not_a_guess_from_edges),
		SCENARIO(the_hottest_path_comes_first_with_its_share),
		SCENARIO(a_path_stays_inside_one_function),
		SCENARIO(no_path_spans_a_gap_or_an_exception),
		SCENARIO(a_periodic_sync_does_not_cut_a_path),
		SCENARIO(nested_loops_have_their_own_iterations_per_entry),
		SCENARIO(a_loop_with_two_ways_back_is_one_loop),
		SCENARIO(a_loop_that_is_entered_at_its_test_has_its_header_there),
		SCENARIO(an_interpreter_that_dispatches_through_a_register_is_a_loop),
		SCENARIO(interrupts_do_not_count_as_entries_to_a_loop),
		SCENARIO(neither_a_jump_backwards_nor_recursion_is_a_loop),
		SCENARIO(each_conditional_branch_has_its_bias),
		SCENARIO(each_view_has_a_table_that_names_the_function),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
