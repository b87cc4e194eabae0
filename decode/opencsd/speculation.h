/*
 * Follows how much of a speculating tracer's output is still uncommitted, to catch a mispredict
 * packet that has no atom left to flip. OpenCSD before 1.4.1 crashes on one.
 *
 * The counts are upper bounds, so trace that makes sense is never refused.
 */
#ifndef DECODE_OPENCSD_SPECULATION_H
#define DECODE_OPENCSD_SPECULATION_H

#include "decode/etm4/packet.h"

struct speculation {
	uint64_t elements, atoms; /* the atoms are among the elements */
	uint32_t max_depth;       /* beyond it, the oldest commit by themselves */
};

/* Takes in a whole, valid packet. Returns false, and changes nothing, if it is such a mispredict.
 */
bool speculation_follow(struct speculation *open, const struct etm4_packet *packet,
			const uint8_t *bytes);

#endif
