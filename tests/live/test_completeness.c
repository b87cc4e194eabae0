/* The judge of live trace alone: what each fault means for losses, gaps and the burst. */
#include "decode/base/bytes.h"
#include "ports/linux/tracing/completeness.h"
#include "tests/support/scenario.h"

enum { CHUNK_BYTES = 64 };

static struct completeness completeness;
static uint64_t losses[LOSS_CAUSES];
static struct chunk judged;

static void count_loss(struct event_consumer *consumer, const struct event *event)
{
	(void)consumer;
	assert_int_equal(event->type, EVENT_LOSS);
	losses[event->loss.cause] += event->loss.amount;
}

static int set_up(void **state)
{
	(void)state;
	completeness = (struct completeness){ 0 };
	memset(losses, 0, sizeof(losses));
	return 0;
}

static void expect_verdict(struct trace_finding finding, enum verdict verdict)
{
	struct event_consumer consumer = { .deliver = count_loss };

	assert_int_equal(completeness_judge(&completeness, &finding, &consumer), verdict);
	judged = finding.chunk;
}

static struct trace_finding chunk_with(unsigned faults)
{
	return (struct trace_finding){ .chunk.size = CHUNK_BYTES, .faults = faults };
}

static void expect_gaps(struct trace_finding finding, bool is_before, bool is_after)
{
	expect_verdict(finding, VERDICT_DECODE);
	assert_int_equal(judged.follows_gap, is_before);
	assert_int_equal(judged.precedes_gap, is_after);
	assert_int_equal(judged.is_continuous, !is_before);
}

static struct burst end_burst(void)
{
	struct burst burst = { 0 };

	completeness_end_burst(&completeness, &burst);
	return burst;
}

static void a_gap_goes_before_the_next_chunk_only(void **state)
{
	const struct trace_finding causes[] = { { .unclaimed_bytes = 3 },
						{ .missing_bytes = 5 },
						{ .faults = FAULT_TRUNCATED },
						chunk_with(FAULT_STALE) };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(causes); i++) {
		expect_gaps(chunk_with(0), false, false);
		expect_verdict(causes[i], VERDICT_NOTHING);
		expect_gaps(chunk_with(0), true, false);
	}
	assert_int_equal(losses[LOSS_UNCLAIMED_BYTES], 3);
	assert_int_equal(losses[LOSS_MISSING_BYTES], 5);
	assert_int_equal(losses[LOSS_TRUNCATED], 1);
	assert_int_equal(losses[LOSS_STALE_BUFFERS], 1);
	assert_int_equal(end_burst().stale_bytes, CHUNK_BYTES);
	assert_int_equal(end_burst().stale_bytes, 0);
}

static void a_full_trbe_loses_what_follows_and_other_sinks_what_came_first(void **state)
{
	struct trace_finding trbe = chunk_with(FAULT_COLLISION);

	(void)state;
	expect_gaps(chunk_with(FAULT_WRAPPED), true, false);
	assert_int_equal(end_burst().fill_percent, 100);
	assert_false(completeness.needs_restart);
	trbe.stops_when_full = true;
	expect_gaps(trbe, false, true);
	expect_gaps(chunk_with(0), true, false);
	expect_gaps(chunk_with(FAULT_TRUNCATED), true, true);
	assert_true(completeness.needs_restart);
}

static void contention_puts_one_burst_in_doubt_without_a_gap(void **state)
{
	(void)state;
	expect_verdict(chunk_with(FAULT_CONTENDED), VERDICT_DECODE);
	assert_false(judged.is_continuous || judged.follows_gap);
	assert_true(end_burst().is_in_doubt);
	assert_false(end_burst().is_in_doubt);
}

static void an_empty_record_is_a_failed_start_unless_a_ring_has_filled(void **state)
{
	const struct trace_finding empty = { .faults = FAULT_NO_START | FAULT_TRUNCATED };

	(void)state;
	expect_verdict(empty, VERDICT_FAILED_START);
	expect_verdict(empty, VERDICT_FAILED_START);
	assert_true(end_burst().has_failed_start);
	completeness_restart(&completeness);
	expect_verdict(chunk_with(FAULT_TRUNCATED), VERDICT_DECODE);
	expect_verdict(empty, VERDICT_NOTHING);
	assert_false(end_burst().has_failed_start);
	assert_int_equal(losses[LOSS_FAILED_STARTS], 1);
	assert_int_equal(losses[LOSS_TRUNCATED], 2);
}

#define JUDGE_TEST(test) cmocka_unit_test_setup(test, set_up)

int main(void)
{
	const struct CMUnitTest tests[] = {
		JUDGE_TEST(a_gap_goes_before_the_next_chunk_only),
		JUDGE_TEST(a_full_trbe_loses_what_follows_and_other_sinks_what_came_first),
		JUDGE_TEST(contention_puts_one_burst_in_doubt_without_a_gap),
		JUDGE_TEST(an_empty_record_is_a_failed_start_unless_a_ring_has_filled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
