/* Splits ETMv4 and ETE trace into packets, and keeps the state that their compression needs. */
#ifndef DECODE_ETM4_PACKET_H
#define DECODE_ETM4_PACKET_H

#include "decode/etm4/address.h"
#include "decode/model/registers.h"
#include "decode/model/trace_context.h"

/* Parsing may look this far ahead, so a buffer needs as many readable bytes after its end. */
enum { ETM4_MAX_PACKET = 48 };

/* Each comment names the members of struct etm4_packet that the type has. */
enum etm4_packet_type {
	ETM4_ATOMS,       /* header */
	ETM4_ADDRESS,     /* address, and maybe a context */
	ETM4_CONTEXT,     /* context */
	ETM4_TIMESTAMP,   /* timestamp, and maybe cycles: those since the last cycle count */
	ETM4_CYCLE_COUNT, /* cycles, unless the tracer lost count; commits */
	ETM4_IGNORED,     /* says nothing about the flow: sync, event, padding, instrumentation */
	ETM4_TRACE_INFO,  /* count: P0 elements that were uncommitted before it */
	ETM4_TRACE_ON,
	ETM4_PREFIX,    /* begins an exception or a Q element; its address packet has the type */
	ETM4_EXCEPTION, /* exception_type, is_at_target, return address, maybe a context */
	ETM4_EXCEPTION_RETURN,
	ETM4_SOURCE_ADDRESS, /* address: of the next branch that was taken */
	ETM4_Q,          /* count of instructions (0 if unknown), next address, maybe a context */
	ETM4_RESTART,    /* a reset, or a transaction that failed: execution goes on elsewhere */
	ETM4_RESOLUTION, /* commits, or else new_atoms, cancels and mispredicts, in that order */
	ETM4_OVERFLOW,
	ETM4_DISCARD,
	ETM4_BAD, /* this tracer cannot have written it, or not here */
};

struct etm4_packet {
	enum etm4_packet_type type;
	uint8_t header, size;
	bool is_p0; /* it counts as one P0 element; atoms count singly, and do not set it */
	bool has_address, has_context, has_cycles, is_at_target, mispredicts;
	bool is_aarch32;   /* by the context */
	uint8_t new_atoms; /* in the form that atoms_of() gives; 0 if none */
	uint8_t exception_type;
	uint32_t count, commits, cancels;
	uint32_t cycles;  /* in a cycle count, the threshold has been added */
	uint64_t address; /* with THUMB_BIT */
	uint64_t timestamp;
	struct trace_context context;
};

struct etm4_parser {
	struct address_history history;
	uint8_t thumb_history; /* the two low bits of each of those addresses, the newest lowest */
	uint64_t timestamp;
	uint32_t cycle_threshold;
	bool is_aarch32;
	bool needs_address;        /* trace has come on, and no instruction may come before one */
	bool has_prefix;           /* an address must come next, to complete `prefix` */
	struct etm4_packet prefix; /* as far as it is known */

	/* From the registers. */
	uint32_t max_speculation, cycle_mask;
	uint8_t version, context_id_size, vmid_size;
	bool is_ete, is_m_profile, has_q_elements, commits_in_cycle_counts, transactions_are_p0;
};

/* Starts as after a sync packet. The tracer must be ETMv4 or ETE, and pass tracer_check(). */
void etm4_parser_init(struct etm4_parser *parser, const struct tracer *tracer);

/* Reads the packet at `bytes`, and changes nothing: its size may show it to be incomplete. */
void etm4_parse(const struct etm4_parser *parser, const uint8_t *bytes, struct etm4_packet *packet);

/* A cycle count or a timestamp. */
struct etm4_time {
	uint64_t ticks;
	uint32_t cycles; /* in a cycle count, 0 if the tracer lost count */
	bool is_stamp, has_cycles;
};

/*
 * A short way for a tracer without speculation. If `bytes` begin one of the two, returns its size,
 * and otherwise 0. In place of etm4_accept(), a timestamp's ticks must become the parser's.
 */
size_t etm4_parse_time(const struct etm4_parser *parser, const uint8_t *bytes,
		       struct etm4_time *time);

/* Updates the state for the packet that etm4_parse() has just given. */
void etm4_accept(struct etm4_parser *parser, const struct etm4_packet *packet);

/*
 * Whether A64 address packets and atoms may now bypass the parser, with `history` kept up to date
 * by address_apply().
 */
static inline bool etm4_parser_is_plain(const struct etm4_parser *parser)
{
	return !(parser->has_prefix | parser->needs_address | parser->is_aarch32 |
		 parser->thumb_history);
}

#endif
