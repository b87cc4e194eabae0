/* When coretap has held the target lately, as --lossless does, so that this is no call's time. */
#ifndef DECODE_WATCH_HOLDS_H
#define DECODE_WATCH_HOLDS_H

#include "decode/base/bytes.h"

enum { HOLDS_KEPT = 256 };

/* All zero, there has been none. */
struct holds {
	struct {
		uint32_t chunk; /* the number of the last one before it */
		uint64_t ns;
	} kept[HOLDS_KEPT];
	uint64_t count;
};

static inline void holds_add(struct holds *holds, uint32_t chunk, uint64_t ns)
{
	holds->kept[holds->count % HOLDS_KEPT].chunk = chunk;
	holds->kept[holds->count++ % HOLDS_KEPT].ns = ns;
}

/* For how long the target has been held since that chunk. */
static inline uint64_t holds_since(const struct holds *holds, uint32_t chunk)
{
	uint64_t ns = 0;

	for (uint64_t at = holds->count;
	     at-- > holds->count - min64(holds->count, HOLDS_KEPT) &&
	     (int32_t)(holds->kept[at % HOLDS_KEPT].chunk - chunk) >= 0;)
		ns += holds->kept[at % HOLDS_KEPT].ns;
	return ns;
}

#endif
