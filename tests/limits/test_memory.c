/* Workloads far beyond the memory budget: detail may go, and is counted, but totals stay exact. */
#include "tests/generator/random_run.h"
#include "tests/support/scenario.h"

#include <stdlib.h>

#define RECORD_IN_LEAST_MEMORY "$CORETAP replay " CAPTURE " --memory 2M -o small.ctap"

static void save_large_program(struct scenario *scenario)
{
	struct gen_random random = { 1 };
	struct gen_machine *machine = scenario_machine(scenario, TRACE(.sync_period = 4096));
	struct gen_thread *app = gen_spawn(machine, APP_PID, "app");

	gen_map(app, gen_random_image(&random, APP_PATH, APP_ADDRESS, 3000, GEN_A64), 0);
	for (unsigned function = 0; function < 2990; function += 2) {
		char *start = gen_format("@f%u", function);

		gen_run(app, start);
		gen_wander(app, &random, 3);
		gen_run(app, "@main");
		gen_wander(app, &random, 300);
		free(start);
	}
	scenario_save(scenario, PERF(0));
}

static uint64_t sum_of(struct json_object *report, const char *list, const char *field)
{
	uint64_t sum = 0;

	FOR_EACH_ITEM(item, member(report, list))
		sum += member_number(item, field);
	return sum;
}

static void a_budget_that_is_too_small_is_refused_with_the_minimum(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), "main: b.ne main"), "@main N");
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_shell(scenario, "$CORETAP replay " CAPTURE " --memory 100K"), 1);
	expect_text(scenario->err, "the minimum is 2048K");
	assert_int_equal(scenario_shell(scenario, "$CORETAP replay " CAPTURE " --memory 2048K"), 0);
}

static void a_full_block_cache_loses_no_count(void **state)
{
	struct scenario *scenario = *state;

	save_large_program(scenario);
	FOR_EACH_ENGINE(engine) {
		assert_int_equal(
			scenario_shell(scenario, RECORD_IN_LEAST_MEMORY " --engine %s", engine), 0);

		struct json_object *report = scenario_report(scenario, "small.ctap --view all");

		assert_true(member_number(report, "loss.cache_resets") > 1);
		assert_true(matches_truth(report, &scenario->machine->truth));
		assert_int_equal(sum_of(report, "calls", "self"),
				 member_number(report, "instructions"));
		assert_int_equal(sum_of(report, "paths", "instructions"),
				 member_number(report, "instructions"));
	}
}

static void a_full_profile_keeps_its_heavy_rows_within_a_stated_bound(void **state)
{
	struct scenario *scenario = *state;

	save_large_program(scenario);

	struct json_object *exact = json_object_get(scenario_report(scenario, CAPTURE));
	struct json_object *small =
		scenario_report(scenario, CAPTURE " --memory 2200K --view calls");
	uint64_t bound = member_number(small, "folded.functions.error_bound");

	assert_int_equal(member_number(small, "instructions"),
			 member_number(exact, "instructions"));
	assert_int_equal(sum_of(small, "functions", "instructions") +
				 member_number(small, "folded.functions.remainder"),
			 member_number(exact, "instructions"));
	assert_true(member_number(small, "loss.folded_rows") > 0);
	FOR_EACH_ITEM(function, member(exact, "functions")) {
		uint64_t shown = function_instructions(small, member_text(function, "name"));

		assert_in_range(member_number(function, "instructions"), shown, shown + bound);
	}
	json_object_put(exact);
}

static void a_stack_survives_a_reset_of_the_paths(void **state)
{
	struct scenario *scenario = *state;
	struct gen_bytes source = { 0 };

	gen_put_text(&source, "_start: bl outer; svc; outer: bl wide; ret; wide:");
	for (unsigned i = 0; i < 80000; i++)
		gen_put_text(&source, " cbz .l%u; .l%u:", i, i);
	gen_put_string(&source, " ret");
	gen_run(scenario_start(scenario, TRACE(.sync_period = 4096), (char *)source.data),
		"@_start N*80000 +3");
	gen_bytes_fini(&source);
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_shell(scenario, RECORD_IN_LEAST_MEMORY), 0);

	struct json_object *report = scenario_report(scenario, "small.ctap --view calls");

	assert_true(member_number(report, "loss.cache_resets") > 1);
	assert_int_equal(list_length(report, "calls"), 3);
	assert_int_equal(
		member_number(find_item(report, "calls", "function", "outer"), "inclusive"), 80003);
}

/* Each child runs once and exits; every `new_image_every`th first loads a library of its own. */
static void save_short_lives(struct scenario *scenario, unsigned count, unsigned new_image_every)
{
	struct gen_thread *shell = scenario_start(scenario, TRACE(0), "main: nop 2; b.ne main");

	for (unsigned i = 0; i < count; i++) {
		struct gen_thread *child = gen_fork(shell, 1000 + i);
		char *path = gen_format("/lib/lib%u.so", i);

		gen_run(child, "@main T N");
		if (i % new_image_every == 0) {
			gen_map(child, gen_assemble(path, 0x800000, "own: nop; b.ne own"), 0);
			gen_run(child, "@own N");
		}
		gen_exit(child);
		if (i % 16 == 15)
			gen_run(shell, "@main N !drain");
		free(path);
	}
	scenario_save(scenario, PERF(0));
}

static void tens_of_thousands_of_processes_and_their_images_are_all_counted(void **state)
{
	struct scenario *scenario = *state;

	save_short_lives(scenario, 20000, 20);
	assert_int_equal(scenario_shell(scenario, RECORD_IN_LEAST_MEMORY), 0);

	struct json_object *report = scenario_report(scenario, "small.ctap");

	assert_true(member_number(report, "loss.evicted_processes") > 15000);
	assert_true(member_number(report, "loss.evicted_images") > 500);
	assert_true(matches_truth(report, &scenario->machine->truth));
}

static void too_many_symbols_leave_the_smallest_functions_unnamed(void **state)
{
	struct scenario *scenario = *state;
	struct gen_bytes source = { 0 };

	for (unsigned i = 0; i < 20000; i++)
		gen_put_text(&source, "tiny%u: ret;", i);
	gen_put_string(&source, "large: nop 50; bl tiny7; b.ne large");
	gen_run(scenario_start(scenario, TRACE(0), (char *)source.data), "@large T N");
	gen_bytes_fini(&source);
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_shell(scenario, RECORD_IN_LEAST_MEMORY), 0);
	expect_text(scenario->err, "go unnamed");

	struct json_object *report = scenario_report(scenario, "small.ctap");

	assert_int_equal(member_number(report, "instructions"), 106);
	assert_int_equal(function_instructions(report, "large"), 104);
	assert_int_equal(member_number(report, "loss.evicted_symbols"), 20000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_budget_that_is_too_small_is_refused_with_the_minimum),
		SCENARIO(a_full_block_cache_loses_no_count),
		SCENARIO(a_full_profile_keeps_its_heavy_rows_within_a_stated_bound),
		SCENARIO(a_stack_survives_a_reset_of_the_paths),
		SCENARIO(tens_of_thousands_of_processes_and_their_images_are_all_counted),
		SCENARIO(too_many_symbols_leave_the_smallest_functions_unnamed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
