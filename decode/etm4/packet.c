#include "decode/etm4/packet.h"

#include "decode/etm4/time_packet.h"

enum { THUMB_HISTORY_BITS = 2, THUMB_HISTORY_MASK = (1 << THUMB_HISTORY_BITS) - 1 };

static const struct address_history no_history = { { PACKED_ZERO, PACKED_ZERO, PACKED_ZERO } };

COLD void etm4_parser_init(struct etm4_parser *parser, const struct tracer *tracer)
{
	enum { LEAST_CYCLE_BITS = 12 };
	uint32_t vmid_size = tracer_field(tracer, TRCIDR2_VMIDSIZE);

	*parser = (struct etm4_parser){
		.history = no_history,
		.max_speculation = tracer_field(tracer, TRCIDR8_MAXSPEC),
		.cycle_mask = (1U << (LEAST_CYCLE_BITS + tracer_field(tracer, TRCIDR2_CCSIZE))) - 1,
		.version = (uint8_t)tracer_field(tracer, TRCIDR1_VERSION),
		/* Other sizes are reserved. */
		.context_id_size = tracer_field(tracer, TRCIDR2_CIDSIZE) == 4 ? 4 : 0,
		.vmid_size = (uint8_t)(vmid_size == 3 ? 0 : vmid_size),
		.is_ete = tracer->protocol == PROTOCOL_ETE,
		.is_m_profile = tracer->profile == CORE_PROFILE_M,
		.has_q_elements = tracer_field(tracer, TRCIDR0_QSUPP),
		.commits_in_cycle_counts = !tracer_field(tracer, TRCIDR0_COMMOPT),
		.transactions_are_p0 = !tracer_field(tracer, TRCIDR0_COMMTRANS),
	};
}

static bool is_within(uint8_t header, uint8_t first, uint8_t last)
{
	return header >= first && header <= last;
}

/* The take_ functions read on from `bytes + packet->size`, and add what they read to the size. */
static uint32_t take_field(const uint8_t *bytes, struct etm4_packet *packet, unsigned max_bytes)
{
	uint32_t value;

	if (!etm4_read_field(bytes, &packet->size, max_bytes, &value))
		packet->type = ETM4_BAD;
	return value;
}

static uint32_t take_id(const uint8_t *bytes, struct etm4_packet *packet, uint8_t size)
{
	uint32_t id = bits_of(load32(bytes + packet->size), size * 8U - 1, 0);

	packet->size += size;
	return id;
}

static void take_context(const struct etm4_parser *parser, const uint8_t *bytes,
			 struct etm4_packet *packet)
{
	uint8_t info = bytes[packet->size++];
	struct trace_context *context = &packet->context;

	*context = (struct trace_context){
		.level = info & CONTEXT_LEVEL,
		.is_nonsecure = info & CONTEXT_NONSECURE,
		.has_vmid = (info & CONTEXT_HAS_VMID) && parser->vmid_size,
		.has_context_id = (info & CONTEXT_HAS_CONTEXT_ID) && parser->context_id_size,
	};
	if (context->has_vmid)
		context->vmid = take_id(bytes, packet, parser->vmid_size);
	if (context->has_context_id)
		context->context_id = take_id(bytes, packet, parser->context_id_size);
	packet->has_context = true;
	packet->is_aarch32 = !(info & CONTEXT_AARCH64);
}

