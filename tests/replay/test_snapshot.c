/* Captures without an operating system's help: Arm snapshot directories and raw sink dumps. */
#include "tests/generator/elf_writer.h"
#include "tests/generator/snapshot.h"
#include "tests/support/programs.h"
#include "tests/support/scenario.h"

#define BIAS 0x80000000

/* 100 instructions on CPU 0, and 200 on CPU 1. */
static struct gen_machine *run_two_cpus(struct scenario *scenario,
					const struct gen_trace_options *options,
					unsigned second_sink)
{
	struct gen_machine *machine = scenario_machine(scenario, options);

	gen_add_cpu(machine, 0);
	gen_add_cpu(machine, 1)->sink = second_sink;

	struct gen_thread *app = scenario_spawn(scenario, APP_PID, APP_PATH, LOOP_PROGRAM);

	gen_run(app, "@main T*10");
	gen_migrate(app, machine->cpus[1]);
	gen_run(app, "T*20");
	gen_finish(machine);
	return machine;
}

static void expect_two_cpus(struct scenario *scenario)
{
	FOR_EACH_ENGINE(engine) {
		struct json_object *report =
			scenario_report(scenario, "snapshot --engine %s", engine);

		assert_int_equal(
			member_number(find_item(report, "cpus", "cpu", "0"), "instructions"), 100);
		assert_int_equal(
			member_number(find_item(report, "cpus", "cpu", "1"), "instructions"), 200);
		assert_int_equal(edge_count(report, 0x400008, 0x40001c), 30);
		expect_no_loss(report);
	}
}

static void a_snapshot_of_cores_that_share_a_buffer_is_decoded(void **state)
{
	gen_save_snapshot(run_two_cpus(*state, TRACE(0), 0), "Cortex-A53", "snapshot");
	expect_two_cpus(*state);
}

static void every_buffer_of_a_snapshot_is_decoded(void **state)
{
	gen_save_snapshot(run_two_cpus(*state, TRACE(0), 1), "Cortex-A53", "snapshot");
	expect_two_cpus(*state);
}

static void a_snapshot_of_unformatted_ete_is_decoded(void **state)
{
	gen_save_snapshot(run_two_cpus(*state, TRACE(.ete = true, .unformatted = true), 1),
			  "ARM-AA64", "snapshot");
	expect_two_cpus(*state);
}

static void a_core_with_an_unknown_name_is_decoded_from_its_registers(void **state)
{
	gen_save_snapshot(run_two_cpus(*state, TRACE(0), 0), "Tomorrow-X9", "snapshot");
	expect_two_cpus(*state);
}

static void a_misspelt_core_keeps_its_number_with_a_warning(void **state)
{
	struct scenario *scenario = *state;

	gen_save_snapshot(run_two_cpus(scenario, TRACE(0), 0), "Cortex-A53", "snapshot");
	scenario_shell(scenario, "sed -i s/^cpu_0=/cpu0=/ snapshot/trace.ini");
	expect_two_cpus(scenario);
	expect_text(scenario->err, "no core is named \"cpu0\"");
	expect_text(scenario->err, "ETM_0 no core, so it is taken for CPU 0 (cpu_0)");
}

static void a_missing_file_of_a_snapshot_is_named(void **state)
{
	static const char *const files[] = { "app.bin", "trace0.bin", "trace.ini" };
	struct scenario *scenario = *state;

	for (size_t i = 0; i < GEN_LENGTH(files); i++) {
		gen_save_snapshot(run_two_cpus(scenario, TRACE(0), 0), "Cortex-A53", "snapshot");
		assert_true(scenario_shell(
			scenario, "rm snapshot/%s && \"$CORETAP\" report snapshot", files[i]));
		expect_text(scenario->err, files[i]);
	}
}

/* Writes dump.bin and app.elf. The code ran BIAS above its addresses in the file. */
static void save_dump(struct scenario *scenario, const struct gen_trace_options *options,
		      const char *flow)
{
	struct gen_machine *machine = scenario_machine(scenario, options);
	struct gen_thread *app = gen_spawn(machine, APP_PID, "app");

	gen_elf_save(gen_map(app, gen_assemble("app.elf", 0x1000, LOOP_PROGRAM), BIAS),
		     GEN_ELF_COMPLETE, "", NULL);
	gen_run(app, flow);
	gen_finish(machine);
	gen_save_dump(machine, 0, "dump.bin");
}

static void check_dump(struct scenario *scenario, uint64_t iterations)
{
	struct gen_registers registers = gen_registers_for(&scenario->machine->options);

	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario,
				"dump.bin --elf app.elf@%#x --trace-id 0x10 --engine %s "
				"--register "
				"TRCCONFIGR=%#x,TRCIDR0=%#x,TRCIDR1=%#x,TRCIDR2=%#x,TRCDEVARCH=%#x",
				BIAS, engine, registers.configr, registers.idr0, registers.idr1,
				registers.idr2, registers.devarch);
		assert_int_equal(function_instructions(scenario->json, "main"), 4 * iterations);
		assert_int_equal(function_instructions(scenario->json, "work"), 6 * iterations);
		assert_int_equal(edge_count(scenario->json, 0x1008, 0x101c), iterations);
	}
}

static void a_dump_an_elf_file_and_register_values_suffice(void **state)
{
	struct scenario *scenario = *state;

	save_dump(scenario, TRACE(.return_stack = true), "@main T*99 N");
	check_dump(scenario, 100);
	expect_no_loss(scenario->json);
}

static void an_unformatted_dump_is_decoded(void **state)
{
	save_dump(*state, TRACE(.ete = true, .unformatted = true), "@main T*99 N");
	check_dump(*state, 100);
}

static void a_barrier_in_a_dump_is_a_gap(void **state)
{
	save_dump(*state, TRACE(0), "@main T*10 +2 !drain @main T*10");
	check_dump(*state, 20);
}

static void a_dump_without_its_description_says_what_to_add(void **state)
{
	struct scenario *scenario = *state;

	save_dump(scenario, TRACE(0), "@main T*99 N");
	assert_true(scenario_shell(scenario, "\"$CORETAP\" report dump.bin"));
	expect_text(scenario->err, "--elf");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_snapshot_of_cores_that_share_a_buffer_is_decoded),
		SCENARIO(every_buffer_of_a_snapshot_is_decoded),
		SCENARIO(a_snapshot_of_unformatted_ete_is_decoded),
		SCENARIO(a_core_with_an_unknown_name_is_decoded_from_its_registers),
		SCENARIO(a_misspelt_core_keeps_its_number_with_a_warning),
		SCENARIO(a_missing_file_of_a_snapshot_is_named),
		SCENARIO(a_dump_an_elf_file_and_register_values_suffice),
		SCENARIO(an_unformatted_dump_is_decoded),
		SCENARIO(a_barrier_in_a_dump_is_a_gap),
		SCENARIO(a_dump_without_its_description_says_what_to_add),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
