/* perf's stack samples, as a kernel writes them. */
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

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(a_copy_may_end_within_a_word) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
