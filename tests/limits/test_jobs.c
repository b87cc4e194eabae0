/* --jobs gives call steps and rows to a second thread, which changes no result. */
#include "tests/generator/random_run.h"
#include "tests/support/scenario.h"

static void any_number_of_jobs_gives_the_same_report(void **state)
{
	struct scenario *scenario = *state;
	struct gen_random random = { 3 };

	gen_run_random_system(
		scenario_machine(scenario, TRACE(.timestamps = true)), &random,
		&(struct gen_random_system){
			.cpus = 4, .processes = 4, .instructions = 200000, .gaps = true });
	scenario_save(scenario, PERF(.metadata = GEN_METADATA_V2, .switch_records = true));

	struct json_object *alone =
		json_object_get(scenario_report(scenario, CAPTURE " --view all"));

	assert_true(json_object_equal(alone,
				      scenario_report(scenario, CAPTURE " --view all --jobs 2")));
	assert_int_equal(
		scenario_shell(scenario, "$CORETAP replay " CAPTURE " --jobs 3 -o jobs.ctap"), 0);
	assert_true(json_object_equal(alone, scenario_report(scenario, "jobs.ctap --view all")));
	json_object_put(alone);
}

/* Laps repeat, so that whole sequences are lent too, and the call tree fills while it is lent. */
static void a_long_walk_in_little_memory_gives_the_same_lines(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app =
		gen_spawn(scenario_machine(scenario, TRACE(.sync_period = 4096)), APP_PID, "app");

	gen_map(app,
		gen_random_image(&(struct gen_random){ 1 }, APP_PATH, APP_ADDRESS, 300, GEN_A64),
		0);
	for (uint64_t lap = 0; lap < 24; lap++) {
		gen_run(app, "@main");
		gen_wander(app, &(struct gen_random){ lap % 2 ? lap : 0 }, 20000);
	}
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_shell(scenario,
					"for jobs in 1 2; do $CORETAP replay " CAPTURE
					" --memory 2M --jobs $jobs -o all.ctap &&"
					" grep '\"detail\"' all.ctap >$jobs || exit; done;"
					" cmp 1 2"),
			 0);
	assert_true(
		matches_truth(scenario_report(scenario, "all.ctap"), &scenario->machine->truth));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(any_number_of_jobs_gives_the_same_report),
		SCENARIO(a_long_walk_in_little_memory_gives_the_same_lines),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
