/* How long --lossless lets the target run, and how long it holds the CPUs, on simulated clocks. */
#include "decode/base/clock.h"
#include "ports/linux/hold/duty.h"
#include "ports/linux/tracing/sink_space.h"
#include "tests/support/scenario.h"

enum { STEPS_IN_A_SECOND = 1000, STEPS = 20 * STEPS_IN_A_SECOND };

/* The most milliseconds held in any second, if a hold is always wanted after `idle_ms` of none. */
static unsigned most_held(unsigned limit_percent, unsigned idle_ms)
{
	static bool was_held[STEPS];
	struct duty duty = duty_begin(limit_percent, 0);
	unsigned held = 0, most = 0;

	for (unsigned step = 0; step < STEPS; step++) {
		was_held[step] = step >= idle_ms && !duty_is_owed(&duty);
		duty_count(&duty, was_held[step], (step + 1) * NS_PER_MS);
		held += was_held[step];
		held -= step >= STEPS_IN_A_SECOND && was_held[step - STEPS_IN_A_SECOND];
		most = (unsigned)max64(most, held);
	}
	return most;
}

static void holds_stay_just_within_the_kernels_limit(void **state)
{
	(void)state;
	assert_in_range(most_held(95, 0), 900, 925);
	assert_in_range(most_held(50, 0), 450, 475);
}

static void a_long_rest_earns_no_longer_hold(void **state)
{
	(void)state;
	assert_int_equal(most_held(95, STEPS / 2), most_held(95, 0));
}

/* The safe time of a sink of 2 MB, first thought to take 1 ms to half fill, after some bursts. */
static uint64_t safe_ns_after(struct burst burst, uint64_t busy_ns, unsigned times)
{
	struct topology topology = { 0 };
	struct plan plan = { .topology = &topology };
	struct tracing tracing = { .plan = &plan,
				   .hardware.buffer_size = 2000000,
				   .peak_bytes_per_us = 1000 };

	while (times--)
		sink_space_learn(&tracing, &burst, busy_ns);
	return sink_space_safe_ns(&tracing);
}

static void denser_trace_than_expected_shortens_the_slices(void **state)
{
	(void)state;
	assert_int_equal(safe_ns_after((struct burst){ .bytes = 800000 }, 300000, 1), 250062);
	assert_int_equal(safe_ns_after((struct burst){ .fill_percent = 100 }, 1, 2), 250000);
	assert_int_equal(safe_ns_after((struct burst){ .fill_percent = 100 }, 1, 99),
			 SHORTEST_STOP_NS);
}

static void sparse_or_scant_trace_changes_nothing(void **state)
{
	(void)state;
	assert_int_equal(safe_ns_after((struct burst){ .bytes = 800000 }, NS_PER_SECOND, 9),
			 NS_PER_MS);
	assert_int_equal(safe_ns_after((struct burst){ .bytes = 100 }, 1, 9), NS_PER_MS);
}

static void slow_decoding_shrinks_the_slices_until_it_is_fast_again(void **state)
{
	static const struct {
		unsigned decoding_ms, halvings;
	} slices[] = { { 150, 0 }, { 900, 1 }, { 450, 2 }, { 300, 3 }, { 300, 3 },
		       { 100, 3 }, { 10, 2 },  { 10, 1 },  { 10, 0 },  { 10, 0 } };
	struct tracing tracing = { 0 };

	(void)state;
	for (size_t i = 0; i < COUNT_OF(slices); i++) {
		sink_space_pace(&tracing, slices[i].decoding_ms * NS_PER_MS);
		assert_int_equal(tracing.slice_halvings, slices[i].halvings);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(holds_stay_just_within_the_kernels_limit),
		cmocka_unit_test(a_long_rest_earns_no_longer_hold),
		cmocka_unit_test(slow_decoding_shrinks_the_slices_until_it_is_fast_again),
		cmocka_unit_test(denser_trace_than_expected_shortens_the_slices),
		cmocka_unit_test(sparse_or_scant_trace_changes_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
