#include "tests/generator/packets.h"

#include <string.h>

#define ATOM_PACKETS_PER_CYCLE_COUNT 5

void gen_packet_put(struct gen_encoder *encoder, uint64_t value, size_t width)
{
	gen_put_number(&encoder->out, value, width);
	encoder->bytes_since_sync += width;
}

void gen_packet_continued(struct gen_encoder *encoder, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		gen_packet_put(encoder, value | 0x80, 1);
	gen_packet_put(encoder, value, 1);
}

/* True one time in `odds` if the options ask for variety. */
static bool vary(struct gen_encoder *encoder, unsigned odds)
{
	if (!encoder->options.variety)
		return false;
	if (!encoder->random.state)
		encoder->random.state = encoder->options.variety;
	return !gen_random_below(&encoder->random, odds);
}

void gen_packet_cycle_count(struct gen_encoder *encoder, uint64_t cycles)
{
	uint64_t excess = cycles - encoder->cycles->threshold;

	if (cycles > MOST_CYCLES) {
		gen_packet_put(encoder, CYCLE_COUNT_1 | 1, 1);
	} else if (excess < 4) {
		gen_packet_put(encoder, CYCLE_COUNT_3 | excess, 1);
	} else if (excess < 16) {
		gen_packet_put(encoder, CYCLE_COUNT_2 | excess << 8, 2);
	} else {
		gen_packet_put(encoder, CYCLE_COUNT_1, 1);
		gen_packet_continued(encoder, excess);
	}
}

static void put_arbitrary_cycle_count(struct gen_encoder *encoder)
{
	uint64_t cycles = gen_hash(&encoder->atom_packets, sizeof(encoder->atom_packets));

	switch (encoder->atom_packets / ATOM_PACKETS_PER_CYCLE_COUNT % 4) {
	case 0:
		gen_packet_put(encoder, CYCLE_COUNT_3 | (cycles & 3), 1);
		break;
	case 1:
		gen_packet_put(encoder, CYCLE_COUNT_2 | (cycles & 15) << 8, 2);
		break;
	case 2:
		gen_packet_put(encoder, CYCLE_COUNT_1, 1);
		gen_packet_continued(encoder, (cycles & 0xfffff) >> (cycles >> 60));
		break;
	default:
		gen_packet_put(encoder, CYCLE_COUNT_1 | 1, 1); /* the count is unknown */
	}
}

void gen_packet_commit(struct gen_encoder *encoder, unsigned elements)
{
	if (!encoder->options.speculation)
		return;
	gen_packet_put(encoder, COMMIT | elements << 8, 2);
	if (encoder->atom_packets % 3 == 0) {
		gen_packet_put(encoder, ATOM_SINGLE, 1);
		gen_packet_put(encoder, CANCEL | 1 << 8, 2);
	}
}

/* Writes the packet that holds the most of the oldest `limit` atoms, and returns how many. */
static unsigned put_atom_packet(struct gen_encoder *encoder, unsigned limit)
{
	static const struct {
		uint8_t header, count, atoms;
	} patterns[] = {
		{ 0xf5, 5, 0x1e }, { 0xd5, 5, 0x00 }, { 0xd6, 5, 0x0a }, { 0xd7, 5, 0x15 },
		{ 0xdc, 4, 0x0e }, { 0xdd, 4, 0x00 }, { 0xde, 4, 0x0a }, { 0xdf, 4, 0x05 },
	};
	static const uint8_t literal_headers[] = { 0, ATOM_SINGLE, 0xd8, 0xf8 };
	uint64_t atoms = encoder->atoms;
	unsigned count = (unsigned)__builtin_ctzll(~atoms) + 1;

	count = count < limit ? count : limit;
	if (count >= 4) {
		gen_packet_put(encoder,
			       ATOM_RUN | (atoms >> (count - 1) & 1 ? 0 : 0x20) | (count - 4), 1);
		return count;
	}
	for (size_t i = 0; i < GEN_LENGTH(patterns); i++) {
		count = patterns[i].count;
		if (count <= limit && (atoms & ((1U << count) - 1)) == patterns[i].atoms) {
			gen_packet_put(encoder, patterns[i].header, 1);
			return count;
		}
	}
	count = limit < 3 ? limit : 3;
	gen_packet_put(encoder, literal_headers[count] | (atoms & ((1U << count) - 1)), 1);
	return count;
}

