/* Finding a thread's absence from the trace among the scheduler's events. Times are in us. */
#include "tests/support/expect.h"

#undef fail /* cmocka's; the product has its own */
#include "decode/watch/schedule_log.h"

enum { THREAD = 100, OTHER = 200, AGENT = 300 };

#define US UINT64_C(1000)

static void add_wait(struct schedule_log *log, enum schedule_change why, uint64_t out, uint64_t in)
{
	struct schedule_event away = { .from = THREAD, .to = OTHER, .change = (uint8_t)why };
	struct schedule_event back = { .from = OTHER, .to = THREAD, .change = SCHEDULE_BLOCK };

	schedule_log_add(log, &away, out * US);
	schedule_log_add(log, &back, in * US);
}

static void expect_match(const struct schedule_log *log, uint64_t length, uint64_t out, uint64_t in)
{
	struct wait wait;

	assert_true(schedule_match_wait(log, THREAD, 0, length * US, &wait));
	assert_int_equal(wait.out, out * US);
	assert_int_equal(wait.in, in * US);
}

static void preemptions_in_a_row_are_one_absence(void **state)
{
	struct schedule_log log = { 0 };

	(void)state;
	add_wait(&log, SCHEDULE_PREEMPT, 1000, 1150);
	add_wait(&log, SCHEDULE_PREEMPT, 2000, 2165);
	add_wait(&log, SCHEDULE_PREEMPT, 2210, 2360);
	add_wait(&log, SCHEDULE_PREEMPT, 2395, 2550);
	expect_match(&log, 575, 2000, 2550);
	schedule_log_fini(&log);
}

static void one_long_wait_is_preferred_to_short_ones_that_span_as_much(void **state)
{
	struct schedule_log log = { 0 };

	(void)state;
	add_wait(&log, SCHEDULE_PREEMPT, 1000, 1550);
	add_wait(&log, SCHEDULE_PREEMPT, 3000, 3270);
	add_wait(&log, SCHEDULE_PREEMPT, 3305, 3575);
	expect_match(&log, 575, 1000, 1550);
	schedule_log_fini(&log);
}

static void a_sleep_is_not_joined_to_the_wait_before_it(void **state)
{
	struct schedule_log log = { 0 };
	struct wait wait;

	(void)state;
	add_wait(&log, SCHEDULE_PREEMPT, 1000, 2000);
	add_wait(&log, SCHEDULE_BLOCK, 2010, 3000);
	assert_false(schedule_match_wait(&log, THREAD, 0, 2010 * US, &wait));
	schedule_log_fini(&log);
}

static void add_switch(struct schedule_log *log, int32_t from, int32_t to, uint64_t time)
{
	struct schedule_event event = { from, from, to, .change = SCHEDULE_PREEMPT };

	schedule_log_add(log, &event, time * US);
}

static void a_preemption_is_put_down_to_whoever_ran_first(void **state)
{
	struct images images = { 0 };
	struct tasks tasks;

	(void)state;
	assert_int_equal(tasks_init(&tasks, 64 * KIB, &images), 0);
	tasks_ignore(&tasks, &(struct task_event){ .pid = AGENT, .tid = AGENT });
	for (unsigned is_first = 0; is_first < 2; is_first++) {
		int32_t first = is_first ? AGENT : OTHER, second = is_first ? OTHER : AGENT;
		struct schedule_log log = { 0 };

		add_switch(&log, THREAD, first, 1000);
		add_switch(&log, first, second, 1100);
		add_switch(&log, second, THREAD, 1200);

		struct wait wait = { .first_entry = log.end };

		assert_true(schedule_previous_wait(&log, THREAD, 0, &wait));
		assert_int_equal(schedule_began_with_own(&log, wait, &tasks), is_first);
		schedule_log_fini(&log);
	}
	tasks_fini(&tasks);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(preemptions_in_a_row_are_one_absence),
		cmocka_unit_test(one_long_wait_is_preferred_to_short_ones_that_span_as_much),
		cmocka_unit_test(a_sleep_is_not_joined_to_the_wait_before_it),
		cmocka_unit_test(a_preemption_is_put_down_to_whoever_ran_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
