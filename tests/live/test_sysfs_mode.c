/* The sysfs source on fake files: the devices and the failures that the QEMU board lacks. */
#include <errno.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "ports/linux/board/journal.h"
#include "tests/live/live_test.h"

static int (*write_file)(const char *path, const char *text);
static const struct gen_bytes *dump; /* what the sink has when CPU 0's tracer next stops */
static uint64_t largest_buffer;

static int write_like_sysfs(const char *path, const char *text)
{
	static const struct gen_bytes nothing;

	if (strstr(path, "etm0/enable_source") && *text == '1' &&
	    device_number("tmc_etr0", "buffer_size", 0) > largest_buffer) {
		errno = ENOMEM;
		return -1;
	}
	if (strstr(path, "etm0/enable_source") && *text == '0') {
		gen_save(dump ? dump : &nothing, "board/dev/etb0");
		dump = NULL;
	}
	return write_file(path, text);
}

static struct live_test *begin(void **state, const char *parts)
{
	struct live_test *test = *state;

	make_board(test, parts);
	test->settings.mode = LIVE_SYSFS;
	write_file = kernel.write_file;
	kernel.write_file = write_like_sysfs;
	largest_buffer = UINT64_MAX;
	return test;
}

static void a_dump_from_an_etb_is_exact(void **state)
{
	struct live_test *test = begin(state, "etm4:0 etm4:1 etb0:0,1 no-pmu");
	struct gen_machine *machine = scenario_machine(test->scenario, TRACE(0));

	gen_add_cpu(machine, 0);
	gen_add_cpu(machine, 1);
	run_machine(machine, 1);
	test->settings.mode = LIVE_AUTO;
	live_start(test);
	assert_string_equal(test->source->kind, "sysfs");
	fake_sideband(machine, 2);
	dump = &gen_trace_record(machine, 0)->trace;
	STEP_UNTIL(test, test->chunks);
	expect_truth(test);
}

static void without_perf_events_proc_is_read_for_each_dump(void **state)
{
	struct live_test *test = begin(state, "etm4:0 etb0:0");
	static uint8_t frames[32];

	fake.open_error = ENOSYS;
	live_start(test);
	test->own_mappings = 0;
	dump = &(struct gen_bytes){ frames, sizeof(frames), 0 };
	STEP_UNTIL(test, test->chunks);
	assert_true(test->own_mappings > 0);
	expect_text(live_warnings(test), "without perf events");
}

static void etmv3_is_programmed_and_put_back(void **state)
{
	struct live_test *test = begin(state, "etm3:0 etb0:0");

	live_start(test);
	assert_int_equal(device_number("etm0", "mode", 0), 1 << 30);
	assert_int_equal(test->tracers[0].config, 0xc000);
	assert_int_equal(device_number("etb0", "enable_sink", 0), 1);
	live_stop(test);
	assert_int_equal(device_number("etm0", "mode", 1), 0);
	assert_int_equal(device_number("etm0", "enable_source", 1), 0);
	assert_int_equal(device_number("etb0", "enable_sink", 1), 0);
}

static void an_etr_gets_the_buffer_that_there_is_memory_for(void **state)
{
	struct live_test *test = begin(state, "etm4:0 etr0:0");

	largest_buffer = 0;
	expect_refusal(test, "CPU 0 cannot trace into tmc_etr0: Cannot allocate memory");
	assert_int_equal(device_number("tmc_etr0", "buffer_size", 0), MIB);
	assert_int_equal(device_number("tmc_etr0", "enable_sink", 1), 0);
	largest_buffer = 40 * KIB;
	live_start(test);
	expect_text(live_warnings(test), "tmc_etr0 has memory for only 32 KiB");
}

static void a_second_agent_undoes_nothing_of_the_first(void **state)
{
	struct live_test *test = begin(state, "etm4:0 etb0:0");
	struct live_test second = { .settings = test->settings, .consumer = test->consumer };

	live_start(test);
	second.settings.tee = NULL;
	expect_refusal(&second, "another coretap is tracing through sysfs");
	assert_int_equal(device_number("etb0", "enable_sink", 0), 1);
}

static void notes_from_before_a_reboot_are_void(void **state)
{
	struct live_test *test = begin(state, "etm4:0 etb0:0");
	int journal = journal_open(&test->error);

	assert_int_equal(journal_set(journal, "etb0", "enable_sink", "1", &test->error), 0);
	assert_false(journal_is_abandoned());
	close(journal);
	assert_true(journal_is_abandoned());
	set_board_file("/proc/sys/kernel/random/boot_id", "second-boot");
	expect_refusal(test, "etb0 is in use by someone else");
	assert_int_equal(device_number("etb0", "enable_sink", 0), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		LIVE_TEST(a_dump_from_an_etb_is_exact),
		LIVE_TEST(without_perf_events_proc_is_read_for_each_dump),
		LIVE_TEST(etmv3_is_programmed_and_put_back),
		LIVE_TEST(an_etr_gets_the_buffer_that_there_is_memory_for),
		LIVE_TEST(a_second_agent_undoes_nothing_of_the_first),
		LIVE_TEST(notes_from_before_a_reboot_are_void),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