void gen_packet_atoms(struct gen_encoder *encoder)
{
	unsigned limit = encoder->atom_count;

	if (vary(encoder, 4))
		limit = 1 + gen_random_below(&encoder->random, limit);

	unsigned count = put_atom_packet(encoder, limit);

	encoder->atoms >>= count;
	encoder->atom_count -= count;
	encoder->atom_packets++;
	gen_packet_commit(encoder, count);
	if (encoder->options.cycle_counts && !encoder->cycles &&
	    encoder->atom_packets % ATOM_PACKETS_PER_CYCLE_COUNT == 0)
		put_arbitrary_cycle_count(encoder);
	if (vary(encoder, 200))
		gen_packet_put(encoder, EVENT | 1, 1);
}

bool gen_same_address(const struct gen_place *a, const struct gen_place *b)
{
	return a->address == b->address && (a->isa == GEN_T32) == (b->isa == GEN_T32);
}

bool gen_same_context(const struct gen_place *a, const struct gen_place *b)
{
	return a->exception_level == b->exception_level && a->tid == b->tid &&
	       (a->isa == GEN_A64) == (b->isa == GEN_A64);
}

void gen_packet_context_fields(struct gen_encoder *encoder, const struct gen_place *place)
{
	static const unsigned present[] = {
		[GEN_TID_IN_CONTEXT_ID] = 0x80, [GEN_TID_IN_VMID] = 0x40, [GEN_TID_NOT_TRACED] = 0
	};
	const unsigned non_secure = 0x20, aarch64 = place->isa == GEN_A64 ? 0x10 : 0;
	bool changed = !encoder->context_known || encoder->context.tid != place->tid;
	unsigned tid = changed || vary(encoder, 4) ? present[encoder->options.thread_id] : 0;

	gen_packet_put(encoder, place->exception_level | aarch64 | non_secure | tid, 1);
	if (tid)
		gen_packet_put(encoder, place->tid, 4);
	encoder->context = *place;
	encoder->context_known = true;
}

static void remember_address(struct gen_encoder *encoder, const struct gen_place *place)
{
	memmove(encoder->history + 1, encoder->history, 2 * sizeof(*place));
	encoder->history[0] = *place;
	if (encoder->history_count < GEN_LENGTH(encoder->history))
		encoder->history_count++;
}

/* The bits in which an address differs from the last one. */
static uint64_t address_change(const struct gen_encoder *encoder, const struct gen_place *place)
{
	return encoder->history_count ? place->address ^ encoder->history[0].address : UINT64_MAX;
}

static void put_long_address(struct gen_encoder *encoder, const struct gen_place *place,
			     enum header narrow_header, enum header wide_header)
{
	bool thumb = place->isa == GEN_T32;
	bool wide = address_change(encoder, place) >> 32 || vary(encoder, 4);

	gen_packet_put(encoder, (wide ? wide_header : narrow_header) + thumb, 1);
	gen_packet_put(encoder, place->address >> (thumb ? 1 : 2) & 0x7f, 1);
	gen_packet_put(encoder, thumb ? place->address >> 8 : place->address >> 9 & 0x7f, 1);
	gen_packet_put(encoder, place->address >> 16, wide ? 6 : 2);
}

static bool put_matched_address(struct gen_encoder *encoder, const struct gen_place *place)
{
	for (unsigned i = 0; i < encoder->history_count; i++) {
		if (gen_same_address(&encoder->history[i], place) && !vary(encoder, 8)) {
			gen_packet_put(encoder, ADDRESS_MATCH + i, 1);
			return true;
		}
	}
	return false;
}

static bool put_short_address(struct gen_encoder *encoder, const struct gen_place *place)
{
	bool thumb = place->isa == GEN_T32;
	unsigned shift = thumb ? 1 : 2;
	uint64_t change = address_change(encoder, place) >> shift;
	bool second_byte = change >> 7 || vary(encoder, 8);

	if (change >> 15 || vary(encoder, 8))
		return false;
	gen_packet_put(encoder, ADDRESS_SHORT + thumb, 1);
	gen_packet_put(encoder, (place->address >> shift & 0x7f) | (second_byte ? 0x80 : 0), 1);
	if (second_byte)
		gen_packet_put(encoder, place->address >> (shift + 7), 1);
	return true;
}

void gen_packet_address(struct gen_encoder *encoder, const struct gen_place *place)
{
	if (!put_matched_address(encoder, place) && !put_short_address(encoder, place))
		put_long_address(encoder, place, ADDRESS_32, ADDRESS_64);
	remember_address(encoder, place);
}

void gen_packet_address_and_context(struct gen_encoder *encoder, const struct gen_place *place)
{
	if (vary(encoder, 3)) {
		gen_packet_put(encoder, CONTEXT, 1);
		gen_packet_context_fields(encoder, place);
		gen_packet_address(encoder, place);
		return;
	}
	put_long_address(encoder, place, ADDRESS_32_WITH_CONTEXT, ADDRESS_64_WITH_CONTEXT);
	gen_packet_context_fields(encoder, place);
	remember_address(encoder, place);
}
