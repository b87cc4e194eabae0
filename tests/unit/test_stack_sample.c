/* perf's stack samples, as a kernel writes them, and what the decoder asks of later ones. */
#include "decode/count/stack_demand.h"
#include "ports/perf/stack_sample.h"
#include "tests/support/scenario.h"

static void a_copy_may_end_within_a_word(void **state)
{
	enum { ROOM = 12 };
	static const uint32_t body[] = { ROOM, 0, 0xa, 0xb, 0xc, ROOM, 0 };
	struct record record = { RECORD_SAMPLE, .body = (const uint8_t *)body,
				 .size = sizeof(body) };
	struct stack_layout layout = { .sample_type = SAMPLE_STACK_USER };
	struct event event;

	(void)state;
	assert_true(stack_sample_to_event(&record, &layout, &event));
	assert_int_equal(event.stack.user.copy_size, ROOM);
	assert_memory_equal(event.stack.user.copy, body + 2, ROOM);
	record.size--;
	assert_false(stack_sample_to_event(&record, &layout, &event));
}

/* Bursts of three samples each, at one depth and then at the other. */
static unsigned dilution_after(struct stack_demand *demand, unsigned one, unsigned other)
{
	for (unsigned sample = 0; sample < 6000; sample++)
		stack_demand_note_depth(demand, sample / 3 % 2 ? one : other);
	return demand->needs->dilution;
}

static void samples_are_diluted_only_while_depths_differ(void **state)
{
	struct stack_needs needs = { 0 };
	struct stack_demand demand = { .needs = &needs };

	(void)state;
	assert_in_range(dilution_after(&demand, 20, 30), 0, 1);
	assert_int_equal(dilution_after(&demand, 5, 105), 50 / 4);
	assert_in_range(dilution_after(&demand, 100, 100), 0, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_copy_may_end_within_a_word),
		cmocka_unit_test(samples_are_diluted_only_while_depths_differ),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
