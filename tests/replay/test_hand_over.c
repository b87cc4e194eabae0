/* The trace goes from AArch64 to AArch32 and back, with nothing lost or counted twice. */
#include "tests/support/programs.h"
#include "tests/support/scenario.h"

#define NARROW_PROGRAM "narrow: nop 2; bl leaf; b.ne narrow; svc; leaf: nop; ret; .end: nop 2"

static void check_fast(struct scenario *scenario, uint64_t instructions)
{
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_check(scenario, CAPTURE), instructions);
	assert_int_equal(member_number(scenario->json, "engines.fast"), instructions);
	expect_no_loss(scenario->json);
}

static void the_report_says_which_engine_decoded(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), LOOP_PROGRAM), "@main T*9 N");
	check_fast(scenario, 100);
	scenario_report(scenario, CAPTURE " --engine opencsd");
	assert_int_equal(member_number(scenario->json, "engines.opencsd"), 100);
}

static void check_narrow_process(struct scenario *scenario, const struct gen_trace_options *options,
				 const char *source)
{
	struct gen_thread *wide = scenario_start(scenario, options, LOOP_PROGRAM);
	struct gen_thread *narrow = scenario_spawn(scenario, 200, "/bin/narrow", source);

	gen_run(wide, "@main T*100 +4");
	gen_run(narrow, "@narrow T*50 +1");
	gen_run(wide, "T*100");
	gen_run(narrow, "T*50");
	gen_run(wide, "T*99 N");
	check_fast(scenario, 3000 + 600);
}

static void an_a32_process_is_handed_over_in_mid_stream(void **state)
{
	check_narrow_process(*state, TRACE(0), "a32; " NARROW_PROGRAM);
}

static void a_t32_process_is_handed_over_in_mid_stream(void **state)
{
	check_narrow_process(*state, TRACE(0), "t32; " NARROW_PROGRAM);
}

static void a_hand_over_keeps_addresses_context_and_time(void **state)
{
	for (uint64_t seed = 1; seed <= 4; seed++)
		check_narrow_process(*state,
				     TRACE(.variety = seed, .timestamps = true,
					   .cycle_counts = seed & 1, .return_stack = seed & 2,
					   .sync_period = 128),
				     "t32; " NARROW_PROGRAM);
}

static void a32_and_t32_call_each_other(void **state)
{
	gen_run(scenario_start(*state, TRACE(0),
			       "a32; main: nop; blr; b main; t32; thumb: nop; nop.w; nop; ret; "
			       ".end: nop 2"),
		"@main >thumb*10 main");
	check_fast(*state, 70);
}

static void a_64_bit_kernel_serves_a_32_bit_process(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(.sync_period = 64),
						"a32; main: nop 3; svc; b.ne main");
	struct gen_image *kernel = gen_assemble(GEN_KERNEL_PATH, KERNEL_ADDRESS, KERNEL_PROGRAM);

	gen_map_kernel(scenario->machine, kernel, 0);
	gen_run(app, "@main T*40 N");
	check_fast(scenario, 41 * 11);
}

static void aarch64_may_come_after_aarch32(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *wide = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);

	gen_run(scenario_spawn(scenario, 200, "/bin/narrow", "t32; " NARROW_PROGRAM),
		"@narrow T*10");
	gen_run(wide, "@main T*100");
	check_fast(scenario, 1060);
}

static void speculative_trace_counts_only_what_was_committed(void **state)
{
	gen_run(scenario_start(*state, TRACE(.speculation = true), LOOP_PROGRAM),
		"@main T*50 +1 !irq T*49 N");
	check_fast(*state, 1000);
	check_narrow_process(*state, TRACE(.speculation = true, .return_stack = true),
			     "t32; " NARROW_PROGRAM);
}

static void each_cpu_of_a_mixed_system_is_read_by_its_own_registers(void **state)
{
	struct scenario *scenario = *state;
	struct gen_machine *machine = scenario_machine(scenario, TRACE(.timestamps = true));
	struct gen_cpu *cpus[] = { gen_add_cpu(machine, 0), gen_add_cpu(machine, 1),
				   gen_add_cpu(machine, 2) };
	struct gen_thread *app = scenario_spawn(scenario, APP_PID, APP_PATH, LOOP_PROGRAM);

	cpus[1]->encoder.options.speculation = true;
	cpus[2]->encoder.options.ete = true;
	gen_run(app, "@main");
	for (size_t turn = 0; turn < 9; turn++) {
		gen_migrate(app, cpus[turn % 3]);
		gen_run(app, "T*10");
	}
	check_fast(scenario, 900);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(the_report_says_which_engine_decoded),
		SCENARIO(an_a32_process_is_handed_over_in_mid_stream),
		SCENARIO(a_t32_process_is_handed_over_in_mid_stream),
		SCENARIO(a_hand_over_keeps_addresses_context_and_time),
		SCENARIO(a32_and_t32_call_each_other),
		SCENARIO(a_64_bit_kernel_serves_a_32_bit_process),
		SCENARIO(aarch64_may_come_after_aarch32),
		SCENARIO(speculative_trace_counts_only_what_was_committed),
		SCENARIO(each_cpu_of_a_mixed_system_is_read_by_its_own_registers),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
