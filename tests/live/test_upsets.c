/* Which bursts are fair draws, by switch logs that the test writes as the kernel would. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ports/linux/schedule/switch_log.h"
#include "tests/live/live_test.h"

enum { IDLE, STROBE = 100, STRANGER, MAIN = FIRST_FAKE_PID, WORKER };
enum { RECORD_WORDS = 8, VISIT_NS = 30000 };

static struct switch_log cpu_log;
static struct roster roster;
static struct fairness fairness;
static uint32_t now_ns;

static int32_t pid_of(int32_t tid)
{
	return tid == WORKER ? MAIN : tid;
}

static void write_record(uint32_t type, uint32_t misc, int32_t tid, int32_t other)
{
	const uint32_t words[RECORD_WORDS] = { type,
					       misc | (uint32_t)sizeof(words) << 16,
					       (uint32_t)pid_of(other),
					       (uint32_t)other,
					       (uint32_t)pid_of(tid),
					       (uint32_t)tid,
					       now_ns };

	memcpy((char *)cpu_log.page + page_size() + cpu_log.page->data_head % page_size(), words,
	       sizeof(words));
	cpu_log.page->data_head += sizeof(words);
}

static void switch_cpu(int32_t from, int32_t to, uint32_t preemption)
{
	write_record(RECORD_SWITCH_CPU_WIDE, MISC_SWITCH_OUT | preemption, from, to);
	write_record(RECORD_SWITCH_CPU_WIDE, 0, to, from);
}

static void arrive(int32_t interrupted)
{
	switch_cpu(interrupted, STROBE, MISC_SWITCH_PREEMPT);
	assert_true(switch_log_mark(&cpu_log, STROBE));
	fairness_begin_burst(&fairness);
	now_ns += VISIT_NS;
}

static void visit(int32_t interrupted, int32_t next)
{
	arrive(interrupted);
	switch_cpu(STROBE, next, 0);
}

static void signal_after(uint32_t delay_ns)
{
	now_ns += delay_ns;
	write_record(PERF_RECORD_SAMPLE, 0, MAIN, 0);
}

/* Reads some trace of that thread in the burst. */
static bool is_counted(int32_t tid)
{
	struct trace_finding chunk = { .chunk.size = 64 };

	fairness_judge(&fairness, &(struct trace_finding){ .tid = tid });
	fairness_judge(&fairness, &chunk);
	return !(chunk.faults & FAULT_UNFAIR);
}

static bool burst_is_counted(int32_t tid)
{
	fairness_take_upset(&fairness, switch_log_upset(&cpu_log), &roster);
	return is_counted(tid);
}

static void expect_report(uint64_t given, uint64_t bursts, uint64_t blind_percent)
{
	struct coverage figures = { .ran = 100, .bursts = given, .ends_stretch = true };

	fairness_discount(&fairness, &figures, BURSTS_IN_TURNS);
	assert_int_equal(figures.bursts, bursts);
	assert_int_equal(figures.blind, blind_percent);
}

/* The log begins just before the end of its page, and of a 32-bit kernel's positions. */
static int begin(void **state)
{
	int32_t root = getppid();

	(void)state;
	cpu_log = (struct switch_log){ .page = calloc(2, page_size()) };
	assert_non_null(cpu_log.page);
	cpu_log.page->data_head = (uint32_t)-64;
	fairness = (struct fairness){ 0 };
	roster_add_running(&roster, &(struct process_set){ .roots = &root, .count = 1 });
	roster_admit(&roster, &(struct event){ EVENT_FORK, .task = { MAIN, MAIN, root, root } });
	return 0;
}

static int end(void **state)
{
	(void)state;
	free(cpu_log.page);
	roster_fini(&roster);
	return 0;
}

static void a_thread_that_woke_during_the_visit_is_rejected(void **state)
{
	(void)state;
	visit(IDLE, MAIN);
	assert_false(burst_is_counted(MAIN));
	assert_false(is_counted(MAIN));
	visit(MAIN, MAIN);
	assert_true(burst_is_counted(MAIN));
	expect_report(2, 1, 0);
}

static void a_thread_that_did_not_wait_for_the_strobe_is_counted(void **state)
{
	(void)state;
	visit(IDLE, IDLE);
	switch_cpu(IDLE, MAIN, 0);
	assert_true(burst_is_counted(MAIN));
	arrive(IDLE);
	switch_cpu(STROBE, MAIN, MISC_SWITCH_PREEMPT);
	assert_true(burst_is_counted(MAIN));
	visit(IDLE, STRANGER);
	assert_true(burst_is_counted(MAIN));
	expect_report(3, 3, 0);
}

static void only_a_signal_that_was_waiting_is_rejected(void **state)
{
	(void)state;
	visit(MAIN, MAIN);
	signal_after(VISIT_NS / 8);
	assert_false(burst_is_counted(MAIN));
	visit(MAIN, MAIN);
	signal_after(VISIT_NS / 2);
	assert_true(burst_is_counted(MAIN));
}

static void turns_that_a_thread_loses_to_another_are_blind_time(void **state)
{
	(void)state;
	visit(MAIN, MAIN);
	assert_true(burst_is_counted(MAIN));
	visit(MAIN, STRANGER);
	assert_true(burst_is_counted(0));
	expect_report(1, 1, 0);
	visit(WORKER, MAIN);
	assert_false(burst_is_counted(MAIN));
	for (unsigned turn = 0; turn < 2; turn++) {
		visit(MAIN, MAIN);
		assert_true(burst_is_counted(MAIN) && is_counted(WORKER));
	}
	expect_report(4, 3, 50);
}

static void without_a_log_short_bursts_with_a_sleep_are_blind_time(void **state)
{
	(void)state;
	fairness.lacks_log = true;
	for (uint64_t burst_ns = 50000; burst_ns <= 5000000; burst_ns *= 100) {
		struct coverage figures = {
			.ran = 100, .covered = 4 * burst_ns, .bursts = 4, .ends_stretch = true
		};

		fairness_begin_burst(&fairness);
		fairness_judge(&fairness, &(struct trace_finding){ .is_sleep = true });
		fairness_judge(&fairness, &(struct trace_finding){ .is_sleep = true });
		fairness_discount(&fairness, &figures, BURSTS_ORDINARY);
		assert_int_equal(figures.blind, burst_ns == 50000 ? 50 : 0);
	}
}

static void a_log_that_is_stale_or_overwritten_shows_nothing(void **state)
{
	(void)state;
	visit(IDLE, MAIN);
	for (size_t i = 0; i < page_size() / (RECORD_WORDS * sizeof(uint32_t)); i++)
		switch_cpu(STRANGER, MAIN, 0);
	assert_true(burst_is_counted(MAIN));
	assert_false(switch_log_mark(&cpu_log, STROBE));
}

#define WITH_LOG(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_LOG(a_thread_that_woke_during_the_visit_is_rejected),
		WITH_LOG(a_thread_that_did_not_wait_for_the_strobe_is_counted),
		WITH_LOG(only_a_signal_that_was_waiting_is_rejected),
		WITH_LOG(turns_that_a_thread_loses_to_another_are_blind_time),
		WITH_LOG(without_a_log_short_bursts_with_a_sleep_are_blind_time),
		WITH_LOG(a_log_that_is_stale_or_overwritten_shows_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
