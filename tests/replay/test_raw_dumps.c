/* Raw dumps as people have them, and the options that describe them. */
#include "tests/generator/snapshot.h"
#include "tests/support/programs.h"
#include "tests/support/scenario.h"

#define DUMP "dump.bin --elf sysroot" APP_PATH
#define INSTRUCTIONS 3000

enum { FRAME = 16 };

/* Runs the loop, and returns its trace for the test to change. */
static struct gen_bytes *run_loop(struct scenario *scenario,
				  const struct gen_trace_options *options)
{
	gen_run(scenario_start(scenario, options, LOOP_PROGRAM), "@main T*299 N");
	scenario_save(scenario, PERF(0));
	return &gen_trace_record(scenario->machine, 0)->trace;
}

static struct json_object *expect_all(struct scenario *scenario, const struct gen_bytes *dump)
{
	gen_save(dump, "dump.bin");
	assert_int_equal(member_number(scenario_report(scenario, DUMP), "instructions"),
			 INSTRUCTIONS);
	assert_int_equal(member_number(scenario->json, "loss.bad_packets"), 0);
	assert_int_equal(member_number(scenario->json, "loss.unknown_id_bytes"), 0);
	return scenario->json;
}

static void stale_ram_of_any_kind_is_left_out_and_counted(void **state)
{
	static const uint64_t fills[] = { 0xdeadbeefdeadbeef, UINT64_MAX, 0x000001007fffffff };
	struct scenario *scenario = *state;
	struct gen_bytes *dump = run_loop(scenario, TRACE(.sync_period = 256));
	size_t size = dump->size;

	for (uint64_t seed = 0; seed < 20; seed++) {
		struct gen_random random = { seed };

		dump->size = size;
		gen_put_zeros(dump, seed % 2 * 4 * FRAME);
		while (dump->size < size + 50000)
			gen_put_number(dump, seed < 3 ? fills[seed] : gen_random_next(&random), 8);
		assert_int_equal(member_number(expect_all(scenario, dump), "loss.unclaimed_bytes"),
				 dump->size - size);
		expect_text(scenario->err, "stale RAM");
	}
	dump->size = size;
	gen_put_zeros(dump, 4096);
	expect_no_loss(expect_all(scenario, dump));
}

/* As an STM does, each of two sources now and then takes some frames, and has no sync packet. */
static void quiet_sources_before_stale_ram_are_not_taken_for_it(void **state)
{
	const struct gen_bytes *frames = run_loop(*state, TRACE(.sync_period = 256));
	uint8_t own_id = frames->data[0];

	assert_true(own_id & 1);
	for (uint64_t seed = 0; seed < 4; seed++) {
		struct gen_random random = { seed };
		struct gen_bytes dump = { 0 };

		for (size_t at = 0; at < frames->size; at += FRAME) {
			uint8_t other[FRAME] = { (uint8_t)(0xc1 + at / FRAME % 2 * 2), 0x2a };

			for (uint64_t left = at ? seed : 0; left; left--)
				gen_put(&dump, other, FRAME);
			other[FRAME - 2] = own_id;
			if (at)
				gen_put(&dump, other, FRAME);
			gen_put(&dump, frames->data + at, FRAME);
		}
		for (size_t end = dump.size + 4096; dump.size < end;)
			gen_put_number(&dump, gen_random_next(&random), 8);
		gen_save(&dump, "dump.bin");
		assert_int_equal(member_number(scenario_report(*state, DUMP), "instructions"),
				 INSTRUCTIONS);
		expect_text(((struct scenario *)*state)->err, "the last 4096 bytes");
		gen_bytes_fini(&dump);
	}
}

static void a_ports_sync_words_are_skipped_from_any_first_byte(void **state)
{
	const struct gen_bytes *frames = run_loop(*state, TRACE(.sync_period = 256));

	for (size_t lead = 0; lead < 4; lead++) {
		struct gen_random random = { lead };
		struct gen_bytes port = { 0 };

		gen_put_number(&port, 0x424242, lead);
		for (size_t at = 0; at < frames->size; at += 2) {
			for (unsigned words = at % FRAME ? 0 : !at + gen_random_below(&random, 6);
			     words; words--)
				gen_put_number(&port, 0x7fffffff, 4);
			if (!gen_random_below(&random, 10))
				gen_put_number(&port, 0x7fff, 2);
			gen_put(&port, frames->data + at, 2);
		}
		assert_int_equal(member_number(expect_all(*state, &port), "loss.unclaimed_bytes"),
				 lead);
		assert_int_equal(member_number(((struct scenario *)*state)->json, "loss.wraps"), 0);
		gen_bytes_fini(&port);
	}
}

