/* Whose code ran: threads from the trace or from switch records, and address spaces over time. */
#include "tests/support/programs.h"
#include "tests/support/scenario.h"

static void expect_process(const struct scenario *scenario, const char *pid, const char *comm,
			   uint64_t instructions)
{
	struct json_object *process = find_item(scenario->json, "processes", "pid", pid);

	assert_non_null(process);
	assert_string_equal(member_text(process, "comm"), comm);
	assert_int_equal(member_number(process, "instructions"), instructions);
}

static void check_two_processes(struct scenario *scenario, const struct gen_trace_options *options,
				const struct gen_perf_options *dialect, const char *turn_end)
{
	struct gen_thread *app = scenario_start(scenario, options, LOOP_PROGRAM);
	struct gen_thread *other = scenario_spawn(scenario, 4000000, "/bin/other", OTHER_PROGRAM);

	app->pc = gen_address_of(app, "main");
	other->pc = gen_address_of(other, "other");
	for (int turn = 0; turn < 10; turn++) {
		gen_run(app, "T*10");
		gen_run(app, turn_end);
		gen_run(other, "T*10");
		gen_run(other, turn_end);
	}
	scenario_save(scenario, dialect);
	scenario_check(scenario, CAPTURE);
	expect_process(scenario, "100", "app", 1000);
	expect_process(scenario, "4000000", "other", 700);
	expect_no_loss(scenario->json);
}

static void the_context_id_tells_processes_at_one_address_apart(void **state)
{
	check_two_processes(*state, TRACE(.thread_id = GEN_TID_IN_CONTEXT_ID), PERF(0), "");
}

static void the_vmid_names_the_thread_when_the_kernel_is_at_el2(void **state)
{
	check_two_processes(*state, TRACE(.thread_id = GEN_TID_IN_VMID), PERF(0), "");
	check_two_processes(*state, TRACE(.thread_id = GEN_TID_IN_VMID, .ete = true), PERF(0), "");
}

static void switch_records_and_timestamps_name_the_thread_when_the_trace_does_not(void **state)
{
	check_two_processes(*state, TRACE(.thread_id = GEN_TID_NOT_TRACED, .timestamps = true),
			    PERF(.switch_records = true), "");
}

static void switch_records_suffice_when_each_record_holds_one_thread(void **state)
{
	check_two_processes(*state, TRACE(.thread_id = GEN_TID_NOT_TRACED),
			    PERF(.switch_records = true), "!sleep !drain");
}

static void threads_that_cannot_be_told_apart_are_reported_as_guessed(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app =
		scenario_start(scenario, TRACE(.thread_id = GEN_TID_NOT_TRACED), LOOP_PROGRAM);

	gen_run(app, "@main T*10");
	gen_run(gen_fork(app, 200), "T*10");
	scenario_save(scenario, PERF(.switch_records = true));
	assert_int_equal(member_number(scenario_report(scenario, CAPTURE), "instructions"), 200);
	assert_int_equal(member_number(scenario->json, "loss.guessed_threads"), 1);
}

static void threads_share_their_process_and_its_mappings(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);
	struct gen_thread *worker = gen_clone(app, 101);

	gen_map(worker, gen_assemble("/lib/other.so", 0x1000, OTHER_PROGRAM), 0x7f0000000);
	gen_run(worker, "@main T*10");
	gen_run(app, "@other T*10");
	gen_exit(app);
	gen_run(worker, "T*10");
	scenario_save(scenario, PERF(0));
	scenario_check(scenario, CAPTURE);
	expect_process(scenario, "100", "app", 270);
}

static void a_child_inherits_mappings_and_keeps_its_own_to_itself(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);

	gen_run(app, "@main T*10");

	struct gen_thread *child = gen_fork(app, 200);

	gen_map(child, gen_assemble("/lib/other.so", 0x1000, OTHER_PROGRAM), 0x7f0000000);
	gen_map(app, gen_assemble("/lib/spin.so", 0x1000, "spin: nop; b.ne spin"), 0x7f0000000);
	gen_run(child, "T*20 @other T*10");
	gen_run(app, "@spin T*10");
	scenario_save(scenario, PERF(0));
	scenario_check(scenario, CAPTURE);
	expect_process(scenario, "100", "app", 120);
	expect_process(scenario, "200", "app", 270);
}

static void check_exec(struct scenario *scenario, const struct gen_trace_options *options,
		       const struct gen_perf_options *dialect, const char *before_exec,
		       uint64_t bias)
{
	struct gen_thread *app = scenario_start(scenario, options, LOOP_PROGRAM);

	gen_run(app, "@main T*9 N +2");
	gen_run(app, before_exec);
	gen_exec(app, "other");
	gen_map(app, gen_assemble("/bin/other", APP_ADDRESS, OTHER_PROGRAM "; _start: b other"),
		bias);
	gen_run(app, "@_start T*10");
	scenario_save(scenario, dialect);
	assert_int_equal(scenario_check(scenario, CAPTURE), 173);
	expect_no_loss(scenario->json);
}

static void exec_replaces_the_code_between_two_records(void **state)
{
	check_exec(*state, TRACE(0), PERF(0), "!drain", 0);
	check_exec(*state, TRACE(0), PERF(.per_thread = true), "!drain", 0);
	expect_process(*state, "100", "other", 173);
}

