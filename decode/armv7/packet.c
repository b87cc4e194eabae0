#include "decode/armv7/packet.h"

#include "decode/armv7/address.h"
#include "decode/armv7/atoms.h"
#include "decode/model/registers.h"

/* The headers that are neither a branch's nor of atoms. */
enum {
	ALIGNMENT = 0x00,
	ETM3_CYCLE_COUNT = 0x04,
	SYNC = 0x08,
	TRIGGER = 0x0c,
	VMID = 0x3c,
	TIMESTAMP = 0x42,
	TIMESTAMP_AT_NEW_RATE = 0x46,
	IGNORE = 0x66,
	CONTEXT_ID = 0x6e,
	ETM3_SYNC_WITH_CYCLES = 0x70,
	PTM_WAYPOINT_UPDATE = 0x72,
	EXCEPTION_RETURN = 0x76,
};

enum { CONTINUES = 0x80 };

bool armv7_parser_init(struct armv7_parser *parser, const struct tracer *tracer)
{
	enum { IDR_OTHER_BRANCH_ENCODING = 1 << 20 };
	bool is_ptm = tracer->protocol == PROTOCOL_PTM;
	unsigned id_size = bits_of(tracer->config, 15, 14), minor = tracer_minor_version(tracer);

	*parser = (struct armv7_parser){
		.state.context.level = -1,
		.is_ptm = is_ptm,
		.counts_cycles = tracer->config & ETMCR_CYCLE_ACCURATE,
		.short_address_has_flag =
			is_ptm || (minor >= 4 && (tracer->idr[0] & IDR_OTHER_BRANCH_ENCODING)),
		.has_thumb_ee = is_ptm || minor >= 3,
		.has_gray_time = !(tracer->ccer & ETMCCER_BINARY_TIME),
		.context_id_size = (uint8_t)(id_size == 3 ? 4 : id_size),
		.timestamp_bits = tracer->ccer & ETMCCER_LONG_TIME ? 64 : 48,
	};
	return tracer->profile != CORE_PROFILE_M && (is_ptm || !(tracer->config & ETMCR_DATA));
}

/* The take_ functions read on from `bytes + packet->size`, and add what they read to the size. */
static uint8_t take_byte(const uint8_t *bytes, struct armv7_packet *packet)
{
	return bytes[packet->size++];
}

/* A field of seven bits a byte, whose last possible byte has up to eight. Sets `*given`, a mask. */
static uint64_t take_field(const uint8_t *bytes, struct armv7_packet *packet, unsigned bits,
			   uint64_t *given)
{
	uint64_t value = 0;

	for (unsigned at = 0;; at += 7) {
		uint64_t byte = take_byte(bytes, packet);
		bool is_last_possible = bits - at <= 8;

		value |= (is_last_possible ? byte : byte & 0x7f) << at;
		*given = UINT64_MAX >> (64 - (is_last_possible ? bits : at + 7));
		if (is_last_possible || !(byte & CONTINUES))
			return value & *given;
	}
}

static uint32_t take_count(const uint8_t *bytes, struct armv7_packet *packet, unsigned bits)
{
	uint64_t given;

	return (uint32_t)take_field(bytes, packet, bits, &given);
}

/* A PTM's count, if it counts cycles, starts with four bits in the middle of a byte. */
static uint32_t take_ptm_cycles(const struct armv7_parser *parser, const uint8_t *bytes,
				struct armv7_packet *packet)
{
	enum { HAS_MORE = 0x40 };

	if (!parser->is_ptm || !parser->counts_cycles)
		return 0;

	uint8_t first = take_byte(bytes, packet);

	return bits_of(first, 5, 2) | (first & HAS_MORE ? take_count(bytes, packet, 28) << 4 : 0);
}

static void take_context_id(const struct armv7_parser *parser, const uint8_t *bytes,
			    struct armv7_packet *packet)
{
	if (!parser->context_id_size)
		return;
	packet->after.context.has_context_id = true;
	packet->after.context.context_id =
		bits_of(load32(bytes + packet->size), 8U * parser->context_id_size - 1, 0);
	packet->size += parser->context_id_size;
}

/* The original form of an exception, which leaves most kinds to be told by their vectors. */
static void parse_old_exception(uint8_t fifth, struct armv7_packet *packet)
{
	enum { IRQ = 1, FIQ = 5, CANCELS = 0x40 };
	unsigned kind = bits_of(fifth, 5, 3);

	packet->type = ARMV7_EXCEPTION;
	packet->exception = kind == IRQ ? ARMV7_IRQ : kind == FIQ ? ARMV7_FIQ : ARMV7_OTHER_FAULT;
	packet->cancels = fifth & CANCELS;
}

