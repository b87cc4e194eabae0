/* An ETMv4 or ETE packet, and the state that reading the next one needs. */
#ifndef DECODE_ETM4_PARSER_H
#define DECODE_ETM4_PARSER_H

#include "decode/etm4/address.h"
#include "decode/model/registers.h"
#include "decode/model/trace_context.h"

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
	uint64_t atoms; /* within decode/etm4/speculation.h: a string, as from atoms_of() */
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

#endif
