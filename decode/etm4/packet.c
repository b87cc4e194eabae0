#include "decode/etm4/packet.h"

#include "decode/etm4/atoms.h"
#include "decode/model/registers.h"

const struct address_form address_forms[ADDRESS_FORMS] = {
	[FORM_SAME_0] = { UINT64_MAX, 0, 0, 0, 1, 1 },
	[FORM_SAME_1] = { UINT64_MAX, 0, 0, -1, 1, 1 },
	[FORM_SAME_2] = { UINT64_MAX, 0, 0, -2, 1, 1 },
	[FORM_9] = { ~UINT64_C(0x7f), 0x7f, 0, 0, 1, 2 },
	[FORM_17] = { ~UINT64_C(0x17f7f), 0xff7f, 0x8000, 0, 1, 3 },
	[FORM_32] = { ~UINT64_C(0xffff7f7f), 0xffff7f7f, 0, 0, 1, 5 },
	[FORM_64] = { PACKED_ZERO, ~UINT64_C(0x8080), 0, 0, 1, 9 },
};

static const struct address_history no_history = { { PACKED_ZERO, PACKED_ZERO, PACKED_ZERO } };

void etm4_parser_init(struct etm4_parser *parser, const struct tracer *tracer)
{
	enum { FIRST_WITH_IGNORE = 0x43 };
	unsigned context_id_size = bits_of(tracer->idr[2], 9, 5);
	unsigned vmid_size = bits_of(tracer->idr[2], 14, 10);

	*parser = (struct etm4_parser){
		.history = no_history,
		.context_id_size = context_id_size == 4 ? 4 : 0,
		.vmid_size = (uint8_t)(vmid_size == 3 ? 0 : vmid_size),
		.commits_in_cycle_counts = !bits_of(tracer->idr[0], 29, 29),
		.speculates = tracer_speculates(tracer),
		.has_q_elements = bits_of(tracer->idr[0], 16, 15),
		.is_ete = tracer->protocol == PROTOCOL_ETE,
		.has_ignore_packets = bits_of(tracer->idr[1], 11, 4) >= FIRST_WITH_IGNORE,
	};
}

/* Takes in a field of seven bits a byte, where the eighth says that another follows. */
static void skip_field(const uint8_t *bytes, struct etm4_packet *packet, unsigned max_bytes)
{
	while (max_bytes--)
		if (!(bytes[packet->size++] & 0x80))
			return;
	packet->type = ETM4_BAD;
}

static uint32_t take_id(const uint8_t *bytes, struct etm4_packet *packet, unsigned size)
{
	uint32_t id = size ? bits_of(load32(bytes + packet->size), size * 8 - 1, 0) : 0;

	packet->size += size;
	return id;
}

static void parse_context(const struct etm4_parser *parser, const uint8_t *bytes,
			  struct etm4_packet *packet)
{
	enum { IS_64BIT = 0x10, IS_NONSECURE = 0x20, HAS_VMID = 0x40, HAS_CONTEXT_ID = 0x80 };
	uint8_t info = bytes[packet->size++];
	struct trace_context *context = &packet->context;

	*context = (struct trace_context){
		.level = info & 3,
		.is_nonsecure = info & IS_NONSECURE,
		.has_vmid = (info & HAS_VMID) && parser->vmid_size,
		.has_context_id = (info & HAS_CONTEXT_ID) && parser->context_id_size,
	};
	if (context->has_vmid)
		context->vmid = take_id(bytes, packet, parser->vmid_size);
	if (context->has_context_id)
		context->context_id = take_id(bytes, packet, parser->context_id_size);
	if (!(info & IS_64BIT))
		packet->type = ETM4_UNSUPPORTED;
}

static void parse_extension(const uint8_t *bytes, struct etm4_packet *packet)
{
	enum { SYNC_ZEROS = 11, DISCARD = 3, OVERFLOW = 5 };

	packet->size = 2;
	if (bytes[1]) {
		packet->type = bytes[1] == DISCARD    ? ETM4_DISCARD
			       : bytes[1] == OVERFLOW ? ETM4_OVERFLOW
						      : ETM4_BAD;
		return;
	}
	while (packet->size < SYNC_ZEROS && !bytes[packet->size])
		packet->size++;
	packet->type =
		packet->size == SYNC_ZEROS && bytes[SYNC_ZEROS] == 0x80 ? ETM4_SYNC : ETM4_BAD;
	packet->size++;
}

static void parse_trace_info(const struct etm4_parser *parser, const uint8_t *bytes,
			     struct etm4_packet *packet)
{
	enum {
		SECTIONS = 5,
		SPECULATION_SECTION = 2,
		MAX_FIELD = 5,
		HAS_INFO = 1,
		IN_TRANSACTION = 0x40
	};

