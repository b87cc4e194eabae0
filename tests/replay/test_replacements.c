/* Libraries that take turns at one address within one record, in trace without timestamps. */
#include <stdio.h>

#include "tests/support/scenario.h"

#define LIBRARY_BIAS 0x7f0000000

/* Each `blr` in the loop calls a library, or one of the two ways to map memory. */
#define PROGRAM                                                             \
	"main: blr; b main;"                                                \
	"load: select 56; svc; .map: select 222; svc; select 57; svc; ret;" \
	"allocate: select 222; svc; ret"

static struct gen_thread *start(struct scenario *scenario)
{
	struct gen_thread *app = scenario_start(scenario, TRACE(0), PROGRAM);

	gen_run(app, "@main >allocate main");
	return app;
}

/* The libraries have the same shape, so that only the order of things can tell them apart. */
static void load(struct gen_thread *app, const char *path, const char *source)
{
	gen_run(app, ">load .map");
	gen_map(app, gen_assemble(path, 0x1000, source), LIBRARY_BIAS);
	gen_run(app, "main");
}

static void each_library_gets_its_own_instructions(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = start(scenario);

	load(app, "/lib/one.so", "one: nop 3; ret");
	gen_run(app, ">one*10 >allocate >one*10 main");
	load(app, "/lib/two.so", "two: nop 3; ret");
	gen_run(app, ">two*3 main");
	load(app, "/lib/three.so", "three: nop 3; ret");
	gen_run(app, ">three main");
	scenario_save(scenario, PERF(0));
	scenario_check(scenario, CAPTURE);
	assert_int_equal(function_instructions(scenario->json, "one"), 80);
	assert_int_equal(function_instructions(scenario->json, "two"), 12);
	assert_int_equal(function_instructions(scenario->json, "three"), 4);
	expect_no_loss(scenario->json);
}

/* The words are from Debian's armhf loader, and from its assembler: moves of 322, 192 and 6. */
static const char *const aarch32_programs[] = {
	"t32; main: blr; b main; stub: nop; svc; ret;"
	"load: word 0x7ca1f44f; bl stub; word 0x0cc0f04f; bl stub; .map: word 0x0c06f04f; nop; bl "
	"stub; ret; nop",
	"t32; main: blr; b main;"
	"load: word 0x1742f240; svc; word 0x07c0f04f; svc; .map: word 0x0706f04f; svc; ret; nop",
	"a32; main: blr; b main;"
	"load: word 0xe3007142; svc; word 0xe3a070c0; svc; .map: word 0xe3a07006; svc; ret; nop",
};

static void run_32_bit_library(struct gen_thread *app, const char *name, unsigned calls)
{
	char path[32], source[64], script[32];

	snprintf(path, sizeof(path), "/lib/%s.so", name);
	snprintf(source, sizeof(source), "a32; %s: nop 3; ret; nop", name);
	snprintf(script, sizeof(script), ">%s*%u main", name, calls);
	gen_run(app, ">load .map");
	gen_map(app, gen_assemble(path, 0x1000, source), 0x7f000000);
	gen_run(app, "main");
	gen_run(app, script);
}

static void libraries_are_told_apart_in_32_bit_code(void **state)
{
	struct scenario *scenario = *state;

	for (size_t i = 0; i < GEN_LENGTH(aarch32_programs); i++) {
		struct gen_thread *app = scenario_start(scenario, TRACE(0), aarch32_programs[i]);

		gen_run(app, "@main");
		run_32_bit_library(app, "one", 10);
		run_32_bit_library(app, "two", 3);
		run_32_bit_library(app, "three", 1);
		scenario_save(scenario, PERF(0));
		scenario_check(scenario, CAPTURE);
		assert_int_equal(function_instructions(scenario->json, "one"), 40);
		assert_int_equal(function_instructions(scenario->json, "two"), 12);
		assert_int_equal(function_instructions(scenario->json, "three"), 4);
		expect_no_loss(scenario->json);
	}
}

static void expect_a_guess(struct scenario *scenario)
{
	scenario_save(scenario, PERF(0));
	assert_int_equal(member_number(scenario_report(scenario, CAPTURE), "loss.guessed_mappings"),
			 1);
}

static void another_file_that_is_mapped_in_between_makes_it_a_guess(void **state)
{
	struct gen_thread *app = start(*state);

	load(app, "/lib/one.so", "one: nop 3; ret");
	gen_run(app, ">one*10 >load >one*10 main");
	load(app, "/lib/two.so", "two: nop 3; ret");
	gen_run(app, ">two*3 main");
	expect_a_guess(*state);
}

static void a_replacement_that_no_call_explains_is_a_guess(void **state)
{
	struct gen_thread *app = start(*state);

	load(app, "/lib/one.so", "one: nop 3; ret");
	gen_run(app, ">one*10 main");
	gen_map(app, gen_assemble("/lib/two.so", 0x1000, "two: nop 3; ret"), LIBRARY_BIAS);
	gen_run(app, ">two*3 main");
	expect_a_guess(*state);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(each_library_gets_its_own_instructions),
		SCENARIO(libraries_are_told_apart_in_32_bit_code),
		SCENARIO(another_file_that_is_mapped_in_between_makes_it_a_guess),
		SCENARIO(a_replacement_that_no_call_explains_is_a_guess),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