/* The packets that hold an address, by header. FORM_9 stands for both short forms. */
static const struct address_packet {
	uint8_t type, form;
	bool is_thumb, has_context;
} address_packets[HEADER_ATOMS - HEADER_CONTEXT] = {
#define AT(header) [(header)-HEADER_CONTEXT]
	AT(HEADER_ADDRESS_32_AND_CONTEXT) = { ETM4_ADDRESS, FORM_32, false, true },
	AT(HEADER_THUMB_32_AND_CONTEXT) = { ETM4_ADDRESS, FORM_32, true, true },
	AT(HEADER_ADDRESS_64_AND_CONTEXT) = { ETM4_ADDRESS, FORM_64, false, true },
	AT(HEADER_THUMB_64_AND_CONTEXT) = { ETM4_ADDRESS, FORM_64, true, true },
	AT(HEADER_ADDRESS_MATCH) = { ETM4_ADDRESS, FORM_SAME_0, false, false },
	AT(HEADER_ADDRESS_MATCH + 1) = { ETM4_ADDRESS, FORM_SAME_1, false, false },
	AT(HEADER_ADDRESS_MATCH + 2) = { ETM4_ADDRESS, FORM_SAME_2, false, false },
	AT(HEADER_ADDRESS_SHORT) = { ETM4_ADDRESS, FORM_9, false, false },
	AT(HEADER_THUMB_SHORT) = { ETM4_ADDRESS, FORM_9, true, false },
	AT(HEADER_ADDRESS_32) = { ETM4_ADDRESS, FORM_32, false, false },
	AT(HEADER_THUMB_32) = { ETM4_ADDRESS, FORM_32, true, false },
	AT(HEADER_ADDRESS_64) = { ETM4_ADDRESS, FORM_64, false, false },
	AT(HEADER_THUMB_64) = { ETM4_ADDRESS, FORM_64, true, false },
	AT(HEADER_Q_MATCH) = { ETM4_Q, FORM_SAME_0, false, false },
	AT(HEADER_Q_MATCH + 1) = { ETM4_Q, FORM_SAME_1, false, false },
	AT(HEADER_Q_MATCH + 2) = { ETM4_Q, FORM_SAME_2, false, false },
	AT(HEADER_Q_SHORT) = { ETM4_Q, FORM_9, false, false },
	AT(HEADER_Q_THUMB_SHORT) = { ETM4_Q, FORM_9, true, false },
	AT(HEADER_Q_32) = { ETM4_Q, FORM_32, false, false },
	AT(HEADER_Q_THUMB_32) = { ETM4_Q, FORM_32, true, false },
	AT(HEADER_SOURCE_MATCH) = { ETM4_SOURCE_ADDRESS, FORM_SAME_0, false, false },
	AT(HEADER_SOURCE_MATCH + 1) = { ETM4_SOURCE_ADDRESS, FORM_SAME_1, false, false },
	AT(HEADER_SOURCE_MATCH + 2) = { ETM4_SOURCE_ADDRESS, FORM_SAME_2, false, false },
	AT(HEADER_SOURCE_SHORT) = { ETM4_SOURCE_ADDRESS, FORM_9, false, false },
	AT(HEADER_SOURCE_THUMB_SHORT) = { ETM4_SOURCE_ADDRESS, FORM_9, true, false },
	AT(HEADER_SOURCE_32) = { ETM4_SOURCE_ADDRESS, FORM_32, false, false },
	AT(HEADER_SOURCE_THUMB_32) = { ETM4_SOURCE_ADDRESS, FORM_32, true, false },
	AT(HEADER_SOURCE_64) = { ETM4_SOURCE_ADDRESS, FORM_64, false, false },
	AT(HEADER_SOURCE_THUMB_64) = { ETM4_SOURCE_ADDRESS, FORM_64, true, false },
#undef AT
};

uint64_t etm4_earlier_address(const struct etm4_parser *parser, unsigned age)
{
	return address_unpack(*(address_newest(&parser->history) - age)) |
	       (parser->thumb_history >> THUMB_HISTORY_BITS * age & THUMB_HISTORY_MASK);
}

void etm4_remember_address(struct etm4_parser *parser, uint64_t address)
{
	enum { ALL_THUMB_HISTORY = (1 << THUMB_HISTORY_BITS * ADDRESS_HISTORY) - 1 };

	address_remember(&parser->history, address_pack(address));
	parser->thumb_history = ((unsigned)parser->thumb_history << THUMB_HISTORY_BITS |
				 (address & THUMB_HISTORY_MASK)) &
				ALL_THUMB_HISTORY;
}

