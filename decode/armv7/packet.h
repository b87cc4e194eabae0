/*
 * Splits the trace of Armv7 cores into packets: ETMv3 (Arm IHI 0014) and PTM (Arm IHI 0035), for
 * the A and R profiles and with no trace of data.
 */
#ifndef DECODE_ARMV7_PACKET_H
#define DECODE_ARMV7_PACKET_H

#include "decode/model/event.h"
#include "decode/model/trace_context.h"

/* Parsing may look this far ahead, so a buffer needs as many readable bytes after its end. */
enum { ARMV7_MAX_PACKET = 32 };

/* What later packets are compressed against, or leave as it is. */
struct armv7_state {
	uint32_t place; /* the last address, with THUMB_BIT */
	bool is_jazelle, is_thumb_ee;
	uint64_t timestamp; /* in binary, whatever the trace has */
	struct trace_context context;
};

struct armv7_parser {
	struct armv7_state state; /* its owner sets this to `after`, to accept a packet */

	/* From the registers. */
	bool is_ptm, counts_cycles, short_address_has_flag, has_thumb_ee, has_gray_time;
	uint8_t context_id_size, timestamp_bits;
};

/* Each comment names what the type has, in the packet or in its `after`. */
enum armv7_packet_type {
	ARMV7_ATOMS,     /* atoms, of which ETMv3 may have none; cycles */
	ARMV7_BRANCH,    /* place, context, cycles. In PTM it stands for a taken atom too */
	ARMV7_EXCEPTION, /* exception, the place of its vector, context, cycles */
	ARMV7_WAYPOINT,  /* place: of the last instruction that ran */
	ARMV7_SYNC,      /* reason, place, context */
	ARMV7_CONTEXT,
	ARMV7_TIMESTAMP,
	ARMV7_EXCEPTION_RETURN,
	ARMV7_ALIGNMENT,
	ARMV7_IGNORED, /* a trigger, padding, or the cycles for which trace was off */
	ARMV7_BAD,
};

enum armv7_sync_reason { SYNC_PERIODIC, SYNC_TRACE_ON, SYNC_OVERFLOW, SYNC_DEBUG_EXIT };

struct armv7_packet {
	enum armv7_packet_type type;
	size_t size;
	uint32_t atoms; /* a string, as in decode/armv7/atoms.h */
	uint32_t cycles;
	unsigned exception; /* its number */
	enum armv7_sync_reason reason;
	bool cancels; /* the instruction of the atom just before this packet did not complete */
	struct armv7_state after;
};

/* Starts as after an alignment packet. Returns false for a tracer whose trace it cannot read. */
bool armv7_parser_init(struct armv7_parser *parser, const struct tracer *tracer);

/* Reads the packet at `bytes`, and changes nothing: its size may show it to be incomplete. */
void armv7_parse(const struct armv7_parser *parser, const uint8_t *bytes,
		 struct armv7_packet *packet);

/* Finds the last timestamp in one tracer's bytes, which begin with a sync. False if it has none. */
bool armv7_last_timestamp(const struct tracer *tracer, const uint8_t *at, const uint8_t *end,
			  uint64_t *ticks);

#endif
