/*
 * Damaged trace that has crashed OpenCSD, or misled a decoder for longer than until the next sync.
 */
#include "tests/support/scenario.h"

#include <string.h>

/* Puts bytes between two runs of a loop, and returns the engines' common count of bad packets. */
static uint64_t bad_packets_from(struct scenario *scenario, const struct gen_trace_options *options,
				 const char *bytes)
{
	struct gen_thread *app = scenario_start(scenario, options, "main: nop; b.ne main; b main");

	gen_run(app, "@main T*9 N !off");
	gen_encode_flush(&app->cpu->encoder);
	gen_encode_raw(&app->cpu->encoder, bytes, strlen(bytes));
	gen_encode_disable(&app->cpu->encoder);
	gen_run(app, "!on T*9 N");
	scenario_save(scenario, PERF(.per_thread = true));
	assert_int_equal(scenario_check(scenario, CAPTURE), 41);

	uint64_t count = member_number(scenario->json, "loss.bad_packets");

	assert_int_equal(member_number(scenario_report(scenario, CAPTURE " --engine opencsd"),
				       "loss.bad_packets"),
			 count);
	return count;
}

static void speculation_from_a_tracer_that_has_none_is_a_bad_packet(void **state)
{
	assert_int_equal(bad_packets_from(*state, TRACE(0), "\x01\x04\x25\x06\x2b"), 1);
	assert_int_equal(bad_packets_from(*state, TRACE(0), "\x90\x90\x30"), 1);
}

static void a_mispredict_with_no_atom_to_flip_is_a_bad_packet(void **state)
{
	const struct gen_trace_options *speculating = TRACE(.speculation = true);

	assert_int_equal(bad_packets_from(*state, speculating, "\x90\x30"), 1);
	assert_int_equal(bad_packets_from(*state, speculating, "\x90\xf7\x34"), 1);
}

static void an_exception_without_its_address_is_a_bad_packet(void **state)
{
	assert_int_equal(bad_packets_from(*state, TRACE(0), "\x06\x05\x06\x05\x90\xf7"), 1);
	assert_int_equal(bad_packets_from(*state, TRACE(.ete = true), "\x06\x05\x04"), 1);
}

static void a_context_id_that_was_never_asked_for_changes_no_thread(void **state)
{
	assert_int_equal(bad_packets_from(*state, TRACE(.thread_id = GEN_TID_NOT_TRACED),
					  "\x81\xb0\x11\x22\x33\x44"),
			 0);
}

static void a_jump_to_the_last_address_is_unmapped_code(void **state)
{
	struct scenario *scenario = *state;

	assert_int_equal(
		bad_packets_from(scenario, TRACE(0), "\x9d\x7f\x7f\xff\xff\xff\xff\xff\xff\xf7"),
		0);
	assert_int_equal(member_number(scenario->json, "loss.unmapped"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(speculation_from_a_tracer_that_has_none_is_a_bad_packet),
		SCENARIO(a_mispredict_with_no_atom_to_flip_is_a_bad_packet),
		SCENARIO(an_exception_without_its_address_is_a_bad_packet),
		SCENARIO(a_context_id_that_was_never_asked_for_changes_no_thread),
		SCENARIO(a_jump_to_the_last_address_is_unmapped_code),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