	packet->type = ETM4_TRACE_INFO;
	skip_field(bytes, packet, MAX_FIELD);
	if ((bytes[1] & HAS_INFO) && (bytes[packet->size] & IN_TRANSACTION))
		packet->type = ETM4_UNSUPPORTED;
	for (unsigned section = 0; section < SECTIONS; section++) {
		if (!(bytes[1] >> section & 1))
			continue;
		if (section == SPECULATION_SECTION && bytes[packet->size] && !parser->speculates)
			packet->type = ETM4_BAD;
		skip_field(bytes, packet, MAX_FIELD);
	}
}

static void parse_timestamp(const struct etm4_parser *parser, const uint8_t *bytes,
			    struct etm4_packet *packet)
{
	enum { LAST_SHIFT = 56, MAX_COUNT = 3 };
	uint64_t value = 0, given = 0;
	uint8_t byte = 0x80;

	packet->type = ETM4_TIMESTAMP;
	for (unsigned shift = 0; (byte & 0x80) && shift <= LAST_SHIFT; shift += 7) {
		uint64_t mask = shift == LAST_SHIFT ? 0xff : 0x7f;

		byte = bytes[packet->size++];
		value |= (byte & mask) << shift;
		given |= mask << shift;
	}
	packet->value = (parser->timestamp & ~given) | value;
	if (bytes[0] & 1)
		skip_field(bytes, packet, MAX_COUNT);
}

static void parse_exception(const struct etm4_parser *parser, const uint8_t *bytes,
			    struct etm4_packet *packet)
{
	enum { RESET = 0x00, TRANSACTION_FAILED = 0x18, ADDRESS_MEANING = 0x41, AT_TARGET = 0x40 };
	unsigned number = bits_of(bytes[1], 5, 1);

	packet->type = parser->is_ete && (number == RESET || number == TRANSACTION_FAILED)
			       ? ETM4_UNSUPPORTED
			       : ETM4_EXCEPTION;
	packet->size = (bytes[1] & 0x80) || packet->type == ETM4_UNSUPPORTED ? 3 : 2;
	packet->is_at_target = (bytes[1] & ADDRESS_MEANING) == AT_TARGET;
	if (parser->needs_address && packet->type == ETM4_EXCEPTION && !packet->is_at_target)
		packet->type = ETM4_BAD;
}

static void parse_cycle_count(const struct etm4_parser *parser, const uint8_t *bytes,
			      struct etm4_packet *packet)
{
	enum { MAX_COMMIT = 5, MAX_COUNT = 3, COUNT_UNKNOWN = 1 };

	packet->type = ETM4_IGNORED;
	if (parser->commits_in_cycle_counts)
		skip_field(bytes, packet, MAX_COMMIT);
	if (!(bytes[0] & COUNT_UNKNOWN))
		skip_field(bytes, packet, MAX_COUNT);
}

static void parse_address(const struct etm4_parser *parser, const uint8_t *bytes,
			  enum address_form_number form, struct etm4_packet *packet)
{
	packet->type = ETM4_ADDRESS;
	packet->size = address_forms[form].size;
	packet->value =
		address_apply(&address_forms[form], address_newest(&parser->history), bytes);
}

static bool is_within(uint8_t header, uint8_t first, uint8_t last)
{
	return header >= first && header <= last;
}

/* Packets that the fast engine leaves to OpenCSD are only measured. */
static void measure_unsupported(const struct etm4_parser *parser, const uint8_t *bytes,
				struct etm4_packet *packet)
{
	enum { MAX_FIELD = 5, INSTRUMENTATION = 0x09, Q_WITHOUT_COUNT = 0xaf, SHORT = 2 };
	/* By the low four bits of the header, for Thumb, Q and source addresses. 0 is reserved. */
	static const uint8_t thumb[16] = { [0x6] = SHORT, [0xb] = 5, [0xe] = 9 };
	static const uint8_t q[16] = { 1, 1, 1, 0, 0, SHORT, SHORT, 0, 0, 0, 5, 5, 1, 0, 0, 1 };
	static const uint8_t source[16] = { 1, 1, 1, 0, SHORT, SHORT, 5, 5, 9, 9 };
	uint8_t header = bytes[0];
	bool is_q = header >> 4 == 0xa && parser->has_q_elements;
	unsigned size = 0;

	if (header >> 4 == 0x9)
		size = thumb[header & 15];
	else if (is_q)
		size = q[header & 15];
	else if (header >> 4 == 0xb && parser->is_ete)
		size = source[header & 15];
	else if (is_within(header, INSTRUMENTATION, 0x0b) && parser->is_ete) /* or a transaction */
		size = header == INSTRUMENTATION ? 10 : 1;
	else if (is_within(header, 0x2d, 0x3f) &&
		 parser->speculates) /* commit, cancel, mispredict */
		size = 1;
	packet->type = size ? ETM4_UNSUPPORTED : ETM4_BAD;
	packet->size = size == SHORT ? SHORT + (bytes[1] >> 7U & 1U) : (unsigned)max64(size, 1);
	if (size && ((is_q && header != Q_WITHOUT_COUNT) || is_within(header, 0x2d, 0x2f)))
		skip_field(bytes, packet, MAX_FIELD);
}

