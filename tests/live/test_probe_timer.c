/* The timing of calls from their probes' hits. */
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/watch/probe_timer.h"
#include "tests/support/scenario.h"

enum { SLOW_NS = 100000, THREAD = 7, AGENT = 9, SP = 0x8000, ENTRY_SITE = 0x400 };

static const struct timing_settings settings = { .watches = { { "f", "f>100us", SLOW_NS } },
						 .watch_count = 1,
						 .max_incidents = 2 };
static struct probe_timer timer;

static int set_up(void **state)
{
	(void)state;
	memset(&timer, 0, sizeof(timer));
	return probe_timer_init(&timer, &settings, 1);
}

static int tear_down(void **state)
{
	(void)state;
	probe_timer_fini(&timer);
	return 0;
}

static void hit(enum site_kind kind, uint64_t time, uint64_t sp)
{
	struct thread_stack stack = { .tid = THREAD };

	probe_timer_hit(&timer, &(struct probe_hit){ 0, kind, 0, time, ENTRY_SITE, sp, &stack });
}

static void call(uint64_t begin, uint64_t length)
{
	hit(SITE_ENTRY, begin, SP);
	hit(SITE_RETURN, begin + length, SP);
}

static void lose_cpu(bool is_to_agent, uint64_t from, uint64_t to)
{
	struct schedule_event away = { .from = THREAD, .to = AGENT, .change = SCHEDULE_PREEMPT };
	struct schedule_event back = { .from = AGENT, .to = THREAD, .change = SCHEDULE_BLOCK };

	probe_timer_switch(&timer, &away, is_to_agent, from);
	probe_timer_switch(&timer, &back, false, to);
}

static unsigned late_calls(void)
{
	unsigned count = 0;

	for (const struct late_call *late = timer.ended; late; late = late->next)
		count++;
	return count;
}

static void only_the_worst_slow_calls_are_kept(void **state)
{
	static const uint64_t lengths[] = { 5000, 300000, SLOW_NS, 400000, 200000, 500000 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(lengths); i++)
		call((i + 1) * NS_PER_MS, lengths[i]);
	assert_int_equal(late_calls(), 3);
	assert_int_equal(timer.calls->ended, COUNT_OF(lengths) - 3);
	assert_int_equal(histogram_quantile(&timer.calls->ns, 1000), 200000);
	assert_int_equal(timer.calls->dropped, 1);
}

static void the_agents_turn_makes_no_call_late(void **state)
{
	(void)state;
	for (unsigned is_to_agent = 0; is_to_agent < 2; is_to_agent++) {
		uint64_t begin = (is_to_agent + 1) * NS_PER_MS;

		hit(SITE_ENTRY, begin, SP);
		lose_cpu(is_to_agent, begin + 1000, begin + 500000);
		hit(SITE_RETURN, begin + 501000, SP);
		assert_int_equal(late_calls(), 1);
	}
	assert_int_equal(timer.ended->event.preempted_ns, 499000);
}

static void a_sleep_counts_and_the_wait_for_the_agent_after_it_does_not(void **state)
{
	struct schedule_event away = { .from = THREAD, .to = AGENT, .change = SCHEDULE_BLOCK };
	struct schedule_event back = { .from = AGENT, .to = THREAD, .change = SCHEDULE_PREEMPT };

	(void)state;
	hit(SITE_ENTRY, NS_PER_MS, SP);
	probe_timer_switch(&timer, &away, true, NS_PER_MS + 1000);
	probe_timer_wake(&timer, THREAD, 2 * NS_PER_MS);
	probe_timer_switch(&timer, &back, false, 5 * NS_PER_MS);
	hit(SITE_RETURN, 5 * NS_PER_MS + 1000, SP);
	assert_int_equal(late_calls(), 1);
	assert_int_equal(timer.ended->event.own_ns, 3 * NS_PER_MS);
}

static void a_short_call_that_the_agent_preempts_is_counted_and_not_timed(void **state)
{
	(void)state;
	hit(SITE_ENTRY, NS_PER_MS, SP);
	lose_cpu(true, NS_PER_MS + 14000, NS_PER_MS + 21000);
	hit(SITE_RETURN, NS_PER_MS + 30000, SP);
	assert_int_equal(timer.calls->ended, 1);
	assert_int_equal(timer.calls->ns.count, 0);
}