/* A Thumb address has seven bits from bit 1 in its first byte, and whole bytes after those. */
static uint64_t thumb_address(uint64_t newest, const uint8_t *payload, unsigned size)
{
	uint64_t given = UINT64_MAX >> (64 - 8 * size);
	uint64_t value = (load64(payload) & ~UINT64_C(0xff)) | (uint8_t)(payload[0] << 1);

	return (newest & ~given) | (value & given) | THUMB_BIT;
}

/* Reads one of `address_packets`, which completes the prefix if there is one. */
static void parse_address(const struct etm4_parser *parser, const uint8_t *bytes,
			  const struct address_packet *kind, struct etm4_packet *packet)
{
	bool is_17 = kind->form == FORM_9 && (bytes[1] & FIELD_CONTINUES);
	const struct address_form *form = &address_forms[is_17 ? FORM_17 : kind->form];

	if (parser->has_prefix)
		*packet = parser->prefix;
	else
		packet->type = kind->type;
	packet->size = form->size;
	packet->has_address = true;
	if (kind->is_thumb)
		packet->address =
			thumb_address(etm4_earlier_address(parser, 0), bytes + 1, form->size - 1U);
	else if (form->given)
		packet->address = address_unpack(
			address_apply(form, address_newest(&parser->history), bytes));
	else
		packet->address = etm4_earlier_address(parser, (unsigned)-form->earlier);
	if (kind->has_context)
		take_context(parser, bytes, packet);
	if (kind->form == FORM_32 &&
	    (packet->has_context ? packet->is_aarch32 : parser->is_aarch32))
		packet->address &= UINT32_MAX;
	if (kind->type == ETM4_Q)
		packet->count = take_field(bytes, packet, WORD_FIELD);
	packet->is_p0 = packet->type != ETM4_ADDRESS;
}

/*
 * Returns NULL unless the header is that of a packet with an address, which the tracer can write.
 */
static const struct address_packet *address_packet_for(const struct etm4_parser *parser,
						       uint8_t header)
{
	if (!is_within(header, HEADER_CONTEXT, HEADER_ATOMS - 1))
		return NULL;

	const struct address_packet *kind = &address_packets[header - HEADER_CONTEXT];

	if (kind->type == ETM4_ADDRESS)
		return kind;
	if (kind->form == FORM_NONE || parser->has_prefix)
		return NULL;
	return (kind->type == ETM4_Q ? parser->has_q_elements : parser->is_ete) ? kind : NULL;
}

static void parse_extension(const uint8_t *bytes, struct etm4_packet *packet)
{
	packet->size = 2;
	if (bytes[1] == EXTENSION_DISCARD) {
		packet->type = ETM4_DISCARD;
	} else if (bytes[1] == EXTENSION_OVERFLOW) {
		packet->type = ETM4_OVERFLOW;
	} else if (bytes[1] == EXTENSION_SYNC) {
		while (packet->size < ETM4_SYNC_ZEROS && !bytes[packet->size])
			packet->size++;
		if (packet->size++ == ETM4_SYNC_ZEROS && bytes[ETM4_SYNC_ZEROS] == SYNC_END)
			packet->type = ETM4_IGNORED;
	}
}

/* The packet keeps the cycle count threshold in `cycles`, for etm4_accept(). */
static void parse_trace_info(const struct etm4_parser *parser, const uint8_t *bytes,
			     struct etm4_packet *packet)
{
	uint32_t sections[SECTIONS] = { 0 };

	packet->type = ETM4_TRACE_INFO;

	uint32_t present = take_field(bytes, packet, WORD_FIELD);

	for (unsigned section = 0; section < SECTIONS; section++)
		if (present >> section & 1)
			sections[section] = take_field(bytes, packet, WORD_FIELD);
	packet->count = sections[SECTION_SPECULATION];
	packet->cycles = sections[SECTION_CYCLE_THRESHOLD];
	if (packet->count > parser->max_speculation)
		packet->type = ETM4_BAD;
}

