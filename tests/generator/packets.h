/* For encoder.c: the packets of ETMv4 and ETE, and their compression. */
#ifndef TESTS_GENERATOR_PACKETS_H
#define TESTS_GENERATOR_PACKETS_H

#include "tests/generator/encoder.h"

#define LONGEST_ATOM_RUN 24
#define MOST_CYCLES 4095 /* that a counter of 12 bits holds */

enum header {
	EXTENSION = 0x00,
	TRACE_INFO = 0x01,
	TIMESTAMP = 0x02,
	TRACE_ON = 0x04,
	EXCEPTION = 0x06,
	EXCEPTION_RETURN = 0x07,
	CYCLE_COUNT_2 = 0x0c,
	CYCLE_COUNT_1 = 0x0e,
	CYCLE_COUNT_3 = 0x10,
	COMMIT = 0x2d,
	CANCEL = 0x2e,
	EVENT = 0x70,
	CONTEXT = 0x81,
	ADDRESS_32_WITH_CONTEXT = 0x82, /* each address header is followed by its T32 form */
	ADDRESS_64_WITH_CONTEXT = 0x85,
	ADDRESS_MATCH = 0x90,
	ADDRESS_SHORT = 0x95,
	ADDRESS_32 = 0x9a,
	ADDRESS_64 = 0x9d,
	ATOM_RUN = 0xc0,
	ATOM_SINGLE = 0xf6,
};

/* Appends `width` bytes, and counts them towards the next sync. */
void gen_packet_put(struct gen_encoder *encoder, uint64_t value, size_t width);

/* Seven bits a byte, the top bit saying that more follow. */
void gen_packet_continued(struct gen_encoder *encoder, uint64_t value);

/* One packet of the oldest atoms that are held back, and any cycle count or commit after it. */
void gen_packet_atoms(struct gen_encoder *encoder);

/* The shortest packet for a count that has reached the threshold; "unknown" above MOST_CYCLES. */
void gen_packet_cycle_count(struct gen_encoder *encoder, uint64_t cycles);

/* Does nothing without speculation. */
void gen_packet_commit(struct gen_encoder *encoder, unsigned elements);

/* As on real cores, the thread ID is left out while it stays the same. */
void gen_packet_context_fields(struct gen_encoder *encoder, const struct gen_place *place);

/* An address, in a form that the history allows; and the same with a context. */
void gen_packet_address(struct gen_encoder *encoder, const struct gen_place *place);
void gen_packet_address_and_context(struct gen_encoder *encoder, const struct gen_place *place);

/* Whether two places would have the same address packet, or the same context packet. */
bool gen_same_address(const struct gen_place *a, const struct gen_place *b);
bool gen_same_context(const struct gen_place *a, const struct gen_place *b);

#endif