/* Returns whether bytes of information follow the address. */
static bool take_address(const struct armv7_parser *parser, const uint8_t *bytes,
			 struct armv7_packet *packet)
{
	struct armv7_address address = armv7_read_address(bytes + packet->size, packet->after.place,
							  parser->short_address_has_flag);

	packet->size += address.size;
	packet->after.place = address.place;
	if (address.size < ARMV7_FULL_ADDRESS)
		return !address.is_plain;

	uint8_t fifth = bytes[packet->size - 1];

	packet->after.is_jazelle = (fifth & (FIFTH_OLD_EXCEPTION | FIFTH_JAZELLE)) == FIFTH_JAZELLE;
	if ((fifth & FIFTH_OLD_EXCEPTION) && !parser->is_ptm) {
		parse_old_exception(fifth, packet);
		return false;
	}
	if ((fifth & FIFTH_OLD_EXCEPTION) || !bits_of(fifth, 5, 3))
		packet->type = ARMV7_BAD;
	return fifth & FIFTH_HAS_INFO;
}

enum { INFO_NONSECURE = 0x01, INFO_CANCELS = 0x20, INFO_THUMB_EE = 0x40 };

static void parse_branch(const struct armv7_parser *parser, const uint8_t *bytes,
			 struct armv7_packet *packet)
{
	packet->type = ARMV7_BRANCH;
	packet->size = 0;
	if (take_address(parser, bytes, packet) && packet->type == ARMV7_BRANCH) {
		uint8_t info = take_byte(bytes, packet);

		packet->exception = bits_of(info, 4, 1);
		packet->type = packet->exception ? ARMV7_EXCEPTION : ARMV7_BRANCH;
		packet->cancels = !parser->is_ptm && (info & INFO_CANCELS);
		packet->after.is_thumb_ee = info & INFO_THUMB_EE;
		packet->after.context.is_nonsecure = info & INFO_NONSECURE;
		/* The others tell of Hyp mode and of the M profile. */
		for (unsigned left = parser->is_ptm ? 1 : 2; left && (info & CONTINUES); left--)
			info = take_byte(bytes, packet);
		if (info & CONTINUES)
			packet->type = ARMV7_BAD;
	}
	packet->cycles = take_ptm_cycles(parser, bytes, packet);
}

static void parse_waypoint_update(const struct armv7_parser *parser, const uint8_t *bytes,
				  struct armv7_packet *packet)
{
	packet->type = ARMV7_WAYPOINT;
	if (take_address(parser, bytes, packet) && packet->size > ARMV7_FULL_ADDRESS)
		packet->after.is_thumb_ee = take_byte(bytes, packet) & INFO_THUMB_EE;
}

/* In cycle-accurate trace, ETMv3 has a W for each cycle among its atoms. */
static void parse_timed_etm3_atoms(uint8_t header, struct armv7_packet *packet)
{
	enum { TWO_OR_ONE = 0x02, WAITS = 0x20, ONLY_ONE = 0x10, ONE_MORE = 0x40 };
	unsigned count = bits_of(header, 4, 2);

	if (header == ARMV7_ATOMS_HEADER || ((header & TWO_OR_ONE) && (header & WAITS))) {
		packet->type = ARMV7_BAD;
	} else if (header & WAITS) {
		packet->cycles = count + 1;
		packet->atoms = header & ONE_MORE ? 3 : 1;
	} else if (!(header & TWO_OR_ONE)) {
		packet->cycles = count + !!(header & ONE_MORE);
	} else if (header & ONLY_ONE) {
		packet->atoms = 2 | (~count & 1);
	} else {
		packet->cycles = 1;
	}
}

static void parse_atoms(const struct armv7_parser *parser, const uint8_t *bytes,
			struct armv7_packet *packet)
{
	enum { PTM_NOT_TAKEN = 0x02 };

	packet->type = ARMV7_ATOMS;
	packet->atoms = parser->is_ptm ? ptm_atoms_of(bytes[0]) : etm3_atoms_of(bytes[0]);
	if (parser->counts_cycles && parser->is_ptm) {
		packet->atoms = bytes[0] & PTM_NOT_TAKEN ? 2 : 3;
		packet->size = 0;
		packet->cycles = take_ptm_cycles(parser, bytes, packet);
	} else if (parser->counts_cycles) {
		parse_timed_etm3_atoms(bytes[0], packet);
	}
}

static void take_full_address(const uint8_t *bytes, struct armv7_packet *packet)
{
	packet->after.place = load32(bytes + packet->size);
	packet->size += sizeof(uint32_t);
}