static void parse_exception(const struct etm4_parser *parser, const uint8_t *bytes,
			    struct etm4_packet *packet)
{
	unsigned type = bytes[1] >> EXCEPTION_TYPE_SHIFT & EXCEPTION_TYPE_MASK;

	packet->exception_type = (uint8_t)type;
	packet->size = bytes[1] & FIELD_CONTINUES ? 3 : 2;
	packet->is_at_target =
		(bytes[1] & (EXCEPTION_AFTER_CODE | EXCEPTION_AT_TARGET)) == EXCEPTION_AT_TARGET;
	if (parser->is_ete &&
	    (type == EXCEPTION_TYPE_RESET || type == EXCEPTION_TYPE_TRANSACTION_FAILED)) {
		/* A third byte stands for an unknown address, which enters the history as 0. */
		packet->type = ETM4_RESTART;
		packet->size = 3;
		packet->has_address = true;
		packet->is_p0 = type == EXCEPTION_TYPE_RESET;
	} else if (packet->is_at_target || !parser->needs_address) {
		packet->type = ETM4_PREFIX;
	}
}

static void take_time(const struct etm4_parser *parser, const uint8_t *bytes,
		      struct etm4_packet *packet)
{
	struct etm4_time time;
	bool is_good = etm4_parse_time(parser, bytes, parser->timestamp, &time);

	packet->type = !is_good ? ETM4_BAD : time.is_stamp ? ETM4_TIMESTAMP : ETM4_CYCLE_COUNT;
	packet->size = time.size;
	packet->timestamp = time.ticks;
	packet->has_cycles = time.has_cycles;
	packet->cycles = time.cycles;
	packet->commits = time.commits;
}

/* A commit, cancel or mispredict packet. */
static void parse_resolution(const uint8_t *bytes, struct etm4_packet *packet)
{
	/* None; taken; taken twice; not taken. */
	static const uint8_t short_atoms[] = { 0, 0x3, 0x7, 0x2 };
	uint8_t header = bytes[0];

	packet->type = ETM4_RESOLUTION;
	packet->mispredicts = header >= HEADER_CANCEL_1_AND_MISPREDICT;
	if (header == HEADER_COMMIT) {
		packet->commits = take_field(bytes, packet, WORD_FIELD);
	} else if (header < HEADER_MISPREDICT) {
		packet->cancels = take_field(bytes, packet, WORD_FIELD);
	} else if (header < HEADER_CANCEL_3) {
		packet->new_atoms = short_atoms[bits_of(header, 1, 0)];
		packet->cancels = header >= HEADER_CANCEL_2;
	} else {
		packet->new_atoms = short_atoms[bits_of(header, 0, 0)];
		packet->cancels = bits_of(header, 2, 1) + 2;
	}
}

static bool is_ignored(const struct etm4_parser *parser, uint8_t header)
{
	switch (header) {
	case HEADER_SAME_CONTEXT:
		return true;
	case HEADER_IGNORE:
		return parser->version >= ETM4_3;
	case HEADER_TIMESTAMP_MARKER:
		return parser->is_ete || parser->version >= ETM4_6;
	case HEADER_FUNCTION_RETURN:
		return parser->is_m_profile;
	case HEADER_INSTRUMENTATION:
	case HEADER_TRANSACTION_START:
	case HEADER_TRANSACTION_COMMIT:
	case HEADER_EXCEPTION_RETURN:
		return parser->is_ete;
	default:
		return is_within(header, HEADER_EVENT, HEADER_EVENT_LAST);
	}
}

/* The packets that come in ranges of headers, or only from some tracers. */
static void parse_other(const struct etm4_parser *parser, const uint8_t *bytes,
			struct etm4_packet *packet)
{
	enum { INSTRUMENTATION_SIZE = 10 };
	uint8_t header = bytes[0];

