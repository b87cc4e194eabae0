/* What the readers of all protocols share. A reader starts at a sync packet and feeds one flow. */
#ifndef DECODE_FLOW_TRACE_BYTES_H
#define DECODE_FLOW_TRACE_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One tracer's bytes. A reader reads from `at`, and moves it past what it has dealt with. */
struct trace_bytes {
	const uint8_t *bytes;
	size_t at, end;
	unsigned moves;      /* goes up whenever the bytes are shifted in their buffer */
	size_t waiting_size; /* of the packet that READ_WAITS is about, if the reader knows; or 0 */
};

enum read_stop {
	READ_NEEDS_BYTES,
	READ_LOST_SYNC, /* counted already; start again at a sync packet from `at` on */
	READ_WAITS,     /* the next packet must not overtake other CPUs' trace */
};

/*
 * Whether other CPUs must have their turn before a packet. They have had it when it is asked again.
 */
static inline bool trace_must_wait(struct trace_bytes *input, size_t packet_size, bool is_ordered)
{
	input->waiting_size = is_ordered && !input->waiting_size ? packet_size : 0;
	return input->waiting_size;
}

#endif
