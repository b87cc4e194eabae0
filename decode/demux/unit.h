/*
 * A trace unit: one CPU's bytes on their way to the reader for its protocol. It finds the sync
 * packets at which a reader can start.
 */
#ifndef DECODE_DEMUX_UNIT_H
#define DECODE_DEMUX_UNIT_H

#include "decode/demux/deformatter.h"
#include "decode/reader/armv7_reader.h"
#include "decode/reader/etm4_reader.h"
#include "decode/reader/opencsd_reader.h"

struct unit_settings {
	size_t batch_bytes; /* the most that arrives between two calls of unit_make_room() */
	size_t ring_packets;
	size_t switch_bytes; /* for each CPU's switch records */
	bool avoids_fast_engine;
};

enum { UNIT_MAX_BACKLOG = 64 << 10 };

enum unit_state { UNIT_SEEKING, UNIT_ETM4, UNIT_ARMV7, UNIT_OPENCSD };

struct unit {
	struct flow flow;
	struct id_stream stream; /* trace is appended here */
	struct trace_bytes input;
	enum unit_state state;
	bool is_in_chunk, is_queued, has_skipped;
	struct etm4_reader etm4;
	/* For ETMv3 and PTM, one of these is made when first needed. */
	struct armv7_reader *armv7;
	struct opencsd_reader *opencsd;
	bool is_refused;          /* this tracer's trace cannot be decoded */
	struct frame_mark *marks; /* the first covers bytes from earlier batches */
	const struct frame_mark *current_mark;
	struct trace_route route;
	const struct unit_settings *settings;
	struct unit *next_queued;
};

/*
 * Adds a flow to `flows`. That and `settings` must outlive the unit. Returns NULL if memory is
 * short.
 */
struct unit *unit_new(struct flow_set *flows, const struct tracer *tracer,
		      const struct unit_settings *settings);

/* Takes NULL. The flow set must not be used again. */
void unit_free(struct unit *unit);

/* Replaces the registers. Call it between chunks. */
void unit_configure(struct unit *unit, const struct tracer *tracer);

/* Starts the unit's part in a chunk, with an empty stream and no sync. */
void unit_begin(struct unit *unit, const struct chunk_facts *chunk);

/* Ends it, and counts any bytes that were never synced. */
void unit_end(struct unit *unit);

/*
 * How many bytes of the stream are still needed. Between batches it must be at most
 * UNIT_MAX_BACKLOG.
 */
size_t unit_backlog(const struct unit *unit);

/*
 * Makes room in the stream for one batch. With `is_merging` the stream also records which frame
 * each of its bytes came from.
 */
void unit_make_room(struct unit *unit, bool is_merging);

/*
 * Decodes the stream. With `is_merging` it may stop before a packet that must not overtake other
 * CPUs' trace, and then returns true.
 */
bool unit_decode(struct unit *unit, bool is_merging);

/*
 * Ranks the unit's next packet by the frame that it came in. Lower is earlier, and 0 is from an
 * earlier batch.
 */
uint32_t unit_next_frame(struct unit *unit);

#endif
