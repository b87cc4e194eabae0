/* A program from a real compiler, with glibc, against QEMU's log of what it executed. */
#include "tests/support/hot_paths.h"

#include <stdlib.h>
#include <string.h>

#define PROGRAM "sysroot/usr/bin/real"

static void must_run(struct scenario *scenario, const char *command)
{
	if (scenario_shell(scenario, "%s", command))
		fail_msg("`%s` failed: %s", command, scenario->err);
}

/* The truth has no rule for choosing among aliases, so each function is left with one name. */
static void build_and_run(struct scenario *scenario, const char *flags)
{
	char *compile =
		gen_format("mkdir -p sysroot/usr/bin && aarch64-linux-gnu-gcc %s -o " PROGRAM
			   " '%s/tests/replay/real_program.c'",
			   flags, scenario->previous_folder);

	must_run(scenario, compile);
	free(compile);
	must_run(scenario, "aarch64-linux-gnu-readelf -sW " PROGRAM
			   " | awk '$4 ~ /FUNC/ && seen[$2]++ { print $NF }' >aliases && "
			   "aarch64-linux-gnu-objcopy --strip-symbols=aliases " PROGRAM);
	must_run(scenario,
		 "qemu-aarch64 -L /usr/aarch64-linux-gnu -d in_asm,exec,nochain -D log " PROGRAM);
	assert_string_equal(scenario->out, "144 1 106\n");
}

static void load_truth(struct gen_truth *truth, const char *path)
{
	struct json_object *saved = json_object_from_file(path);
	struct json_object_iter entry;
	struct gen_counts *table;
	const char *name;

	truth->instructions = member_number(saved, "instructions");
	for (size_t i = 0; (table = gen_truth_table(truth, i, &name)); i++) {
		struct json_object *entries = member(saved, name);

		json_object_object_foreachC(entries, entry)
		{
			gen_counts_add(table, entry.key, json_object_get_uint64(entry.val));
		}
	}
	json_object_put(saved);
}

static void check_trace(struct scenario *scenario, const char *options)
{
	char *command = gen_format("\"$TEST_TOOLS/tracegen\" %s --truth truth.json " PROGRAM " log",
				   options);

	must_run(scenario, command);
	free(command);
	load_truth(&scenario_machine(scenario, TRACE(0))->truth, "truth.json");
	check_hot_paths(scenario, CAPTURE);
	expect_no_loss(scenario->json);
}

/* Over all call paths that end with these frames. */
static uint64_t calls_of(const struct scenario *scenario, const char *caller, const char *callee)
{
	uint64_t calls = 0;

	FOR_EACH_ITEM(call, member(scenario->json, "calls")) {
		struct json_object *stack = member(call, "stack");
		struct json_object *parent =
			json_object_array_get_idx(stack, json_object_array_length(stack) - 2);

		if (parent && !strcmp(json_object_get_string(parent), caller) &&
		    !strcmp(member_text(call, "function"), callee))
			calls += member_number(call, "calls");
	}
	return calls;
}

static bool has_loop(const struct scenario *scenario, const char *function, uint64_t entries,
		     uint64_t iterations)
{
	FOR_EACH_ITEM(loop, member(scenario->json, "loops")) {
		if (!strcmp(member_text(loop, "function"), function) &&
		    member_number(loop, "entries") == entries &&
		    member_number(loop, "iterations") == iterations)
			return true;
	}
	return false;
}

static void expect_counts_from_the_source(const struct scenario *scenario)
{
	assert_int_equal(calls_of(scenario, "main", "fibonacci"), 1);
	assert_int_equal(calls_of(scenario, "fibonacci", "fibonacci"), 464);
	assert_int_equal(calls_of(scenario, "is_even", "is_odd"), 50);
	assert_int_equal(calls_of(scenario, "dive", "dive"), 3 * 5);
	assert_int_equal(calls_of(scenario, "dive_and_escape", "after_rescue"), 3);
	assert_int_equal(calls_of(scenario, "main", "fill_grid"), 3);
}

static void optimised_code_gives_the_paths_that_qemu_ran(void **state)
{
	build_and_run(*state, "-O2 -static");
	check_trace(*state, "");
	expect_counts_from_the_source(*state);
	assert_true(has_loop(*state, "fill_grid", 3, 3 * 7));
	assert_true(has_loop(*state, "fill_grid", 3 * 7, 3 * 7 * 11));
}

/* Without optimisation a loop starts at its test, which runs once more than its body. */
static void unoptimised_code_with_pointer_authentication_does_too(void **state)
{
	build_and_run(*state, "-O0 -static -march=armv8.3-a -mbranch-protection=standard");
	check_trace(*state, "--ete --return-stack");
	expect_counts_from_the_source(*state);
	assert_true(has_loop(*state, "fill_grid", 3, 3 * 8));
	assert_true(has_loop(*state, "fill_grid", 3 * 7, 3 * 7 * 12));
}

static void processes_that_take_turns_and_migrate_keep_their_stacks(void **state)
{
	build_and_run(*state, "-O2 -static");
	check_trace(*state, "--cpus 3 --processes 4 --slice 1000 --cycle-counts");
	assert_int_equal(calls_of(*state, "fibonacci", "fibonacci"), 4 * 464);
}

/* Only the program itself is in the capture: its libraries are gaps. */
static void names_come_from_a_real_plt_and_from_a_debug_link(void **state)
{
	struct scenario *scenario = *state;

	build_and_run(scenario, "-O2 -no-pie -Wl,--build-id=none,-z,now");
	must_run(scenario, "\"$TEST_TOOLS/tracegen\" " PROGRAM " log");
	must_run(
		scenario,
		"cd sysroot/usr/bin && mkdir .debug && "
		"aarch64-linux-gnu-objcopy --only-keep-debug real .debug/real.debug && "
		"aarch64-linux-gnu-objcopy --strip-all --add-gnu-debuglink=.debug/real.debug real");
	scenario_report(scenario, CAPTURE);
	assert_int_equal(function_instructions(scenario->json, "qsort@plt"), 4);
	assert_int_equal(function_instructions(scenario->json, "longjmp@plt"), 3 * 4);
	assert_true(function_instructions(scenario->json, "fibonacci") > 465);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(optimised_code_gives_the_paths_that_qemu_ran),
		SCENARIO(unoptimised_code_with_pointer_authentication_does_too),
		SCENARIO(processes_that_take_turns_and_migrate_keep_their_stacks),
		SCENARIO(names_come_from_a_real_plt_and_from_a_debug_link),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
