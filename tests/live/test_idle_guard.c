/* No CPU may idle deeply with its TRBE in use, on a kernel that would not restore the TRBE. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/live/live_test.h"

#define LATENCY_FILE "board/dev/cpu_dma_latency"

static unsigned guarded_starts, guarded_stops;

/* As for the kernel, a request is 32 bits of zero, written to a descriptor that is still open. */
static bool is_held_at_zero(void)
{
	struct stat wanted, found;
	char bytes[8];
	bool is_open = false;
	FILE *file = fopen(LATENCY_FILE, "re");
	glob_t descriptors;

	if (!file)
		return false;

	bool is_zero = fread(bytes, 1, sizeof(bytes), file) == 4 && !memcmp(bytes, "\0\0\0", 4);

	assert_int_equal(fstat(fileno(file), &wanted), 0);
	fclose(file);
	assert_int_equal(glob("/proc/self/fd/*", 0, NULL, &descriptors), 0);
	for (size_t i = 0; i < descriptors.gl_pathc; i++)
		is_open |= !stat(descriptors.gl_pathv[i], &found) &&
			   found.st_dev == wanted.st_dev && found.st_ino == wanted.st_ino;
	globfree(&descriptors);
	return is_zero && is_open;
}

static void note_start(int32_t cpu)
{
	(void)cpu;
	guarded_starts += is_held_at_zero();
}

static void note_stop(int32_t cpu)
{
	(void)cpu;
	guarded_stops += is_held_at_zero();
}

/* Returns whether the guard was held once tracing had come on. */
static bool trace_once(struct live_test *test, const char *board)
{
	make_board(test, board);
	guarded_starts = guarded_stops = 0;
	fake.on_start = note_start;
	fake.on_last_stop = note_stop;
	live_start(test);

	bool was_held = is_held_at_zero();

	live_stop(test);
	assert_false(is_held_at_zero());
	return was_held;
}

static void the_guard_lasts_from_before_the_first_start_until_after_the_last_stop(void **state)
{
	assert_true(trace_once(*state, "ete:0 ete:1 trbe:0 trbe:1 linux:7.1.9"));
	assert_int_equal(guarded_starts, 2);
	assert_int_equal(guarded_stops, 1);
}

/* Whole CPUs are also kept awake for the moment in which they are switched. */
static void expect_no_guard(struct live_test *test, const char *board)
{
	assert_false(trace_once(test, board));
}

static void a_kernel_that_restores_the_trbe_needs_no_guard(void **state)
{
	expect_no_guard(*state, "ete:0 trbe:0 linux:7.2.0");
}

static void a_board_that_never_idles_deeply_needs_no_guard(void **state)
{
	expect_no_guard(*state, "ete:0 trbe:0 no-deep-idle no-latency");
}

static void another_sink_needs_no_guard(void **state)
{
	((struct live_test *)*state)->settings.sink = "tmc_etr0";
	expect_no_guard(*state, "ete:0 trbe:0 etr0:0");
}

static void a_command_needs_no_guard(void **state)
{
	((struct live_test *)*state)->settings.command = (char *[]){ "true", NULL };
	expect_no_guard(*state, "ete:0 trbe:0 no-latency");
}

static void without_the_guard_no_tracer_is_opened(void **state)
{
	make_board(*state, "ete:0 trbe:0 no-latency");
	expect_refusal(*state, "cannot hold " LATENCY_FILE " at 0");
	assert_int_equal(fake.trace[0].attr.type, 0);
}

/* With a guard to be had, --lossless would trace whole CPUs. */
static void lossless_follows_threads_and_so_needs_no_guard(void **state)
{
	struct live_test *test = *state;

	test->settings.command = (char *[]){ "true", NULL };
	test->settings.is_lossless = true;
	fake.top_priority = 99;
	test->settings.buffer_size = 1 << 20;
	expect_no_guard(test, "ete:0 ete:1 ete:2 trbe:0 etr0:1,2 no-latency");
	assert_true(fake.trace[0].attr.inherit);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(the_guard_lasts_from_before_the_first_start_until_after_the_last_stop),
		LIVE_TEST(a_kernel_that_restores_the_trbe_needs_no_guard),
		LIVE_TEST(a_board_that_never_idles_deeply_needs_no_guard),
		LIVE_TEST(another_sink_needs_no_guard),
		LIVE_TEST(a_command_needs_no_guard),
		LIVE_TEST(without_the_guard_no_tracer_is_opened),
		LIVE_TEST(lossless_follows_threads_and_so_needs_no_guard),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
