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
		assert_int_equal(member_number(scenario->json, "engines.opencsd"), 0);
	}
}

static void exceptions_in_the_original_form_are_followed(void **state)
{
	struct gen_thread *app = start(*state, GEN_ETM3, INTERWORKING_PROGRAM);

	gen_schedule(app)->armv7.has_old_exceptions = true;
	gen_run(app, "@main ( >thumb T !fault N T +3 !irq >thumb !fault N N main )*5");
	assert_int_equal(check(*state), 5 * (32 + 30 + 2));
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

/* Both programs are at the same address, and one buffer has all their spells. */
static void without_context_ids_a_thread_is_known_by_where_it_goes_on(void **state)
{
	struct scenario *scenario = *state;

	FOR_EACH_PROTOCOL(protocol)
	{
		scenario_machine(scenario, TRACE(.thread_id = GEN_TID_NOT_TRACED))->armv7_protocol =
			protocol;

		struct gen_thread *one = scenario_spawn(scenario, APP_PID, APP_PATH,
							"a32; main: nop 2; b.ne main; nop");
		struct gen_thread *other = scenario_spawn(
			scenario, 200, "/bin/other", "a32; nop 8; other: nop 4; b.ne other; nop 2");

		gen_run(one, "@main T*10 +1");
		gen_run(other, "@other T*10 +2");
		gen_run(one, "T*10 +2 !irq T");
		gen_run(other, "T*10");
		scenario_save(scenario, PERF(.switch_records = true));
		assert_int_equal(scenario_check(scenario, CAPTURE), 63 + 100);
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

/* An exception has up to three bytes of information in ETMv3, and two in PTM. */
static void exception_information_that_does_not_end_is_a_bad_packet(void **state)
{
	static const uint8_t irq[] = { 0x81, 0x80, 0x80, 0x80, 0x48, 0x9d, 0x80, 0xc0 };
	struct scenario *scenario = *state;

	FOR_EACH_PROTOCOL(protocol)
	{
		struct gen_thread *app =
			start(scenario, protocol, "a32; main: nop 2; b.ne main; nop");

		gen_run(app, "@main T*10");
		gen_armv7_flush(&app->cpu->armv7);
		gen_encode_raw(&app->cpu->encoder, irq, sizeof(irq) - (protocol == GEN_PTM));
		gen_run(app, "T*7 !sync T*10");
		scenario_save(scenario, PERF(0));
		scenario_report(scenario, CAPTURE);
		assert_int_equal(member_number(scenario->json, "loss.bad_packets"), 1);
		assert_int_equal(member_number(scenario->json, "instructions"), 60);
	}
}

static void a_packet_that_the_end_cuts_short_counts_nothing(void **state)
{
	static const uint8_t headers[] = { 0x08, 0x81, 0x6e, 0x42, 0x3c };

	FOR_EACH_PROTOCOL(protocol)
	{
		for (size_t i = 0; i < sizeof(headers); i++) {
			struct gen_thread *app =
				start(*state, protocol, "a32; main: nop 2; b.ne main; nop");

			gen_run(app, "@main T*10");
			gen_armv7_flush(&app->cpu->armv7);
			gen_encode_raw(&app->cpu->encoder, &headers[i], 1);
			assert_int_equal(check(*state), 30);
		}
	}
}

static void an_exception_to_the_secure_world_ends_the_branch_before_it(void **state)
{
	static const uint8_t secure_fiq[] = { 0x81, 0x80, 0x80, 0x80, 0x48, 0x1e };
	struct scenario *scenario = *state;

	FOR_EACH_PROTOCOL(protocol)
	{
		struct gen_thread *app = start(scenario, protocol, "a32; main: nop; br; far: nop");

		gen_run(app, "@main >far");
		gen_armv7_flush(&app->cpu->armv7);
		gen_encode_raw(&app->cpu->encoder, secure_fiq, sizeof(secure_fiq));
		scenario_save(scenario, PERF(0));
		FOR_EACH_ENGINE(engine) {
			scenario_report(scenario, CAPTURE " --engine %s", engine);
			assert_int_equal(
				edge_count(scenario->json, APP_ADDRESS + 4, APP_ADDRESS + 8), 1);
		}
	}
}

static void a_packet_of_no_atoms_does_not_split_a_block(void **state)
{
	static const uint8_t atoms[] = { 0x84, 0x80, 0x88 }; /* E, none, EE */
	struct scenario *scenario = *state;
	struct gen_thread *app = start(scenario, GEN_ETM3, "a32; main: nop 2; b.ne main; nop");

	gen_run(app, "@main T*10");
	gen_armv7_flush(&app->cpu->armv7);
	gen_encode_raw(&app->cpu->encoder, atoms, sizeof(atoms));
	scenario_save(scenario, PERF(0));
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " --engine %s", engine);
		assert_int_equal(member_number(scenario->json, "instructions"), 33);
		assert_int_equal(json_object_array_length(member(scenario->json, "blocks")), 1);
	}
}

static void a_sync_is_found_though_damage_before_it_takes_its_first_byte(void **state)
{
	/* A return that the stack lacks, an atom after it, and half of a branch packet. */
	static const uint8_t damage[] = { 0x86, 0x84, 0x84, 0x8b };
	struct scenario *scenario = *state;

	scenario_machine(scenario, TRACE(.return_stack = true))->armv7_protocol = GEN_PTM;

	struct gen_thread *app =
		scenario_spawn(scenario, APP_PID, APP_PATH, "a32; main: nop 2; b.ne main; ret");

	gen_run(app, "@main T*10");
	gen_armv7_flush(&app->cpu->armv7);
	gen_encode_raw(&app->cpu->encoder, damage, sizeof(damage));
	gen_run(app, "!sync T*10");
	scenario_save(scenario, PERF(0));
	scenario_report(scenario, CAPTURE);
	assert_int_equal(member_number(scenario->json, "loss.bad_packets"), 1);
	assert_int_equal(member_number(scenario->json, "instructions"), 30 + 4 + 30);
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
	gen_armv7_plain(&app->cpu->armv7, 1,
			&(struct gen_place){ .address = APP_ADDRESS, .isa = GEN_A32 });
	gen_run(app, "!irq");
	assert_int_equal(check(scenario), 6);
	assert_int_equal(member_number(scenario->json, "loss.disagreements"), 1);
}

static void every_cycle_and_timestamp_is_read(void **state)
{
	struct scenario *scenario = *state;

	FOR_EACH_PROTOCOL(protocol)
	{
		scenario_machine(scenario,
				 TRACE(.cycle_counts = true, .timestamps = true, .sync_period = 64))
			->armv7_protocol = protocol;

		struct gen_cpu *cpu = gen_add_cpu(scenario->machine, 0);

		gen_count_cycles(cpu, 0, 0);
		cpu->cycles_an_instruction = 11;
		gen_run(scenario_spawn(scenario, APP_PID, APP_PATH,
				       "t32; main: nop 2; bl leaf; b.ne main; leaf: nop 9; ret; "
				       ".end: nop 2"),
			"@main T*20");
		assert_int_equal(check(scenario), 20 * 14);
		/* The first instruction runs as trace comes on. */
		assert_in_range(member_number(scenario->json, "cycles"), 11 * (20 * 14 - 1),
				11 * 20 * 14);
		assert_in_range(
			member_number(find_item(scenario->json, "functions", "name", "leaf"),
				      "cycles"),
			11 * 20 * 9, 11 * 20 * 11);
	}
}

/* The word is `itt eq` and `moveq`. Trace starts after it, at a branch which is then not taken. */
static void an_interrupt_within_an_it_block_leaves_its_branch_conditional(void **state)
{
	struct scenario *scenario = *state;

	FOR_EACH_PROTOCOL(protocol)
	{
		struct gen_thread *app =
			start(scenario, protocol,
			      "t32; main: nop 20; word 0x2001bf04; .last: b main; nop 2");
		struct gen_place after = { gen_address_of(app, ".last") + 2, GEN_T32, 0, APP_PID };
		struct gen_place last = { after.address - 2, GEN_T32, 0, APP_PID };

		gen_armv7_start(&gen_schedule(app)->armv7, &last, false);
		gen_armv7_waypoint(&app->cpu->armv7, GEN_CONDITIONAL, false, &after, &after);
		gen_armv7_plain(&app->cpu->armv7, 1, &after);
		gen_armv7_exception(&app->cpu->armv7, GEN_EXCEPTION_IRQ, NULL);
		scenario_save(scenario, PERF(0));
		FOR_EACH_ENGINE(engine) {
			scenario_report(scenario, CAPTURE " --engine %s", engine);
			assert_int_equal(member_number(scenario->json, "instructions"), 2);
			expect_no_loss(scenario->json);
		}
	}
}

static void expect_stack(struct scenario *scenario, const char *folded)
{
	FOR_EACH_ENGINE(engine) {
		scenario_shell(scenario,
			       "\"$CORETAP\" report " CAPTURE " --format folded --engine %s",
			       engine);
		expect_text(scenario->out, folded);
	}
}

/*
 * The tracer pushes nothing for `mov lr, pc` and a jump, so it predicts the return after that one.
 */
static void a_call_by_hand_is_on_the_call_stack_and_not_on_the_return_stack(void **state)
{
	struct scenario *scenario = *state;

	scenario_machine(scenario, TRACE(.return_stack = true))->armv7_protocol = GEN_PTM;
	gen_run(scenario_spawn(scenario, APP_PID, APP_PATH,
			       "a32; _start: bl outer; b.ne _start\n"
			       "outer: word 0xe1a0e00f; br; .back: nop; ret; inner: nop 2; br"),
		"@_start ( >inner >.back T )*50");
	scenario_save(scenario, PERF(0));
	expect_stack(scenario, "_start;outer;inner 150\n");
	expect_stack(scenario, "_start;outer 200\n");
}

static void a_veneer_is_beside_the_function_that_it_leads_to(void **state)
{
	gen_run(start(*state, GEN_ETM3,
		      "t32; _start: bl __far_veneer; b.ne _start; __far_veneer: nop; br\n"
		      "a32; far: nop 2; ldm.frame"),
		"@_start ( >far T )*10");
	check(*state);
	expect_stack(*state, "_start;far 30\n");
	expect_stack(*state, "_start;__far_veneer 20\n");
}

/* OpenCSD's tree is made anew after a thousand changes of address space. */
static void opencsd_counts_on_through_many_chunks(void **state)
{
	struct gen_thread *app = start(*state, GEN_PTM, "a32; main: nop 2; b.ne main; nop");

	gen_run(app, "@main ( T +1 !irq T !drain )*1100");
	assert_int_equal(check(*state), 1100 * 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a32_and_thumb_are_followed_through_calls_and_exceptions),
		SCENARIO(exceptions_in_the_original_form_are_followed),
		SCENARIO(context_ids_tell_processes_apart),
		SCENARIO(without_context_ids_a_thread_is_known_by_where_it_goes_on),
		SCENARIO(an_overflow_is_a_counted_gap),
		SCENARIO(exception_information_that_does_not_end_is_a_bad_packet),
		SCENARIO(a_packet_that_the_end_cuts_short_counts_nothing),
		SCENARIO(an_exception_to_the_secure_world_ends_the_branch_before_it),
		SCENARIO(a_packet_of_no_atoms_does_not_split_a_block),
		SCENARIO(a_sync_is_found_though_damage_before_it_takes_its_first_byte),
		SCENARIO(random_programs_are_counted_exactly),
		SCENARIO(a_snapshot_names_its_protocol_by_its_registers),
		SCENARIO(a_waypoint_update_that_lies_behind_counts_nothing),
		SCENARIO(every_cycle_and_timestamp_is_read),
		SCENARIO(an_interrupt_within_an_it_block_leaves_its_branch_conditional),
		SCENARIO(a_call_by_hand_is_on_the_call_stack_and_not_on_the_return_stack),
		SCENARIO(a_veneer_is_beside_the_function_that_it_leads_to),
		SCENARIO(opencsd_counts_on_through_many_chunks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