static void the_user_can_say_whether_there_are_frames(void **state)
{
	struct scenario *scenario = *state;

	for (int is_bare = 0; is_bare <= 1; is_bare++) {
		expect_all(scenario, run_loop(scenario, TRACE(.unformatted = is_bare)));
		scenario_report(scenario, DUMP " --frames %s", is_bare ? "no" : "yes");
		assert_int_equal(member_number(scenario->json, "instructions"), INSTRUCTIONS);
	}
	assert_true(scenario_shell(scenario, "\"$CORETAP\" report " DUMP " --frames yes"));
	expect_text(scenario->err, "with frames it has no sync packet");
}

static void an_armv7_dump_asks_for_its_registers_and_is_decoded_with_them(void **state)
{
	struct scenario *scenario = *state;

	for (enum gen_armv7_protocol protocol = GEN_ETM3; protocol <= GEN_PTM; protocol++) {
		struct gen_armv7_registers registers = gen_armv7_registers_for(protocol, TRACE(0));

		scenario_machine(scenario, TRACE(0))->armv7_protocol = protocol;
		gen_run(scenario_spawn(scenario, APP_PID, APP_PATH, "a32; " LOOP_PROGRAM),
			"@main T*9");
		scenario_save(scenario, PERF(0));
		gen_save_dump(scenario->machine, 0, "dump.bin");
		assert_true(scenario_shell(scenario, "\"$CORETAP\" report " DUMP));
		expect_text(scenario->err, "ETMv3 or PTM");
		scenario_report(scenario, DUMP " --register ETMIDR=%#x,ETMCR=%#x", registers.etmidr,
				registers.etmcr);
		assert_int_equal(member_number(scenario->json, "instructions"), 90);
	}
}

static void elf_adds_code_to_a_snapshot(void **state)
{
	struct scenario *scenario = *state;

	run_loop(scenario, TRACE(0));
	scenario->machine->images[0]->unreadable = true;
	gen_save_snapshot(scenario->machine, "Cortex-A53", "snapshot");
	scenario_report(scenario, "snapshot --elf sysroot" APP_PATH);
	assert_int_equal(function_instructions(scenario->json, "work"), 6 * 300);
}

static void an_option_that_does_not_apply_gets_a_warning(void **state)
{
	struct scenario *scenario = *state;
	const char *options =
		"--elf sysroot" APP_PATH " --register TRCIDR8=0 --trace-id 9 --frames no";

	gen_save(run_loop(scenario, TRACE(.unformatted = true)), "dump.bin");
	gen_save_snapshot(scenario->machine, "Cortex-A53", "snapshot");
	scenario_report(scenario, CAPTURE " %s", options);
	expect_lines_with(scenario->err, "is ignored", 4);
	scenario_report(scenario, "snapshot %s", options);
	expect_lines_with(scenario->err, "is ignored", 3);
	scenario_report(scenario, "dump.bin %s --vmlinux sysroot" APP_PATH, options);
	expect_text(scenario->err, "--trace-id picks nothing");
	expect_text(scenario->err, "--vmlinux is ignored");
	assert_int_equal(scenario_shell(scenario, "\"$CORETAP\" replay " CAPTURE " -o run.ctap"),
			 0);
	scenario_report(scenario, "run.ctap %s", options);
	expect_lines_with(scenario->err, "is ignored", 4);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(stale_ram_of_any_kind_is_left_out_and_counted),
		SCENARIO(quiet_sources_before_stale_ram_are_not_taken_for_it),
		SCENARIO(a_ports_sync_words_are_skipped_from_any_first_byte),
		SCENARIO(the_user_can_say_whether_there_are_frames),
		SCENARIO(an_armv7_dump_asks_for_its_registers_and_is_decoded_with_them),
		SCENARIO(elf_adds_code_to_a_snapshot),
		SCENARIO(an_option_that_does_not_apply_gets_a_warning),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
