/* Splits ETMv4 and ETE trace into packets, and keeps the state that their compression needs. */
#ifndef DECODE_ETM4_PACKET_H
#define DECODE_ETM4_PACKET_H

#include "decode/etm4/parser.h"

/* Parsing may look this far ahead, so a buffer needs as many readable bytes after its end. */
enum { ETM4_MAX_PACKET = 48 };

/* Starts as after a sync packet. The tracer must be ETMv4 or ETE, and pass tracer_check(). */
void etm4_parser_init(struct etm4_parser *parser, const struct tracer *tracer);

/* Reads the packet at `bytes`, and changes nothing: its size may show it to be incomplete. */
void etm4_parse(const struct etm4_parser *parser, const uint8_t *bytes, struct etm4_packet *packet);

/* Updates the state for the packet that etm4_parse() has just given. */
void etm4_accept(struct etm4_parser *parser, const struct etm4_packet *packet);

/* An entry of the history, with its THUMB_BIT. `age` is 0 for the newest. */
uint64_t etm4_earlier_address(const struct etm4_parser *parser, unsigned age);

/* Makes an address, with its THUMB_BIT, the newest of the history. */
void etm4_remember_address(struct etm4_parser *parser, uint64_t address);

/*
 * Whether address packets and atoms may now bypass the parser, with the history kept up to date. In
 * AArch64 that takes only address_apply().
 */
static inline bool etm4_parser_is_plain(const struct etm4_parser *parser)
{
	return !(parser->has_prefix | parser->needs_address) &&
	       (parser->is_aarch32 || !parser->thumb_history);
}

#endif
