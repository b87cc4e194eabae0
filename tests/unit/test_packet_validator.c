/* Which timestamp the validator takes to belong to a context packet. */
#include "decode/opencsd/packet_validator.h"
#include "tests/support/scenario.h"

/* Screens a context, `header` and a timestamp of 5, up to the first pause for OpenCSD. */
static uint64_t timestamp_taken_after(uint8_t header)
{
	const uint8_t bytes[2 * ETM4_MAX_PACKET] = { 0x81, 0x30, header, 0x02, 0x05 };
	struct tracer tracer = { .protocol = PROTOCOL_ETE };
	struct trace_bytes input = { .bytes = bytes, .end = 5 };
	struct packet_validator validator;

	packet_validator_start(&validator, &tracer);
	assert_int_equal(packet_validator_pass(&validator, &input, input.end), VALIDATION_PASSES);
	return packet_validator_take_timestamp(&validator);
}

static void only_a_timestamp_before_any_instruction_belongs_to_the_context(void **state)
{
	enum { SAME_ADDRESS = 0x90, SAME_SOURCE_ADDRESS = 0xb0, ATOM = 0xf7 };

	(void)state;
	assert_int_equal(timestamp_taken_after(SAME_ADDRESS), 5);
	assert_int_equal(timestamp_taken_after(ATOM), 0);
	assert_int_equal(timestamp_taken_after(SAME_SOURCE_ADDRESS), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_timestamp_before_any_instruction_belongs_to_the_context),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
