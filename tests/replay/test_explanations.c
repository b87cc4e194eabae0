/* When a capture gives little or nothing, the report says why. */
#include "tests/generator/snapshot.h"
#include "tests/support/programs.h"
#include "tests/support/scenario.h"

#include <opencsd/c_api/opencsd_c_api.h>
#include <string.h>

#define ETM4_MAGIC UINT64_C(0x4040404040404040)

static void expect_nothing_because(struct scenario *scenario, const char *reason)
{
	FOR_EACH_ENGINE(engine) {
		assert_true(scenario_shell(
			scenario, "\"$CORETAP\" report " CAPTURE " --format json --engine %s",
			engine));
		assert_int_equal(member_number(scenario->json, "instructions"), 0);
		expect_text(scenario->err, reason);
	}
}

static void an_empty_report_says_that_there_was_no_trace(void **state)
{
	scenario_start(*state, TRACE(0), LOOP_PROGRAM);
	scenario_save(*state, PERF(0));
	expect_nothing_because(*state, "no bytes");
}

static void an_empty_report_says_that_there_was_no_sync(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);

	app->cpu->encoder.synced = true;
	gen_run(app, "@main T*100");
	scenario_save(scenario, PERF(0));
	expect_nothing_because(scenario, "sync");
	assert_true(member_number(scenario->json, "loss.unsynced_bytes") > 100);
}

static void an_empty_report_lists_the_trace_ids_that_no_tracer_has(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);

	app->cpu->trace_id = 0x2a;
	gen_run(app, "@main T*100 !drain");
	app->cpu->trace_id = 0x3b;
	gen_run(app, "T*100 !drain");
	app->cpu->trace_id = 0x10;
	scenario_save(scenario, PERF(0));
	expect_nothing_because(scenario, "trace ID");
	expect_text(scenario->err, "0x2a");
	expect_text(scenario->err, "0x3b");
	assert_true(member_number(scenario->json, "loss.unknown_id_bytes") > 200);
}

static void an_empty_report_names_the_image_that_it_lacks(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), LOOP_PROGRAM), "@main T*100");
	scenario_save(scenario, PERF(0));
	scenario_shell(scenario, "rm sysroot" APP_PATH);
	expect_nothing_because(scenario, APP_PATH);
	expect_text(scenario->err, "no image");
}

static void an_empty_report_says_that_the_code_was_in_no_mapping(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);

	app->space.mappings[0].bias = 0x10000000; /* the record keeps the old address */
	gen_run(app, "@main T*100");
	scenario_save(scenario, PERF(0));
	expect_nothing_because(scenario, "mapping");
	assert_true(member_number(scenario->json, "loss.unmapped") > 0);
}

/* Changes a word in the metadata of CPU 5, counting from its magic number. */
static void report_with_bad_metadata(struct scenario *scenario, size_t word, uint64_t value)
{
	const uint64_t block[] = { ETM4_MAGIC, 5 };
	struct gen_machine *machine = scenario_machine(scenario, TRACE(0));
	struct gen_bytes file = { 0 };

	gen_add_cpu(machine, 5);
	gen_run(scenario_spawn(scenario, APP_PID, APP_PATH, LOOP_PROGRAM), "@main T*10");
	scenario_save(scenario, PERF(0));
	gen_load(&file, "perf.data");

	const uint8_t *found = memmem(file.data, file.size, block, sizeof(block));

	assert_non_null(found);
	gen_patch_number(&file, (size_t)(found - file.data) + 8 * word, value, 8);
	gen_save(&file, "perf.data");
	gen_bytes_fini(&file);
	assert_true(scenario_shell(scenario, "\"$CORETAP\" report " CAPTURE));
	expect_lines_with(scenario->err, "memory", 0);
	expect_text(scenario->err, "CPU 5");
}

static void bad_metadata_is_named_by_field_and_cpu(void **state)
{
	struct scenario *scenario = *state;

	report_with_bad_metadata(scenario, 0, UINT64_C(0x7777777777777777));
	expect_text(scenario->err, "magic");
	report_with_bad_metadata(scenario, 2, UINT64_C(1) << 60);
	expect_text(scenario->err, "parameter");
	report_with_bad_metadata(scenario, 2, 2);
	expect_text(scenario->err, "parameter");
	report_with_bad_metadata(scenario, 4, 0x7f);
	expect_text(scenario->err, "ID");
}

/* Sixty iterations that the damage will take, a sync, and a hundred more. */
static struct gen_bytes *run_before_damage(struct scenario *scenario,
					   const struct gen_trace_options *options)
{
	gen_run(scenario_start(scenario, options, LOOP_PROGRAM), "@main T*60 !sync T*100");
	gen_finish(scenario->machine);
	return &gen_trace_record(scenario->machine, 0)->trace;
}