static void timestamps_place_an_exec_within_a_record(void **state)
{
	check_exec(*state, TRACE(.timestamps = true), PERF(0), "", 0);
}

static void code_from_before_an_exec_is_still_found_without_timestamps(void **state)
{
	check_exec(*state, TRACE(0), PERF(0), "", 0x10000000);
	check_exec(*state, TRACE(0), PERF(.per_thread = true), "", 0x10000000);
}

/*
 * Nothing in the trace shows the exec: the new program is well under way, at the old one's address.
 */
static void an_exec_before_its_cpus_tracer_starts_has_happened(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);

	gen_run(app, "@main T*10");
	gen_exec(app, "other");
	gen_map(app, gen_assemble("/bin/other", APP_ADDRESS, OTHER_PROGRAM "; _start: b other"), 0);
	gen_migrate(app, gen_add_cpu(app->machine, 1));
	gen_run(app, "@other T*10");
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_check(scenario, CAPTURE), 170);
	expect_no_loss(scenario->json);
}

static void a_new_mapping_hides_the_one_that_it_replaces(void **state)
{
	struct scenario *scenario = *state;

	for (int timed = 0; timed <= 1; timed++) {
		struct gen_thread *app = scenario_start(scenario, TRACE(.timestamps = timed),
							"main: blr; svc; b main");

		gen_map(app, gen_assemble("/lib/old.so", 0x1000, "old: nop 7; ret"), 0x7f0000000);
		gen_run(app, "@main >old*10 +9");
		gen_run(app, timed ? "" : "!drain");
		gen_map(app, gen_assemble("/lib/new.so", 0x1000, "new: nop; ret"), 0x7f0000000);
		gen_run(app, ">new*10 +3");
		scenario_save(scenario, PERF(0));
		scenario_check(scenario, CAPTURE);
		assert_int_equal(function_instructions(scenario->json, "old"), 80);
		assert_int_equal(function_instructions(scenario->json, "new"), 20);
	}
}

static void trace_that_arrives_after_an_exit_is_decoded(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(.timestamps = true), LOOP_PROGRAM);

	gen_run(app, "@main");
	for (uint32_t pid = 200; pid < 300; pid++) {
		struct gen_thread *child = gen_fork(app, pid);

		gen_run(child, "T N +2");
		gen_exit(child);
	}
	gen_exit(app);
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_check(scenario, CAPTURE), 2200);
	expect_process(scenario, "299", "app", 22);
}

static void a_reused_process_number_gets_the_new_code(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(.timestamps = true), LOOP_PROGRAM);
	struct gen_thread *other = scenario_spawn(scenario, 200, "/bin/other", OTHER_PROGRAM);
	struct gen_thread *first = gen_fork(app, 300);

	gen_run(first, "@main T*10");
	gen_exit(first);
	gen_run(gen_fork(other, 300), "@other T*10");
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_check(scenario, CAPTURE), 170);
}

static void a_switch_in_a_traced_kernel_moves_the_count_at_the_context_packet(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);
	struct gen_thread *other = scenario_spawn(scenario, 200, "/bin/other", OTHER_PROGRAM);
	struct gen_image *kernel =
		gen_assemble(GEN_KERNEL_PATH, KERNEL_ADDRESS,
			     "_text: nop; schedule: nop 3; isb; .switched: nop; eret");

	gen_map_kernel(scenario->machine, kernel, 0);
	gen_run(app, "@main T*10 !irq>schedule .switched");
	gen_switch_in_kernel(app, other);
	gen_run(other, "<other T*10 !irq>schedule .switched");
	gen_switch_in_kernel(other, app);
	gen_run(app, "N");
	scenario_save(scenario, PERF(.switch_records = true));
	scenario_check(scenario, CAPTURE);
	expect_process(scenario, "100", "app", 110 + 6);
	expect_process(scenario, "200", "other", 70 + 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(the_context_id_tells_processes_at_one_address_apart),
		SCENARIO(the_vmid_names_the_thread_when_the_kernel_is_at_el2),
		SCENARIO(switch_records_and_timestamps_name_the_thread_when_the_trace_does_not),
		SCENARIO(switch_records_suffice_when_each_record_holds_one_thread),
		SCENARIO(threads_that_cannot_be_told_apart_are_reported_as_guessed),
		SCENARIO(threads_share_their_process_and_its_mappings),
		SCENARIO(a_child_inherits_mappings_and_keeps_its_own_to_itself),
		SCENARIO(exec_replaces_the_code_between_two_records),
		SCENARIO(timestamps_place_an_exec_within_a_record),
		SCENARIO(code_from_before_an_exec_is_still_found_without_timestamps),
		SCENARIO(an_exec_before_its_cpus_tracer_starts_has_happened),
		SCENARIO(a_new_mapping_hides_the_one_that_it_replaces),
		SCENARIO(trace_that_arrives_after_an_exit_is_decoded),
		SCENARIO(a_reused_process_number_gets_the_new_code),
		SCENARIO(a_switch_in_a_traced_kernel_moves_the_count_at_the_context_packet),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
