#include "decode/opencsd/packet_validator.h"

#include "decode/model/registers.h"
#include "decode/opencsd/decode_tree.h"

void screen_start(struct screen *screen, const struct tracer *tracer)
{
	*screen = (struct screen){ .is_on = tracer_has_plain_packets(tracer) };
	etm4_parser_init(&screen->parser, tracer);
	if (ocsd_get_version() < OPENCSD_RELEASE(1, 4, 1))
		screen->speculation.max_depth = tracer->idr[8];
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

static void take_bearings(struct bearings *bearings, const struct etm4_packet *packet,
			  uint8_t header, bool ends_exception)
{
	enum { TRACE_INFO_HEADER = 0x01 };

	bearings->offset += packet->size;
	bearings->has_info |= header == TRACE_INFO_HEADER;
	if (!bearings->has_info)
		return;
	bearings->has_context |= gives_context(header);
	bearings->has_address |=
		gives_address(header) && (!ends_exception || bearings->is_at_target);
	bearings->is_at_target = packet->type == ETM4_EXCEPTION && packet->is_at_target;
	if (ends_exception && !(bearings->has_context && bearings->has_address))
		bearings->blind_until = bearings->offset;
}

/* Returns whether OpenCSD must catch up now, so that no later timestamp is taken for this one. */
static bool note_packet(struct screen *screen, const struct etm4_packet *packet, uint8_t header)
{
	take_bearings(&screen->bearings, packet, header, screen->parser.in_exception);
	etm4_accept(&screen->parser, packet);
	if (gives_context(header)) {
		screen->follows_context = !screen->parser.speculates;
		screen->early_ticks = 0;
	} else if (screen->follows_context && packet->type == ETM4_TIMESTAMP) {
		screen->early_ticks = packet->value;
	} else if (screen->follows_context && runs_instructions(header)) {
		screen->follows_context = false;
		return true;
	}
	return false;
}

enum screen_result screen_packets(struct screen *screen, const struct trace_bytes *input,
				  size_t limit)
{
	struct etm4_packet *packet = &screen->stopper;
	size_t at = input->at;
	bool must_stop = false;

	limit = min_size(limit, input->end);
	while (screen->is_on && at < limit) {
		etm4_parse(&screen->parser, input->bytes + at, packet);
		if (packet->size > input->end - at)
			break;
		must_stop = packet->type >= ETM4_OVERFLOW && packet->type != ETM4_FOREIGN;
		/* OpenCSD deals with what came before a context packet before it sees that. */
		if (must_stop ||
		    (at > input->at && packet->type >= ETM4_CONTEXT && !screen->follows_context))
			break;
		if (screen->speculation.max_depth &&
		    !speculation_follow(&screen->speculation, packet, input->bytes + at)) {
			packet->type = ETM4_BAD;
			must_stop = true;
			break;
		}
		at += packet->size;
		if (note_packet(screen, packet, input->bytes[at - packet->size]))
			break;
	}
	screen->passed = (screen->is_on ? at : limit) - input->at;
	if (screen->passed)
		return SCREEN_PASSES;
	return must_stop ? SCREEN_STOPS : SCREEN_NEEDS_BYTES;
}

bool screen_trusts_range(struct screen *screen, uint32_t index)
{
	if (index < screen->bearings.blind_until)
		return false;
	screen->bearings.blind_until = 0; /* the index wraps */
	return true;
}

uint64_t screen_take_timestamp(struct screen *screen)
{
	uint64_t ticks = screen->early_ticks;

	screen->early_ticks = 0;
	return ticks;
}
