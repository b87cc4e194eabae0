/* --lossless against a fake kernel: its holds, a TRBE's ring, and the command's start. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "decode/model/registers.h"
#include "tests/live/live_test.h"

/* Each slice is a quarter of the ring. A real TRBE would lose trace at the ring's end. */
static void fill_a_trbe_ten_times(struct live_test *test)
{
	test->settings.is_lossless = true;
	test->settings.buffer_size = MIB;
	follow_a_command(test, "ete:0 trbe:0");
	for (unsigned slice = 1; slice <= 10; slice++) {
		live_step(test, 0);
		assert_int_equal(fake.trace[0].aux_head, 0);
		fake_aux(0, NULL, MIB / 4, AUX_RAW);
		fake.target_ns += MIB / 4;
		STEP_UNTIL(test, test->chunks == slice);
	}
	live_stop(test);
	assert_int_equal(test->bytes, 10 * MIB / 4);
	assert_int_equal(test->chunks_after_gaps, 0);
	assert_int_equal(test->coverage.shortfalls, SHORTFALL_CUT_SHORT);
	assert_int_equal(test->coverage.covered, test->coverage.ran);
}

/* To map an event again would wait for the kernel's threads, which the hold keeps from running. */
static void lossless_takes_the_cpus_and_gives_a_trbe_a_new_event_before_its_ring_ends(void **state)
{
	fake.top_priority = 99;
	fill_a_trbe_ten_times(*state);
	assert_false(fake.trace[0].attr.inherit);
	assert_int_equal(fake.trace[0].mappings, 1);
	assert_null(strstr(live_warnings(*state), "ptrace"));
}

static void brakes_map_a_trbes_ring_anew_before_it_ends(void **state)
{
	fill_a_trbe_ten_times(*state);
	assert_int_equal(fake.trace[0].mappings, 11);
	expect_text(live_warnings(*state), "wakes its sleeping threads");
}

static void resize_the_terminal(int32_t cpu)
{
	(void)cpu;
	kill(0, SIGWINCH);
}

/* Whole CPUs get a trial start, after the agent has attached to the command and before its exec. */
static void a_signal_just_before_a_held_command_starts_does_not_hang_it(void **state)
{
	struct live_test *test = *state;

	test->settings.is_lossless = true;
	test->settings.buffer_size = MIB;
	fake.top_priority = 99;
	fake.on_start = resize_the_terminal;
	follow_a_command(test, "etm4:0 etm4:1 etr0:0,1");
	assert_false(fake.trace[0].attr.inherit);
	live_stop(test);
}

static void lossless_asks_for_the_return_stack(void **state)
{
	struct live_test *test = *state;

	test->settings.is_lossless = true;
	test->settings.buffer_size = MIB;
	follow_a_command(test, "etm4:0 etr0:0");
	assert_int_equal(fake.trace[0].attr.config >> 29 & 1, sizeof(void *) == 8);
	assert_int_equal(!!(test->tracers[0].config & CONFIG_RETURN_STACK), sizeof(void *) == 8);
	live_stop(test);
}

static long descriptor_table_size(void)
{
	FILE *status = fopen("/proc/self/status", "re");
	char line[256];
	long size = 0;

	assert_non_null(status);
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "FDSize:", strlen("FDSize:")))
			size = strtol(line + strlen("FDSize:"), NULL, 10);
	fclose(status);
	return size;
}

/* To grow it, the kernel waits for threads of its own that a hold keeps from running. */
static void opening_files_during_a_hold_does_not_grow_the_descriptor_table(void **state)
{
	struct live_test *test = *state;
	int files[600];

	test->settings.is_lossless = true;
	test->settings.buffer_size = MIB;
	follow_a_command(test, "etm4:0 etr0:0");

	long size = descriptor_table_size();

	for (size_t i = 0; i < COUNT_OF(files); i++)
		files[i] = dup(STDERR_FILENO);
	for (size_t i = 0; i < COUNT_OF(files); i++)
		assert_int_equal(close(files[i]), 0);
	assert_int_equal(descriptor_table_size(), size);
	live_stop(test);
}

/* Brakes let a waking thread run, so whole CPUs cannot be switched off for the decoding. */
static void without_a_real_time_priority_lossless_follows_threads_and_warns(void **state)
{
	struct live_test *test = *state;

	test->settings.is_lossless = true;
	test->settings.buffer_size = MIB;
	follow_a_command(test, "etm4:0 etm4:1 etr0:0,1");
	assert_true(fake.trace[0].attr.inherit);
	live_stop(test);
	expect_text(live_warnings(test), "may not take a real-time priority");
}

static void a_held_command_that_cannot_run_is_named(void **state)
{
	struct live_test *test = *state;

	make_board(test, "ete:0 trbe:0");
	test->settings.is_lossless = true;
	test->settings.buffer_size = MIB;
	test->settings.command = (char *[]){ "no-such-command", NULL };
	expect_refusal(test, "cannot run no-such-command");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(
			lossless_takes_the_cpus_and_gives_a_trbe_a_new_event_before_its_ring_ends),
		LIVE_TEST(brakes_map_a_trbes_ring_anew_before_it_ends),
		LIVE_TEST(a_signal_just_before_a_held_command_starts_does_not_hang_it),
		LIVE_TEST(lossless_asks_for_the_return_stack),
		LIVE_TEST(opening_files_during_a_hold_does_not_grow_the_descriptor_table),
		LIVE_TEST(without_a_real_time_priority_lossless_follows_threads_and_warns),
		LIVE_TEST(a_held_command_that_cannot_run_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
