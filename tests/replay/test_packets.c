/* Everything that Cortex-A and Neoverse cores emit, which the fast engine must decode itself. */
#include "tests/support/programs.h"
#include "tests/support/scenario.h"

#include <stdlib.h>

#define MIXED_PROGRAM                                    \
	"main: nop; blr; .back: cbz main; svc; b main\n" \
	"outer: bl inner; tbz outer; ret\n"              \
	"inner: nop 2; ret"
#define MIXED_FLOW "@main ( >outer T*3 N T >inner N >outer +2 !irq N T >inner +3 !fault T )*60"

static uint64_t check_fast(struct scenario *scenario)
{
	scenario_save(scenario, PERF(0));

	uint64_t instructions = scenario_check(scenario, CAPTURE);

	assert_int_equal(member_number(scenario->json, "engines.fast"), instructions);
	expect_no_loss(scenario->json);
	return instructions;
}

static void check_options(struct scenario *scenario, const struct gen_trace_options *options)
{
	gen_run(scenario_start(scenario, options, MIXED_PROGRAM), MIXED_FLOW);
	assert_int_equal(check_fast(scenario), 60 * 47);
}

/* The two ways of the branch differ in length, so any atom out of place changes the counts. */
static void every_pattern_of_atoms_is_followed_in_order(void **state)
{
	struct gen_thread *app = scenario_start(
		*state, TRACE(0),
		"main: b.ne .a; nop; .a: b.ne .b; nop 2; .b: b.ne .c; nop 3; .c: b.ne .d; nop 4\n"
		".d: b.ne .e; nop 5; .e: b.ne main; b main");

	gen_run(app, "@main");
	for (unsigned length = 1; length <= 6; length++) {
		for (unsigned atoms = 0; atoms < 1U << length; atoms++) {
			for (unsigned i = 0; i < length; i++)
				gen_run(app, atoms >> i & 1 ? "T" : "N");
			gen_encode_flush(&app->cpu->encoder);
		}
	}
	check_fast(*state);
}

static void runs_of_taken_atoms_of_every_length_are_followed(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0), "main: nop; b.ne main; b main");

	gen_run(app, "@main");
	for (unsigned length = 1; length <= 50; length++) {
		char *flow = gen_format("T*%u !sync T*%u N main !sync", length, length);

		gen_run(app, flow);
		free(flow);
	}
	assert_int_equal(check_fast(*state), 2 * 50 * 51 + 3 * 50);
}

static void short_long_and_matched_addresses_are_expanded(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(
		scenario, TRACE(0), "main: blr; b main; near: ret; .pad: nop 300; same_page: ret");

	gen_map(app, gen_assemble("/lib/far.so", 0x1000, "far: ret"), 0x70000000);
	gen_map(app, gen_assemble("/lib/high.so", 0x1000, "high: ret"), 0xffff80400000);
	gen_run(app, "@main ( >near >same_page >far >high >high >far >near >near )*3 main");
	assert_int_equal(check_fast(scenario), 72);
}

static void any_legal_choice_of_packets_gives_the_same_counts(void **state)
{
	for (uint64_t seed = 1; seed <= 4; seed++)
		check_options(*state, TRACE(.variety = seed));
}

static void periodic_syncs_lose_no_instruction_and_no_edge(void **state)
{
	check_options(*state, TRACE(.sync_period = 32));
}

static void timestamps_are_read(void **state)
{
	check_options(*state, TRACE(.timestamps = true, .sync_period = 256));
}

static void cycle_counts_of_every_format_are_skipped(void **state)
{
	check_options(*state, TRACE(.cycle_counts = true));
	check_options(*state, TRACE(.cycle_counts = true, .timestamps = true));
}

static void an_exception_address_can_also_be_a_branch_target(void **state)
{
	check_options(*state, TRACE(.merge_exception_address = true));
}

static void broadcast_branches_give_the_same_edges(void **state)
{
	check_options(*state, TRACE(.branch_broadcast = true));
	check_options(*state, TRACE(.branch_broadcast = true, .merge_exception_address = true));
}

static void ete_is_decoded_with_and_without_frames(void **state)
{
	check_options(*state, TRACE(.ete = true));
	check_options(*state, TRACE(.ete = true, .unformatted = true, .timestamps = true));
}

static void the_return_stack_supplies_targets(void **state)
{
	check_options(*state, TRACE(.return_stack = true));
	check_options(*state, TRACE(.return_stack = true, .sync_period = 32));
}

static void the_return_stack_survives_recursion_deeper_than_itself(void **state)
{
	gen_run(scenario_start(*state, TRACE(.return_stack = true),
			       "main: bl down; b main; down: cbz .out; bl down; .out: ret"),
		"@main ( N*40 T main )*3");
	assert_int_equal(check_fast(*state), 3 * (2 + 40 * 3 + 2));
}

