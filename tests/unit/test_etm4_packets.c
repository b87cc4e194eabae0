/* The ETMv4 and ETE packet parser alone, on bytes worked out from the specification. */
#include "tests/support/expect.h"

#undef fail /* cmocka's; the product has its own */
#include "decode/etm4/atoms.h"
#include "decode/etm4/packet.h"

static const struct tracer cortex_a53 = { .protocol = PROTOCOL_ETM4,
					  .idr = { 0x28000ea1, 0x4100f403, 0x00000488 } };

/* It has Q elements, 32-bit VMIDs, speculation 40 deep, and commits in its cycle counts. */
static const struct tracer ete = { .protocol = PROTOCOL_ETE,
				   .idr = { 0x0801cea1, 0x4100fff0, 0xd0001088, [8] = 40 } };

static struct etm4_parser parser;

/* Parses and accepts one packet, which must have this type and take all the bytes. */
#define PARSE(type, ...)                                             \
	parse(type, (const uint8_t[ETM4_MAX_PACKET]){ __VA_ARGS__ }, \
	      sizeof((uint8_t[]){ __VA_ARGS__ }))

static struct etm4_packet parse(enum etm4_packet_type type, const uint8_t *bytes, size_t size)
{
	struct etm4_packet packet;

	etm4_parse(&parser, bytes, &packet);
	assert_int_equal(packet.type, type);
	assert_int_equal(packet.size, size);
	etm4_accept(&parser, &packet);
	return packet;
}

static int start_ete(void **state)
{
	(void)state;
	etm4_parser_init(&parser, &ete);
	return 0;
}

static void an_address_replaces_the_low_bits_of_the_last(void **state)
{
	(void)state;
	assert_int_equal(
		PARSE(ETM4_ADDRESS, 0x9d, 0x7f, 0x7f, 0x34, 0x12, 0, 0x80, 0xff, 0xff).address,
		0xffff80001234fffc);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x95, 0x01).address, 0xffff80001234fe04);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x95, 0x82, 0x81).address, 0xffff800012350208);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x9a, 0, 0, 0x40, 0).address, 0xffff800000400000);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x92).address, 0xffff80001234fe04);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x91).address, 0xffff800000400000);
	PARSE(ETM4_TRACE_INFO, 0x01, 0x00);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x95, 0x01).address, 4);
}

static void thumb_addresses_have_one_more_bit_and_keep_it_in_the_history(void **state)
{
	(void)state;
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x9b, 0x7f, 0xff, 0x40, 0).address,
			 0x40fffe | THUMB_BIT);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x96, 0x01).address, 0x40ff02 | THUMB_BIT);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x95, 0x01).address, 0x40fe04);
	assert_false(etm4_parser_is_plain(&parser));
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x91).address, 0x40ff02 | THUMB_BIT);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x96, 0x83, 0x12).address, 0x401206 | THUMB_BIT);
}

static void a_context_has_the_ids_that_its_first_byte_names(void **state)
{
	struct etm4_packet both = PARSE(ETM4_CONTEXT, 0x81, 0xf2, 7, 0, 0, 1, 0x34, 0x12, 0, 0);

	(void)state;
	assert_int_equal(both.context.level, 2);
	assert_int_equal(both.context.vmid, 0x01000007);
	assert_int_equal(both.context.context_id, 0x1234);
	assert_true(both.context.is_nonsecure && !both.is_aarch32);
	PARSE(ETM4_ADDRESS, 0x9d, 0, 0, 0, 0, 0, 0x80, 0xff, 0xff);
	assert_int_equal(PARSE(ETM4_ADDRESS, 0x82, 0, 0, 0x40, 0, 0x20).address, 0x400000);
	etm4_parser_init(&parser, &cortex_a53);
	assert_int_equal(PARSE(ETM4_CONTEXT, 0x81, 0x51, 9).context.vmid, 9);
}

static void a_timestamp_replaces_low_bits_and_may_have_cycles(void **state)
{
	(void)state;
	assert_int_equal(
		PARSE(ETM4_TIMESTAMP, 0x02, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff)
			.timestamp,
		UINT64_MAX);

	struct etm4_packet packet = PARSE(ETM4_TIMESTAMP, 0x03, 0x01, 0x80, 0x02);

	assert_int_equal(packet.timestamp, UINT64_MAX - 0x7e);
	assert_true(packet.has_cycles);
	assert_int_equal(packet.cycles, 256);
}

static void expect_cycles(struct etm4_packet packet, uint32_t cycles, uint32_t commits)
{
	assert_int_equal(packet.has_cycles, cycles != 0);
	assert_int_equal(packet.cycles, cycles);
	assert_int_equal(packet.commits, commits);
}

