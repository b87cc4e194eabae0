/* What the decoders of all protocols share. Each starts at a sync packet and feeds one flow. */
#ifndef DECODE_FLOW_ENGINE_H
#define DECODE_FLOW_ENGINE_H

#include <stddef.h>
#include <stdint.h>

/* One tracer's bytes. An engine reads from `at`, and moves it past what it has dealt with. */
struct trace_bytes {
	const uint8_t *bytes;
	size_t at, end;
	unsigned moves; /* goes up whenever the bytes are shifted in their buffer */
};

enum engine_stop {
	ENGINE_NEEDS_BYTES,
	ENGINE_LOST_SYNC, /* counted already; start again at a sync packet from `at` on */
	ENGINE_WAITS,     /* the next packet must not overtake other CPUs' trace */
};

#endif
