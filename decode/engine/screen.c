#include "decode/engine/screen.h"

#include "decode/engine/opencsd_tree.h"
#include "decode/registers.h"

void screen_start(struct screen *screen, const struct tracer *tracer)
{
	*screen = (struct screen){ .is_on = tracer_has_plain_packets(tracer) };
	etm4_parser_init(&screen->parser, tracer);
	if (ocsd_get_version() < OPENCSD_RELEASE(1, 4, 1))
		screen->speculation.max_depth = tracer->idr[8];
}

/* Returns whether OpenCSD must catch up now, so that no later timestamp is taken for this one. */
static bool note_packet(struct screen *screen, const struct etm4_packet *packet, uint8_t header)
{
	enum { FIRST_CONTEXT = 0x81, LAST_CONTEXT = 0x86 };

	etm4_accept(&screen->parser, packet);
	if (header >= FIRST_CONTEXT && header <= LAST_CONTEXT) {
		screen->follows_context = !screen->parser.speculates;
		screen->early_ticks = 0;
	} else if (screen->follows_context && packet->type == ETM4_TIMESTAMP) {
		screen->early_ticks = packet->value;
	} else if (screen->follows_context &&
		   (packet->type == ETM4_ATOMS || packet->type == ETM4_EXCEPTION)) {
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

uint64_t screen_take_timestamp(struct screen *screen)
{
	uint64_t ticks = screen->early_ticks;

	screen->early_ticks = 0;
	return ticks;
}