static void a_return_that_the_stack_mispredicts_leaves_it_alone(void **state)
{
	gen_run(scenario_start(*state, TRACE(.return_stack = true),
			       "main: bl work; .back: b main; work: ret; .detour: nop; br"),
		"@main ( <.detour >.back )*5 main");
	assert_int_equal(check_fast(*state), 25);
}

/* blr pops its own target before it pushes its return address. */
static void a_call_to_the_top_of_the_return_stack_pops_before_it_pushes(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(.return_stack = true),
			       "main: bl yield; .resume: nop 3; ret; yield: blr; nop; svc"),
		"@main >.resume +6");
	assert_int_equal(check_fast(scenario), 8);
}

static void every_kind_of_conditional_branch_goes_both_ways(void **state)
{
	gen_run(scenario_start(
			*state, TRACE(0),
			"main: b.lt .a; nop; .a: cbz .b; nop; .b: cbnz .c; nop; .c: tbz .d; nop\n"
			".d: tbnz .d; cbnz .d; tbz .d; b.eq main"),
		"@main T*5 N T N N T N N N T N*8");
	check_fast(*state);
}

/* Armv8.8's hinted branch is newer than some OpenCSD releases. */
static void a_consistent_branch_is_conditional(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(.ete = true),
			       "main: nop; bc.ne main; nop; b.ne main"),
		"@main T T N N");
	scenario_save(scenario, PERF(0));
	assert_true(matches_truth(scenario_report(scenario, CAPTURE), &scenario->machine->truth));
}

static void pointer_authentication_branches_are_branches(void **state)
{
	for (int ete = 0; ete <= 1; ete++) {
		gen_run(scenario_start(*state, TRACE(.ete = ete, .return_stack = true),
				       "main: blraa; blrabz; braa; .next: brabz\n"
				       "a: paciasp; retaa; b: bti; autiasp; retab"),
			"@main ( >a >b >.next >main )*4");
		assert_int_equal(check_fast(*state), 36);
	}
}

static void isb_gives_an_atom_but_no_edge(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), "main: dsb; isb; nop; b.ne main"), "@main T N");
	assert_int_equal(check_fast(scenario), 8);
	assert_int_equal(list_length(scenario->json, "edges"), 1);
}

static void wfi_and_wfe_give_atoms_only_where_the_registers_say_so(void **state)
{
	for (int ete = 0; ete <= 1; ete++) {
		gen_run(scenario_start(*state, TRACE(.ete = ete), "main: wfi; nop; wfe; b.ne main"),
			"@main T T N");
		assert_int_equal(check_fast(*state), 12);
	}
}

static void padding_and_event_packets_are_skipped(void **state)
{
	static const uint8_t filler[] = { 0x70, 0x70, 0x71, 0x7f, 0x80, 0x70 };
	struct gen_thread *app =
		scenario_start(*state, TRACE(.ete = true, .unformatted = true), LOOP_PROGRAM);

	gen_run(app, "@main T*3");
	gen_encode_raw(&app->cpu->encoder, filler, sizeof(filler));
	gen_run(app, "T*3");
	gen_encode_raw(&app->cpu->encoder, filler, 2);
	assert_int_equal(check_fast(*state), 60);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(every_pattern_of_atoms_is_followed_in_order),
		SCENARIO(runs_of_taken_atoms_of_every_length_are_followed),
		SCENARIO(short_long_and_matched_addresses_are_expanded),
		SCENARIO(any_legal_choice_of_packets_gives_the_same_counts),
		SCENARIO(periodic_syncs_lose_no_instruction_and_no_edge),
		SCENARIO(timestamps_are_read),
		SCENARIO(cycle_counts_of_every_format_are_skipped),
		SCENARIO(an_exception_address_can_also_be_a_branch_target),
		SCENARIO(broadcast_branches_give_the_same_edges),
		SCENARIO(ete_is_decoded_with_and_without_frames),
		SCENARIO(the_return_stack_supplies_targets),
		SCENARIO(the_return_stack_survives_recursion_deeper_than_itself),
		SCENARIO(a_return_that_the_stack_mispredicts_leaves_it_alone),
		SCENARIO(a_call_to_the_top_of_the_return_stack_pops_before_it_pushes),
		SCENARIO(every_kind_of_conditional_branch_goes_both_ways),
		SCENARIO(a_consistent_branch_is_conditional),
		SCENARIO(pointer_authentication_branches_are_branches),
		SCENARIO(isb_gives_an_atom_but_no_edge),
		SCENARIO(wfi_and_wfe_give_atoms_only_where_the_registers_say_so),
		SCENARIO(padding_and_event_packets_are_skipped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