static void an_overwritten_buffer_resumes_at_the_next_sync(void **state)
{
	struct scenario *scenario = *state;
	struct gen_bytes *trace =
		run_before_damage(scenario, TRACE(.ete = true, .unformatted = true));
	const uint8_t *sync = memmem(trace->data + 1, trace->size - 1, trace->data, 12);

	assert_non_null(sync);
	memset(trace->data, 0x9d, 20);
	scenario_save(scenario, PERF(0));
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "instructions"), 1000);
		assert_int_equal(member_number(scenario->json, "loss.unsynced_bytes"),
				 sync - trace->data);
	}
}

/* The kernel's barrier overwrites the first frame, and with it the only mention of the ID. */
static void a_wrapped_sink_resumes_at_the_next_id_and_sync(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);

	gen_run(app, "@main T*60");
	gen_migrate(app, gen_add_cpu(scenario->machine, 1));
	gen_run(app, "T*10");
	gen_migrate(app, scenario->machine->cpus[0]);
	gen_run(app, "T*10 !sync T*100");
	gen_drain(scenario->machine, GEN_AUX_TRUNCATED);
	gen_write_barrier(gen_trace_record(scenario->machine, 0)->trace.data);
	scenario_save(scenario, PERF(0));
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "instructions"), 1100);
		assert_true(member_number(scenario->json, "loss.unsynced_bytes") > 100);
	}
}

static void a_bad_packet_costs_the_trace_up_to_the_next_sync(void **state)
{
	static const uint8_t reserved_header = 0x9f;
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), LOOP_PROGRAM);

	gen_run(app, "@main T*30");
	gen_encode_raw(&app->cpu->encoder, &reserved_header, 1);
	gen_run(app, "T*60 !sync T*100");
	scenario_save(scenario, PERF(0));
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "instructions"), 1300);
		assert_int_equal(member_number(scenario->json, "loss.bad_packets"), 1);
		assert_true(member_number(scenario->json, "loss.unsynced_bytes") > 100);
	}
}

static void a_capture_that_is_cut_short_gives_what_it_has_and_a_warning(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), LOOP_PROGRAM), "@main T*100 !drain T*2000");
	scenario_save(scenario, PERF(0));
	scenario_shell(scenario, "truncate -s -2000 perf.data");
	assert_in_range(member_number(scenario_report(scenario, CAPTURE), "instructions"), 5000,
			20000);
	assert_true(member_number(scenario->json, "loss.missing_bytes") > 0);
	assert_string_not_equal(scenario->err, "");
}

static void the_version_of_opencsd_is_printed(void **state)
{
	struct scenario *scenario = *state;

	assert_int_equal(scenario_shell(scenario, "\"$CORETAP\" --version"), 0);
	expect_text(scenario->out, "OpenCSD");
	expect_text(scenario->out, ocsd_get_version_str());
}

/* `fixed_in` is in the form of ocsd_get_version(). */
static void expect_warning_before(struct scenario *scenario, uint32_t fixed_in, const char *feature)
{
	if (ocsd_get_version() >= fixed_in) {
		expect_lines_with(scenario->err, feature, 0);
		return;
	}
	expect_lines_with(scenario->err, feature, 1);
	expect_text(scenario->err, ocsd_get_version_str());
}

static void old_opencsd_gets_a_warning_for_an_armv8_1_m_core(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), "t32; main: nop; b.ne main; nop"), "@main T*9");
	gen_finish(scenario->machine);
	gen_save_snapshot(scenario->machine, "Cortex-M55", "snapshot");
	scenario_shell(scenario, "sed -i s/4100F403/4100F454/ snapshot/etm_0.ini");
	assert_int_equal(member_number(scenario_report(scenario, "snapshot"), "instructions"), 18);
	expect_warning_before(scenario, 0x010800, "loop instructions");
}

static void data_trace_is_refused_by_name(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), LOOP_PROGRAM), "@main T*9");
	gen_finish(scenario->machine);
	gen_save_dump(scenario->machine, 0, "dump");
	assert_true(
		scenario_shell(scenario, "\"$CORETAP\" report dump --register TRCCONFIGR=0x10007"));
	expect_text(scenario->err, "trace of data");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(an_empty_report_says_that_there_was_no_trace),
		SCENARIO(an_empty_report_says_that_there_was_no_sync),
		SCENARIO(an_empty_report_lists_the_trace_ids_that_no_tracer_has),
		SCENARIO(an_empty_report_names_the_image_that_it_lacks),
		SCENARIO(an_empty_report_says_that_the_code_was_in_no_mapping),
		SCENARIO(bad_metadata_is_named_by_field_and_cpu),
		SCENARIO(an_overwritten_buffer_resumes_at_the_next_sync),
		SCENARIO(a_wrapped_sink_resumes_at_the_next_id_and_sync),
		SCENARIO(a_bad_packet_costs_the_trace_up_to_the_next_sync),
		SCENARIO(a_capture_that_is_cut_short_gives_what_it_has_and_a_warning),
		SCENARIO(the_version_of_opencsd_is_printed),
		SCENARIO(old_opencsd_gets_a_warning_for_an_armv8_1_m_core),
		SCENARIO(data_trace_is_refused_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