/* Cycle count, event, unchanged context, padding, timestamp marker. */
static bool is_ignored(const struct etm4_parser *parser, uint8_t header)
{
	return is_within(header, 0x10, 0x1f) || is_within(header, 0x71, 0x80) ||
	       (header == 0x70 && parser->has_ignore_packets) || (header == 0x88 && parser->is_ete);
}

bool etm4_starts_address(uint8_t header)
{
	return header >> 4 == 0x9 || is_within(header, 0x82, 0x86);
}

void etm4_parse(const struct etm4_parser *parser, const uint8_t *bytes, struct etm4_packet *packet)
{
	packet->size = 1;
	if (parser->in_exception && !etm4_starts_address(bytes[0])) {
		packet->type = ETM4_BAD;
		return;
	}
	switch (bytes[0]) {
	case 0x00:
		parse_extension(bytes, packet);
		break;
	case 0x01:
		parse_trace_info(parser, bytes, packet);
		break;
	case 0x02:
	case 0x03:
		parse_timestamp(parser, bytes, packet);
		break;
	case 0x04:
		packet->type = ETM4_TRACE_ON;
		break;
	case 0x06:
		parse_exception(parser, bytes, packet);
		break;
	case 0x07:
		packet->type = parser->is_ete ? ETM4_IGNORED : ETM4_EXCEPTION_RETURN;
		break;
	case 0x0c:
	case 0x0d:
		packet->type = ETM4_IGNORED;
		packet->size = 2;
		break;
	case 0x0e:
	case 0x0f:
		parse_cycle_count(parser, bytes, packet);
		break;
	case 0x81:
		packet->type = ETM4_CONTEXT;
		parse_context(parser, bytes, packet);
		break;
	case 0x82:
	case 0x83:
	case 0x85:
	case 0x86:
		parse_address(parser, bytes, bytes[0] <= 0x83 ? FORM_32 : FORM_64, packet);
		packet->type = bytes[0] == 0x82 || bytes[0] == 0x85 ? ETM4_ADDRESS_AND_CONTEXT
								    : ETM4_UNSUPPORTED;
		parse_context(parser, bytes, packet);
		break;
	case 0x90:
	case 0x91:
	case 0x92:
		parse_address(parser, bytes, FORM_SAME_0 + (bytes[0] & 3), packet);
		break;
	case 0x95:
		parse_address(parser, bytes, bytes[1] & 0x80 ? FORM_17 : FORM_9, packet);
		break;
	case 0x9a:
	case 0x9d:
		parse_address(parser, bytes, bytes[0] == 0x9a ? FORM_32 : FORM_64, packet);
		break;
	default:
		if (bytes[0] >= FIRST_ATOM_HEADER)
			packet->type = parser->needs_address ? ETM4_BAD : ETM4_ATOMS;
		else if (is_ignored(parser, bytes[0]))
			packet->type = ETM4_IGNORED;
		else
			measure_unsupported(parser, bytes, packet);
	}
}

void etm4_accept(struct etm4_parser *parser, const struct etm4_packet *packet)
{
	parser->in_exception = packet->type == ETM4_EXCEPTION;
	if (packet->type == ETM4_ADDRESS || packet->type == ETM4_ADDRESS_AND_CONTEXT) {
		address_remember(&parser->history, packet->value);
		parser->needs_address = false;
	} else if (packet->type == ETM4_TRACE_ON || packet->type == ETM4_UNSUPPORTED) {
		/* A foreign packet may hold an address. */
		parser->needs_address = packet->type == ETM4_TRACE_ON;
	} else if (packet->type == ETM4_TIMESTAMP) {
		parser->timestamp = packet->value;
	} else if (packet->type == ETM4_TRACE_INFO) {
		parser->history = no_history;
		parser->timestamp = 0;
	}
}

enum engine_stop etm4_lose_sync(struct flow *flow, const struct etm4_packet *packet,
				struct trace_bytes *input)
{
	bool is_announced = packet->type == ETM4_OVERFLOW || packet->type == ETM4_DISCARD;

	if (packet->type != ETM4_DISCARD)
		diagnostics_lose(flow->diagnostics,
				 is_announced ? LOSS_OVERFLOWS : LOSS_BAD_PACKETS, 1);
	/* What looked like the rest of a bad packet may be the start of a sync. */
	input->at += is_announced ? packet->size : 1;
	flow_gap(flow);
	return ENGINE_LOST_SYNC;
}
