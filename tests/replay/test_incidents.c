/* What the flight recorder keeps for a crash, a call and a slow call. */
#include "tests/support/hot_paths.h"

#define PROGRAM                                \
	"_start: bl serve; b _start\n"         \
	"serve: bl parse; cbz .rare; ret\n"    \
	"       .rare: bl dispatch; ret\n"     \
	"parse: .lap: nop 9; b.ne .lap; ret\n" \
	"dispatch: nop 2; blr; ret\n"          \
	"handler: nop; .faults: nop; ret\n"    \
	"abort: bl raise\n"                    \
	"raise: nop; svc; .raised: ret\n"      \
	"quit: nop; svc; .quitted: ret"

enum { WILD_ADDRESS = 0x7000beec };

static struct gen_thread *serve_for_a_while(struct scenario *scenario)
{
	struct gen_thread *app = scenario_start(scenario, TRACE(.timestamps = true), PROGRAM);

	gen_run(app, "@_start ( T*3 N N )*500");
	return app;
}

static struct json_object *incidents_of(struct scenario *scenario, const char *trigger,
					const char *engine)
{
	return member(
		scenario_report(scenario, CAPTURE " --trigger '%s' --engine %s", trigger, engine),
		"incidents");
}

static struct json_object *only_item(struct json_object *list)
{
	assert_int_equal(json_object_array_length(list), 1);
	return json_object_array_get_idx(list, 0);
}

static struct json_object *last_branch(struct json_object *incident)
{
	return json_object_array_get_idx(member(incident, "branches"),
					 list_length(incident, "branches") - 1);
}

static void expect_stack(struct json_object *incident, const char *json)
{
	assert_string_equal(
		json_object_to_json_string_ext(member(incident, "stack"), JSON_C_TO_STRING_PLAIN),
		json);
}

static void a_wild_jump_gives_the_last_function_and_the_target(void **state)
{
	struct gen_thread *app = serve_for_a_while(*state);

	gen_run(app, "N T dispatch +2");
	gen_step(app, true, WILD_ADDRESS);
	gen_run(app, "!fault");
	gen_exit(app);
	scenario_save(*state, PERF(0));
	FOR_EACH_ENGINE(engine) {
		struct json_object *crash = only_item(incidents_of(*state, "crash", engine));

		expect_stack(crash, "[\"_start\",\"serve\",\"dispatch\"]");
		assert_string_equal(member_text(last_branch(crash), "from_function"), "dispatch");
		assert_string_equal(member_text(last_branch(crash), "to"), "0x7000beec");
		scenario_shell(*state,
			       "\"$CORETAP\" samples " CAPTURE " --itrace b --engine %s | tail -3",
			       engine);
		expect_text(((struct scenario *)*state)->out, "7000beec");
	}
}

static void a_fault_or_a_raised_signal_is_a_crash_and_an_exit_is_none(void **state)
{
	static const struct {
		const char *flow, *stack;
	} endings[] = {
		{ ">handler .faults !fault", "[\"_start\",\"serve\",\"dispatch\",\"handler\"]" },
		{ ">abort .raised", "[\"_start\",\"serve\",\"dispatch\",\"abort\",\"raise\"]" },
		{ ">handler .faults !fault N T >quit .quitted", NULL },
	};

	for (size_t i = 0; i < GEN_LENGTH(endings); i++) {
		struct gen_thread *app = serve_for_a_while(*state);

		gen_run(app, "N T");
		gen_run(app, endings[i].flow);
		gen_exit(app);
		scenario_save(*state, PERF(0));
		FOR_EACH_ENGINE(engine) {
			if (endings[i].stack)
				expect_stack(only_item(incidents_of(*state, "crash", engine)),
					     endings[i].stack);
			else
				assert_null(find_item(
					scenario_report(*state,
							CAPTURE " --trigger crash --engine %s",
							engine),
					"incidents", "trigger", "crash"));
		}
	}
}

static void a_call_shows_what_led_up_to_it(void **state)
{
	gen_run(serve_for_a_while(*state), "N T >handler ( T*3 N N )*50");
	scenario_save(*state, PERF(0));
	FOR_EACH_ENGINE(engine) {
		struct json_object *call = only_item(incidents_of(*state, "handler", engine));

		expect_stack(call, "[\"_start\",\"serve\",\"dispatch\",\"handler\"]");
		assert_int_equal(function_instructions(call, "parse"), 500 * 41 + 11);
		assert_int_equal(
			member_number(find_item(call, "functions", "name", "parse"), "calls"), 501);
		assert_string_equal(member_text(last_branch(call), "to_function"), "handler");
	}
}

static void a_slow_call_holds_its_own_instructions_and_no_others(void **state)
{
	gen_run(serve_for_a_while(*state), "T*999 N T >handler ( T*3 N N )*50");
	scenario_save(*state, PERF(0));
	FOR_EACH_ENGINE(engine) {
		struct json_object *slow = only_item(incidents_of(*state, "serve>5us", engine));

		assert_int_equal(function_instructions(slow, "parse"), 1000 * 10 + 1);
		assert_int_equal(function_instructions(slow, "handler"), 3);
		assert_int_equal(member_number(slow, "instructions"), 4 + 10001 + 4 + 3);
		assert_in_range(member_number(slow, "duration_ns"), 19900, 20200);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_wild_jump_gives_the_last_function_and_the_target),
		SCENARIO(a_fault_or_a_raised_signal_is_a_crash_and_an_exit_is_none),
		SCENARIO(a_call_shows_what_led_up_to_it),
		SCENARIO(a_slow_call_holds_its_own_instructions_and_no_others),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