/* The two protocols have the same fields in opposite orders. */
static void parse_sync(const struct armv7_parser *parser, const uint8_t *bytes,
		       struct armv7_packet *packet)
{
	enum { THUMB_EE = 0x04, NONSECURE = 0x08, JAZELLE = 0x10, HAS_SECOND_ADDRESS = 0x80 };
	struct armv7_state *after = &packet->after;

	packet->type = ARMV7_SYNC;
	if (bytes[0] == ETM3_SYNC_WITH_CYCLES)
		take_count(bytes, packet, 32);
	if (parser->is_ptm)
		take_full_address(bytes, packet);
	else
		take_context_id(parser, bytes, packet);

	uint8_t info = take_byte(bytes, packet);

	packet->reason = bits_of(info, 6, 5);
	after->context.is_nonsecure = info & NONSECURE;
	after->is_thumb_ee = parser->has_thumb_ee && (info & THUMB_EE);
	after->is_jazelle = !parser->is_ptm && (info & JAZELLE);
	if (parser->is_ptm) {
		if (packet->reason != SYNC_PERIODIC)
			take_ptm_cycles(parser, bytes, packet);
		take_context_id(parser, bytes, packet);
	} else {
		take_full_address(bytes, packet);
	}
	/* The first is then that of a load or store which is still in progress. */
	if (!parser->is_ptm && (info & HAS_SECOND_ADDRESS) &&
	    (take_address(parser, bytes, packet) || packet->type != ARMV7_SYNC))
		packet->type = ARMV7_BAD;
	if (after->place % A32_SIZE == 2 && !after->is_jazelle)
		packet->type = ARMV7_BAD;
}

static uint64_t from_gray(uint64_t code)
{
	for (unsigned shift = 1; shift < 64; shift *= 2)
		code ^= code >> shift;
	return code;
}

/* The packet replaces the low bits of the last timestamp, in the tracer's own code. */
static void parse_timestamp(const struct armv7_parser *parser, const uint8_t *bytes,
			    struct armv7_packet *packet)
{
	uint64_t given, low = take_field(bytes, packet, parser->timestamp_bits, &given);
	uint64_t last = packet->after.timestamp;

	packet->type = ARMV7_TIMESTAMP;
	packet->after.timestamp = parser->has_gray_time
					  ? from_gray(((last ^ last >> 1) & ~given) | low)
					  : (last & ~given) | low;
	take_ptm_cycles(parser, bytes, packet);
}

/* A tracer may send more zeros than it needs. */
static void parse_alignment(const uint8_t *bytes, struct armv7_packet *packet)
{
	while (packet->size < ARMV7_MAX_PACKET - 1 && !bytes[packet->size])
		packet->size++;
	if (take_byte(bytes, packet) == SYNC_END && packet->size > ETM3_SYNC_ZEROS)
		packet->type = ARMV7_ALIGNMENT;
}

void armv7_parse(const struct armv7_parser *parser, const uint8_t *bytes,
		 struct armv7_packet *packet)
{
	uint8_t header = bytes[0];

	*packet = (struct armv7_packet){ .type = ARMV7_BAD, .size = 1, .after = parser->state };
	if (armv7_is_branch(header)) {
		parse_branch(parser, bytes, packet);
	} else if (header & ARMV7_ATOMS_HEADER) {
		parse_atoms(parser, bytes, packet);
	} else if (header == ALIGNMENT) {
		parse_alignment(bytes, packet);
	} else if (header == SYNC || (header == ETM3_SYNC_WITH_CYCLES && !parser->is_ptm)) {
		parse_sync(parser, bytes, packet);
	} else if (header == TIMESTAMP || header == TIMESTAMP_AT_NEW_RATE) {
		parse_timestamp(parser, bytes, packet);
	} else if (header == PTM_WAYPOINT_UPDATE && parser->is_ptm) {
		parse_waypoint_update(parser, bytes, packet);
	} else if (header == CONTEXT_ID) {
		packet->type = ARMV7_CONTEXT;
		take_context_id(parser, bytes, packet);
	} else if (header == VMID) {
		packet->type = ARMV7_CONTEXT;
		packet->after.context.has_vmid = true;
		packet->after.context.vmid = take_byte(bytes, packet);
	} else if (header == EXCEPTION_RETURN) {
		packet->type = ARMV7_EXCEPTION_RETURN;
	} else if (header == ETM3_CYCLE_COUNT && !parser->is_ptm) {
		packet->type = ARMV7_IGNORED;
		take_count(bytes, packet, 32);
	} else if (header == TRIGGER || header == IGNORE) {
		packet->type = ARMV7_IGNORED;
	}
}