/* Late calls are always timed, so leaving these out would raise the median. */
static void a_longer_call_is_timed_however_long_the_agents_turn(void **state)
{
	static const struct timing_settings lenient = { .watches = { { "f", "f>500us", 500000 } },
							.watch_count = 1 };

	(void)state;
	timer.settings = &lenient;
	hit(SITE_ENTRY, NS_PER_MS, SP);
	lose_cpu(true, NS_PER_MS + 100000, 5 * NS_PER_MS);
	hit(SITE_RETURN, 5 * NS_PER_MS + 200000, SP);
	assert_int_equal(late_calls(), 0);
	assert_int_equal(timer.calls->ns.count, 1);
	assert_int_equal(timer.calls->ns.max, 300000);
}

static void a_call_that_never_returns_is_reported_once(void **state)
{
	(void)state;
	hit(SITE_ENTRY, NS_PER_MS, SP);
	assert_false(probe_timer_review(&timer, NS_PER_MS + SLOW_NS).is_followed);
	assert_true(probe_timer_review(&timer, 2 * NS_PER_MS).has_begun);
	assert_int_equal(late_calls(), 0);
	probe_timer_review(&timer, 2 * NS_PER_SECOND);
	probe_timer_abandon(&timer, THREAD, 3 * NS_PER_SECOND);
	assert_int_equal(late_calls(), 1);
	assert_false(timer.ended->event.has_returned);
}

static void a_slow_recursion_is_one_incident(void **state)
{
	(void)state;
	for (uint64_t depth = 0; depth < 5; depth++)
		hit(SITE_ENTRY, NS_PER_MS + depth, SP - 16 * depth);
	for (uint64_t depth = 5; depth--;)
		hit(SITE_RETURN, 2 * NS_PER_MS - depth, SP - 16 * depth);
	assert_int_equal(timer.calls->ended, 4);
	assert_int_equal(late_calls(), 1);
	assert_int_equal(timer.ended->event.begin_time, NS_PER_MS);
}

static void each_level_counts_though_entries_are_seen_after_the_frame_is_made(void **state)
{
	(void)state;
	for (uint64_t depth = 0; depth < 5; depth++)
		hit(SITE_ENTRY, NS_PER_MS + depth, SP - 16 * (depth + 1));
	for (uint64_t depth = 5; depth--;)
		hit(SITE_RETURN, NS_PER_MS + 100 - depth, SP - 16 * depth);
	assert_int_equal(timer.calls->ended, 5);
}

static void a_call_that_was_jumped_out_of_is_not_timed(void **state)
{
	(void)state;
	hit(SITE_ENTRY, NS_PER_MS, SP);
	call(5 * NS_PER_MS, 1000);
	assert_int_equal(timer.calls->begun, 2);
	assert_int_equal(timer.calls->ended, 1);
	assert_int_equal(late_calls(), 0);
}

static void only_its_own_return_ends_a_call_from_before_the_probes(void **state)
{
	(void)state;
	hit(SITE_RETURN, NS_PER_MS, SP);
	probe_timer_inherit(&timer, 2 * NS_PER_MS);
	hit(SITE_TAIL_RETURN, 3 * NS_PER_MS, SP - 64);
	assert_int_equal(late_calls(), 0);
	hit(SITE_RETURN, 4 * NS_PER_MS, SP);
	call(5 * NS_PER_MS, 1000);
	assert_int_equal(late_calls(), 1);
	assert_true(timer.ended->event.is_inherited);
	assert_int_equal(timer.ended->event.end_time, 4 * NS_PER_MS);
}

#define TIMER_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TIMER_TEST(only_the_worst_slow_calls_are_kept),
		TIMER_TEST(the_agents_turn_makes_no_call_late),
		TIMER_TEST(a_sleep_counts_and_the_wait_for_the_agent_after_it_does_not),
		TIMER_TEST(a_short_call_that_the_agent_preempts_is_counted_and_not_timed),
		TIMER_TEST(a_longer_call_is_timed_however_long_the_agents_turn),
		TIMER_TEST(a_call_that_never_returns_is_reported_once),
		TIMER_TEST(a_slow_recursion_is_one_incident),
		TIMER_TEST(each_level_counts_though_entries_are_seen_after_the_frame_is_made),
		TIMER_TEST(a_call_that_was_jumped_out_of_is_not_timed),
		TIMER_TEST(only_its_own_return_ends_a_call_from_before_the_probes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