static void cycle_counts_of_each_format_add_the_threshold(void **state)
{
	(void)state;
	PARSE(ETM4_TRACE_INFO, 0x01, 0x09, 0x01, 0x80, 0x02);
	expect_cycles(PARSE(ETM4_CYCLE_COUNT, 0x1b), 256 + 3, 3);
	expect_cycles(PARSE(ETM4_CYCLE_COUNT, 0x0c, 0x2a), 256 + 10, 3);
	expect_cycles(PARSE(ETM4_CYCLE_COUNT, 0x0d, 0xf0), 256, 40);
	expect_cycles(PARSE(ETM4_CYCLE_COUNT, 0x0e, 5, 0x81, 0x01), 256 + 129, 5);
	expect_cycles(PARSE(ETM4_CYCLE_COUNT, 0x0f, 5), 0, 5);
	etm4_parser_init(&parser, &cortex_a53);
	expect_cycles(PARSE(ETM4_CYCLE_COUNT, 0x0e, 5), 5, 0);
}

static void an_exception_or_q_element_is_whole_when_its_address_has_come(void **state)
{
	(void)state;
	PARSE(ETM4_PREFIX, 0x06, 0x5c);
	PARSE(ETM4_PREFIX, 0x81, 0x11);

	struct etm4_packet packet = PARSE(ETM4_EXCEPTION, 0x95, 0x02);

	assert_true(packet.is_p0 && packet.is_at_target && packet.has_context);
	assert_int_equal(packet.exception_type, EXCEPTION_TYPE_IRQ);
	assert_int_equal(packet.address, 8);
	PARSE(ETM4_PREFIX, 0xac, 0x81, 0x01);
	assert_int_equal(PARSE(ETM4_Q, 0x90).count, 129);
	assert_int_equal(PARSE(ETM4_Q, 0xa5, 0x03, 7).address, 12);
	PARSE(ETM4_PREFIX, 0x06, 0x1d);
	PARSE(ETM4_BAD, 0xf7);
}

static void short_cancels_carry_atoms_and_a_mispredict(void **state)
{
	struct etm4_packet two_taken = PARSE(ETM4_RESOLUTION, 0x36),
			   one_taken = PARSE(ETM4_RESOLUTION, 0x3f);

	(void)state;
	assert_int_equal(two_taken.new_atoms, atoms_of(0xdb));
	assert_int_equal(two_taken.cancels, 1);
	assert_int_equal(one_taken.new_atoms, atoms_of(HEADER_ATOM_TAKEN));
	assert_int_equal(one_taken.cancels, 5);
	assert_true(two_taken.mispredicts && one_taken.mispredicts);
	assert_false(PARSE(ETM4_RESOLUTION, 0x2e, 3).mispredicts);
}

static void what_a_tracer_cannot_write_is_bad(void **state)
{
	static const uint8_t headers[] = { 0x05, 0x09, 0x0a, 0x20, 0x30,
					   0x70, 0x88, 0x93, 0xa0, 0xb0 };

	(void)state;
	PARSE(ETM4_BAD, 0x2d, 0x80, 0x80, 0x80, 0x80, 0x80);
	PARSE(ETM4_BAD, 0x01, 0x04, 41);
	PARSE(ETM4_BAD, 0, 0, 0, 0x80);
	PARSE(ETM4_IGNORED, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80);
	etm4_parser_init(&parser, &cortex_a53);
	for (size_t i = 0; i < COUNT_OF(headers); i++)
		PARSE(ETM4_BAD, headers[i]);
}

static void no_packet_is_longer_than_the_parser_may_read(void **state)
{
	uint8_t bytes[ETM4_MAX_PACKET];
	struct etm4_packet packet;

	(void)state;
	memset(bytes, 0xff, sizeof(bytes));
	for (unsigned header = 0; header <= UINT8_MAX; header++) {
		bytes[0] = (uint8_t)header;
		etm4_parse(&parser, bytes, &packet);
		assert_in_range(packet.size, 1, ETM4_MAX_PACKET - sizeof(uint64_t));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(an_address_replaces_the_low_bits_of_the_last, start_ete),
		cmocka_unit_test_setup(thumb_addresses_have_one_more_bit_and_keep_it_in_the_history,
				       start_ete),
		cmocka_unit_test_setup(a_context_has_the_ids_that_its_first_byte_names, start_ete),
		cmocka_unit_test_setup(a_timestamp_replaces_low_bits_and_may_have_cycles,
				       start_ete),
		cmocka_unit_test_setup(cycle_counts_of_each_format_add_the_threshold, start_ete),
		cmocka_unit_test_setup(an_exception_or_q_element_is_whole_when_its_address_has_come,
				       start_ete),
		cmocka_unit_test_setup(short_cancels_carry_atoms_and_a_mispredict, start_ete),
		cmocka_unit_test_setup(what_a_tracer_cannot_write_is_bad, start_ete),
		cmocka_unit_test_setup(no_packet_is_longer_than_the_parser_may_read, start_ete),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
