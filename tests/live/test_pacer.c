/* The pacer alone, on simulated clocks. */
#include "decode/base/bytes.h"
#include "ports/linux/pacer.h"
#include "tests/support/scenario.h"

struct outcome {
	uint64_t now_ns, cpu_ns, traced_ns, waking_ns;
	unsigned last_fill_percent;
};

/* Ten simulated seconds of 250 MB/s, into a sink of `room` bytes. */
static struct outcome pace(unsigned percent, uint64_t decode_ns_per_byte, uint64_t room)
{
	enum { NS_PER_BYTE = 4, SWITCHING_NS = 50000, WAKING_NS = 100000 };
	struct outcome outcome = { 0 };
	struct pacer pacer;

	pacer_init(&pacer, percent, 0, 0);
	while (outcome.now_ns < 10 * NS_PER_SECOND) {
		uint64_t length = pacer.burst_ns, bytes = min64(length / NS_PER_BYTE, room);
		uint64_t cost = SWITCHING_NS + bytes * decode_ns_per_byte;

		outcome.last_fill_percent = (unsigned)(bytes * 100 / room);
		outcome.traced_ns += length;
		outcome.cpu_ns += cost;
		outcome.now_ns += length + cost;
		pacer_update(&pacer, outcome.now_ns, outcome.cpu_ns);
		pacer_learn(&pacer, &(struct burst){ length, bytes, outcome.last_fill_percent });
		while (pacer_rest_ns(&pacer) && !pacer.is_over_budget) {
			outcome.now_ns += pacer_rest_ns(&pacer);
			outcome.cpu_ns += WAKING_NS;
			outcome.waking_ns += WAKING_NS;
			pacer_update(&pacer, outcome.now_ns, outcome.cpu_ns);
		}
		assert_false(pacer.is_over_budget);
	}
	return outcome;
}

static void the_budget_is_used_and_not_exceeded(void **state)
{
	(void)state;
	for (unsigned percent = 1; percent <= 50; percent += 7) {
		for (uint64_t cost = 10; cost <= 1000; cost *= 10) {
			struct outcome outcome = pace(percent, cost, 4 * MIB);

			assert_in_range(outcome.cpu_ns * 1000 / outcome.now_ns, percent * 9,
					percent * 10 + percent / 5);
		}
	}
}

static void the_budget_goes_on_decoding_and_not_on_waking_up(void **state)
{
	(void)state;
	for (unsigned percent = 1; percent <= 50; percent += 7) {
		struct outcome outcome = pace(percent, 10, 4 * MIB);

		assert_in_range(outcome.waking_ns * 100 / outcome.cpu_ns, 0, 20 / percent + 1);
	}
}

static void bursts_shrink_to_fit_a_small_sink(void **state)
{
	(void)state;
	assert_in_range(pace(10, 10, 128 * KIB).last_fill_percent, 25, 40);
}

static void the_whole_budget_never_rests(void **state)
{
	struct outcome outcome = pace(WHOLE_BUDGET, 100, 4 * MIB);

	(void)state;
	assert_int_equal(outcome.traced_ns + outcome.cpu_ns, outcome.now_ns);
}

static void tracing_resumes_even_if_idling_costs_more_than_the_budget(void **state)
{
	uint64_t now = 0;
	struct pacer pacer;

	(void)state;
	pacer_init(&pacer, 1, 0, 0);
	for (; !pacer.is_over_budget && now < 10 * NS_PER_SECOND; now += 50 * NS_PER_MS)
		pacer_update(&pacer, now, now / 50);
	assert_in_range(now, NS_PER_SECOND, 3 * NS_PER_SECOND);
	assert_int_equal(pacer_rest_ns(&pacer), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_budget_is_used_and_not_exceeded),
		cmocka_unit_test(the_budget_goes_on_decoding_and_not_on_waking_up),
		cmocka_unit_test(bursts_shrink_to_fit_a_small_sink),
		cmocka_unit_test(the_whole_budget_never_rests),
		cmocka_unit_test(tracing_resumes_even_if_idling_costs_more_than_the_budget),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