	if (is_within(header, HEADER_CYCLES_2, HEADER_CYCLES_3_LAST)) {
		take_time(parser, bytes, packet);
	} else if (is_ignored(parser, header)) {
		packet->type = ETM4_IGNORED;
		packet->size = header == HEADER_INSTRUMENTATION ? INSTRUMENTATION_SIZE : 1;
		packet->is_p0 = header == HEADER_FUNCTION_RETURN ||
				(header == HEADER_TRANSACTION_START && parser->transactions_are_p0);
	} else if (header == HEADER_EXCEPTION_RETURN) {
		packet->type = ETM4_EXCEPTION_RETURN;
		packet->is_p0 = parser->is_m_profile;
	} else if (is_within(header, HEADER_COMMIT, HEADER_CANCEL_3_LAST)) {
		if (parser->max_speculation)
			parse_resolution(bytes, packet);
	} else if ((header == HEADER_Q_COUNT_ONLY || header == HEADER_Q_BARE) &&
		   parser->has_q_elements) {
		packet->type = ETM4_PREFIX;
		if (header == HEADER_Q_COUNT_ONLY)
			packet->count = take_field(bytes, packet, WORD_FIELD);
	}
}

void etm4_parse(const struct etm4_parser *parser, const uint8_t *bytes, struct etm4_packet *packet)
{
	uint8_t header = bytes[0];
	const struct address_packet *address = address_packet_for(parser, header);

	*packet = (struct etm4_packet){ .type = ETM4_BAD, .header = header, .size = 1 };
	if (address) {
		parse_address(parser, bytes, address, packet);
	} else if (header == HEADER_CONTEXT) {
		packet->type = parser->has_prefix ? ETM4_PREFIX : ETM4_CONTEXT;
		take_context(parser, bytes, packet);
	} else if (parser->has_prefix) {
		return;
	} else if (header >= HEADER_ATOMS) {
		packet->type = parser->needs_address ? ETM4_BAD : ETM4_ATOMS;
	} else if (header == HEADER_TIMESTAMP || header == HEADER_TIMESTAMP_AND_CYCLES) {
		take_time(parser, bytes, packet);
	} else if (header == HEADER_EXTENSION) {
		parse_extension(bytes, packet);
	} else if (header == HEADER_TRACE_INFO) {
		parse_trace_info(parser, bytes, packet);
	} else if (header == HEADER_TRACE_ON) {
		packet->type = ETM4_TRACE_ON;
	} else if (header == HEADER_EXCEPTION) {
		parse_exception(parser, bytes, packet);
	} else {
		parse_other(parser, bytes, packet);
	}
}

/*
 * A context packet may stand between the prefix and its address, and belongs to the same element.
 */
static void keep_prefix(struct etm4_parser *parser, const struct etm4_packet *packet)
{
	struct etm4_packet *prefix = &parser->prefix;

	if (packet->has_context) {
		prefix->has_context = true;
		prefix->context = packet->context;
		prefix->is_aarch32 = packet->is_aarch32;
	} else {
		*prefix = *packet;
		prefix->type = packet->header == HEADER_EXCEPTION ? ETM4_EXCEPTION : ETM4_Q;
	}
}

void etm4_accept(struct etm4_parser *parser, const struct etm4_packet *packet)
{
	parser->has_prefix = packet->type == ETM4_PREFIX;
	if (packet->has_context)
		parser->is_aarch32 = packet->is_aarch32;
	if (packet->has_address) {
		etm4_remember_address(parser, packet->address);
		parser->needs_address = false;
	} else if (packet->type == ETM4_TIMESTAMP) {
		parser->timestamp = packet->timestamp;
	} else if (packet->type == ETM4_PREFIX) {
		keep_prefix(parser, packet);
	} else if (packet->type == ETM4_TRACE_ON) {
		parser->needs_address = true;
	} else if (packet->type == ETM4_TRACE_INFO) {
		parser->history = no_history;
		parser->thumb_history = 0;
		parser->timestamp = 0;
		parser->cycle_threshold = packet->cycles;
	}
}
