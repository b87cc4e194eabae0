#include "decode/opencsd/packet_validator.h"

#include "decode/model/registers.h"
#include "decode/opencsd/decode_tree.h"

void packet_validator_start(struct packet_validator *validator, const struct tracer *tracer)
{
	*validator = (struct packet_validator){ .is_on = tracer_has_plain_packets(tracer) };
	etm4_parser_init(&validator->parser, tracer);
	if (ocsd_get_version() < OPENCSD_RELEASE(1, 4, 1))
		validator->speculation.max_depth = tracer->idr[8];
}

static bool gives_context(uint8_t header)
{
	return header >= 0x81 && header <= 0x86;
}

/* Q and source-address packets give one too. */
static bool gives_address(uint8_t header)
{
	return etm4_starts_address(header) || (header >= 0xa0 && header <= 0xb9);
}

/* An exception; then Q elements, source addresses and atoms. */
static bool runs_instructions(uint8_t header)
{
	return header == 0x06 || header >= 0xa0;
}

static void update_sync_state(struct sync_state *sync_state, const struct etm4_packet *packet,
			      uint8_t header, bool ends_exception)
{
	enum { TRACE_INFO_HEADER = 0x01 };

	sync_state->offset += packet->size;
	sync_state->has_info |= header == TRACE_INFO_HEADER;
	if (!sync_state->has_info)
		return;
	sync_state->has_context |= gives_context(header);
	sync_state->has_address |=
		gives_address(header) && (!ends_exception || sync_state->is_at_target);
	sync_state->is_at_target = packet->type == ETM4_EXCEPTION && packet->is_at_target;
	if (ends_exception && !(sync_state->has_context && sync_state->has_address))
		sync_state->blind_until = sync_state->offset;
}

/* Returns whether OpenCSD must catch up now, so that no later timestamp is taken for this one. */
static bool note_packet(struct packet_validator *validator, const struct etm4_packet *packet,
			uint8_t header)
{
	update_sync_state(&validator->sync_state, packet, header, validator->parser.in_exception);
	etm4_accept(&validator->parser, packet);
	if (gives_context(header)) {
		validator->follows_context = !validator->parser.speculates;
		validator->early_ticks = 0;
	} else if (validator->follows_context && packet->type == ETM4_TIMESTAMP) {
		validator->early_ticks = packet->value;
	} else if (validator->follows_context && runs_instructions(header)) {
		validator->follows_context = false;
		return true;
	}
	return false;
}

enum validation packet_validator_pass(struct packet_validator *validator,
				      const struct trace_bytes *input, size_t limit)
{
	struct etm4_packet *packet = &validator->stopper;
	size_t at = input->at;
	bool must_stop = false;

	limit = min_size(limit, input->end);
	while (validator->is_on && at < limit) {
		etm4_parse(&validator->parser, input->bytes + at, packet);
		if (packet->size > input->end - at)
			break;
		must_stop = packet->type >= ETM4_OVERFLOW && packet->type != ETM4_UNSUPPORTED;
		/* OpenCSD deals with what came before a context packet before it sees that. */
		if (must_stop ||
		    (at > input->at && packet->type >= ETM4_CONTEXT && !validator->follows_context))
			break;
		if (validator->speculation.max_depth &&
		    !speculation_follow(&validator->speculation, packet, input->bytes + at)) {
			packet->type = ETM4_BAD;
			must_stop = true;
			break;
		}
		at += packet->size;
		if (note_packet(validator, packet, input->bytes[at - packet->size]))
			break;
	}
	validator->passed = (validator->is_on ? at : limit) - input->at;
	if (validator->passed)
		return VALIDATION_PASSES;
	return must_stop ? VALIDATION_STOPS : VALIDATION_NEEDS_BYTES;
}

bool packet_validator_trusts_range(struct packet_validator *validator, uint32_t index)
{
	if (index < validator->sync_state.blind_until)
		return false;
	validator->sync_state.blind_until = 0; /* the index wraps */
	return true;
}

uint64_t packet_validator_take_timestamp(struct packet_validator *validator)
{
	uint64_t ticks = validator->early_ticks;

	validator->early_ticks = 0;
	return ticks;
}
