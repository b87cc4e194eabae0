/*
 * Looks at ETMv4 and ETE packets before OpenCSD does, and lets through only whole ones that this
 * tracer can have written. OpenCSD trusts its input, and some releases crash on damaged trace.
 * Other protocols pass unseen.
 */
#ifndef DECODE_OPENCSD_PACKET_VALIDATOR_H
#define DECODE_OPENCSD_PACKET_VALIDATOR_H

#include "decode/opencsd/speculation.h"

/* What the trace has said since the start about where the core is. */
struct bearings {
	bool has_info, has_context, has_address;
	bool is_at_target; /* the last packet was such an exception */
	uint32_t offset, blind_until;
};

struct screen {
	struct etm4_parser parser;
	struct speculation speculation; /* followed only if it has a depth */
	struct bearings bearings;
	bool is_on;
	size_t passed; /* bytes from the read position on; the engine counts them off */
	struct etm4_packet stopper; /* after SCREEN_STOPS */
	bool follows_context;       /* nothing has run since a context packet */
	uint64_t early_ticks;
};

enum screen_result { SCREEN_PASSES, SCREEN_NEEDS_BYTES, SCREEN_STOPS };

void screen_start(struct screen *screen, const struct tracer *tracer);

/* Sets `passed`, which must be 0, to some packets that start before `limit`. */
enum screen_result screen_packets(struct screen *screen, const struct trace_bytes *input,
				  size_t limit);

/*
 * Whether to believe a range of instructions from the packet at `index`. If an exception comes
 * before the first address and context, OpenCSD walks up to it from whatever address it last had.
 */
bool screen_trusts_range(struct screen *screen, uint32_t index);

/*
 * Returns the timestamp that directly follows the last context packet to pass, or 0. It may decide
 * whose code comes next, and OpenCSD reads that code before it gives the timestamp's element.
 */
uint64_t screen_take_timestamp(struct screen *screen);

#endif
