#include "decode/armv7/packet.h"

bool armv7_last_timestamp(const struct tracer *tracer, const uint8_t *at, const uint8_t *end,
			  uint64_t *ticks)
{
	struct armv7_parser parser;
	struct armv7_packet packet;
	bool is_found = false;

	if (!armv7_parser_init(&parser, tracer))
		return false;
	for (; at < end; at += packet.size) {
		armv7_parse(&parser, at, &packet);
		if (packet.type == ARMV7_BAD || packet.size > (size_t)(end - at))
			break;
		parser.state = packet.after;
		is_found |= packet.type == ARMV7_TIMESTAMP;
	}
	*ticks = parser.state.timestamp;
	return is_found;
}
