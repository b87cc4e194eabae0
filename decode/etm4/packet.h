/* Splits ETMv4 and ETE trace into packets, and keeps the state that their compression needs. */
#ifndef DECODE_ETM4_PACKET_H
#define DECODE_ETM4_PACKET_H

#include "decode/etm4/address.h"
#include "decode/flow/engine.h"
#include "decode/flow/flow.h"

/* Parsing may look this far ahead, so a buffer needs as many readable bytes after its end. */
enum { ETM4_MAX_PACKET = 48 };

enum etm4_packet_type {
	/* These concern only their own CPU. */
	ETM4_ATOMS,
	ETM4_ADDRESS,
	ETM4_TIMESTAMP,
	ETM4_EXCEPTION_RETURN,
	ETM4_IGNORED, /* says nothing about the flow: cycle counts, events, padding */
	ETM4_SYNC,
	ETM4_TRACE_INFO,
	/* These may move a call stack between CPUs. */
	ETM4_CONTEXT,
	ETM4_ADDRESS_AND_CONTEXT,
	ETM4_EXCEPTION,
	ETM4_TRACE_ON,
	ETM4_OVERFLOW,
	ETM4_DISCARD,
	ETM4_UNSUPPORTED, /* valid, but beyond the fast engine */
	ETM4_BAD,
};

struct etm4_packet {
	enum etm4_packet_type type;
	unsigned size;
	uint64_t value; /* the packed address, or the timestamp */
	struct trace_context context;
	bool is_at_target; /* an exception that came before a branch's target could run */
};

struct etm4_parser {
	struct address_history history;
	uint64_t timestamp;
	bool in_exception;  /* its address must come next */
	bool needs_address; /* trace has come on, and an address must come before any instruction */
	uint8_t context_id_size, vmid_size;
	bool commits_in_cycle_counts, is_ete, has_ignore_packets, speculates, has_q_elements;
};

void etm4_parser_init(struct etm4_parser *parser, const struct tracer *tracer);

/* Whether the header is that of an address packet, with or without a context. */
bool etm4_starts_address(uint8_t header);

/* Reads the packet at `bytes` and changes nothing: it may turn out to be incomplete. */
void etm4_parse(const struct etm4_parser *parser, const uint8_t *bytes, struct etm4_packet *packet);

/* Counts a packet after which the trace cannot go on, and skips it. */
enum engine_stop etm4_lose_sync(struct flow *flow, const struct etm4_packet *packet,
				struct trace_bytes *input);

/* Updates the state for a packet that has been accepted. */
void etm4_accept(struct etm4_parser *parser, const struct etm4_packet *packet);

#endif
