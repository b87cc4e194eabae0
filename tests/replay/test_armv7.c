/* ETMv3 and PTM, the trace of Armv7 cores. */
#include "tests/generator/random_run.h"
#include "tests/generator/snapshot.h"
#include "tests/support/scenario.h"

#define INTERWORKING_PROGRAM                                        \
	"a32; main: nop 20; blr; bl leaf; b.ne main; svc; b main\n" \
	"leaf: nop; ret\n"                                          \
	"t32; thumb: nop; nop.w; .loop: nop; b.ne .loop; ret; .end: nop 2"

#define FOR_EACH_PROTOCOL(protocol) \
	for (enum gen_armv7_protocol(protocol) = GEN_ETM3; (protocol) <= GEN_PTM; (protocol)++)

static struct gen_thread *start(struct scenario *scenario, enum gen_armv7_protocol protocol,
				const char *source)
{
	scenario_machine(scenario, TRACE(0))->armv7_protocol = protocol;
	return scenario_spawn(scenario, APP_PID, APP_PATH, source);
}

static uint64_t check(struct scenario *scenario)
{
	scenario_save(scenario, PERF(0));
	return scenario_check(scenario, CAPTURE);
}

static void a32_and_thumb_are_followed_through_calls_and_exceptions(void **state)
{
	struct scenario *scenario = *state;

	FOR_EACH_PROTOCOL(protocol)
	{
		gen_run(start(scenario, protocol, INTERWORKING_PROGRAM),
			"@main ( >thumb T T !sync N T +3 !irq >thumb +1 !fault N N main )*5");
		assert_int_equal(check(scenario), 5 * (34 + 30 + 2));
		expect_no_loss(scenario->json);
	}
}

static void context_ids_tell_processes_apart(void **state)
{
	FOR_EACH_PROTOCOL(protocol)
	{
		struct gen_thread *one =
			start(*state, protocol, "a32; main: nop 2; b.ne main; nop");
		struct gen_thread *other = scenario_spawn(*state, 200, "/bin/other",
							  "t32; other: nop 4; b.ne other; nop 2");

		gen_run(one, "@main T*10 +1");
		gen_run(other, "@other T*10 +2");
		gen_run(one, "T*10");
		assert_int_equal(check(*state), 60 + 52);
	}
}

static void an_overflow_is_a_counted_gap(void **state)
{
	struct scenario *scenario = *state;

	FOR_EACH_PROTOCOL(protocol)
	{
		gen_run(start(scenario, protocol, "a32; main: nop 2; b.ne main; nop"),
			"@main T*10 !overflow T*7 !on T*10");
		assert_int_equal(check(scenario), 60);
		assert_int_equal(member_number(scenario->json, "loss.overflows"), 1);
	}
}

static void random_programs_are_counted_exactly(void **state)
{
	struct scenario *scenario = *state;

	FOR_EACH_PROTOCOL(protocol)
	{
		struct gen_random random = { protocol };
		struct gen_machine *machine = scenario_machine(scenario, TRACE(0));

		machine->armv7_protocol = protocol;

		struct gen_thread *app = gen_spawn(machine, APP_PID, "app");

		gen_map(app, gen_random_image(&random, APP_PATH, APP_ADDRESS, 12, GEN_A32), 0);
		gen_run(app, "@main");
		gen_wander(app, &random, 20000);
		assert_true(check(scenario) > 19000);
	}
}

static void a_snapshot_names_its_protocol_by_its_registers(void **state)
{
	struct scenario *scenario = *state;

	FOR_EACH_PROTOCOL(protocol)
	{
		gen_run(start(scenario, protocol, INTERWORKING_PROGRAM), "@main ( >thumb N T )*5");
		gen_finish(scenario->machine);
		gen_save_snapshot(scenario->machine, "Cortex-A15", "snapshot");
		assert_int_equal(
			member_number(scenario_report(scenario, "snapshot"), "instructions"),
			5 * 30);
	}
}

static void a_waypoint_update_that_lies_behind_counts_nothing(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = start(scenario, GEN_PTM, "a32; main: nop 2; b.ne main; nop 5000");

	gen_run(app, "@main T N");
	gen_armv7_plain(&app->cpu->armv7, APP_ADDRESS);
	gen_run(app, "!irq");
	assert_int_equal(check(scenario), 6);
	assert_int_equal(member_number(scenario->json, "loss.disagreements"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a32_and_thumb_are_followed_through_calls_and_exceptions),
		SCENARIO(context_ids_tell_processes_apart),
		SCENARIO(an_overflow_is_a_counted_gap),
		SCENARIO(random_programs_are_counted_exactly),
		SCENARIO(a_snapshot_names_its_protocol_by_its_registers),
		SCENARIO(a_waypoint_update_that_lies_behind_counts_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
