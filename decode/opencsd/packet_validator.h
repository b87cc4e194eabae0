/*
 * Looks at ETMv4 and ETE packets before OpenCSD does, and lets through only whole ones that this
 * tracer can have written. OpenCSD trusts its input, and some releases crash on damaged trace.
 * Other protocols pass unseen.
 */
#ifndef DECODE_OPENCSD_PACKET_VALIDATOR_H
#define DECODE_OPENCSD_PACKET_VALIDATOR_H

#include "decode/opencsd/speculation.h"

/* What the trace has said since the start about where the core is. */
struct sync_state {
	bool has_info, has_context, has_address;
	bool is_at_target; /* the last packet was such an exception */
	uint32_t offset, blind_until;
};

struct packet_validator {
	struct etm4_parser parser;
	struct speculation speculation; /* followed only if it has a depth */
	struct sync_state sync_state;
	bool is_on;
	size_t passed; /* bytes from the read position on; the engine counts them off */
	struct etm4_packet stopper; /* after VALIDATION_STOPS */
	bool follows_context;       /* nothing has run since a context packet */
	uint64_t early_ticks;
};

enum validation { VALIDATION_PASSES, VALIDATION_NEEDS_BYTES, VALIDATION_STOPS };

void packet_validator_start(struct packet_validator *validator, const struct tracer *tracer);

/* Sets `passed`, which must be 0, to some packets that start before `limit`. */
enum validation packet_validator_pass(struct packet_validator *validator,
				      const struct trace_bytes *input, size_t limit);

/*
 * Whether to believe a range of instructions from the packet at `index`. If an exception comes
 * before the first address and context, OpenCSD walks up to it from whatever address it last had.
 */
bool packet_validator_trusts_range(struct packet_validator *validator, uint32_t index);

/*
 * Returns the timestamp that directly follows the last context packet to pass, or 0. It may decide
 * whose code comes next, and OpenCSD reads that code before it gives the timestamp's element.
 */
uint64_t packet_validator_take_timestamp(struct packet_validator *validator);

#endif
