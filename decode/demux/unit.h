/*
 * A trace unit: one CPU's bytes on their way to an engine. It finds sync packets, and hands over
 * from the fast engine to OpenCSD when that stops short.
 *
 * For that it keeps the bytes since the last sync packet. OpenCSD is run over them with the flow
 * muted, which rebuilds its state and counts nothing twice. It then has the trace until sync is
 * lost or the chunk ends.
 */
#ifndef DECODE_DEMUX_UNIT_H
#define DECODE_DEMUX_UNIT_H

#include "decode/demux/deformatter.h"
#include "decode/fast/fast.h"
#include "decode/opencsd/opencsd.h"

struct unit_settings {
	size_t batch_bytes; /* the most that arrives between two calls of unit_make_room() */
	size_t ring_packets;
	size_t switch_bytes; /* for each CPU's switch records */
	bool avoids_fast_engine;
};

enum { UNIT_MAX_BACKLOG = 64 << 10 };

enum unit_state { UNIT_SEEKING, UNIT_FAST, UNIT_OPENCSD };

struct unit {
	struct flow flow;
	struct id_stream id_stream; /* trace is appended here */
	struct trace_bytes input;
	enum unit_state state;
	bool is_in_chunk, is_queued, has_skipped;
	struct fast_engine fast;
	struct opencsd_engine *opencsd; /* made when first needed */
	bool is_refused;                /* by OpenCSD */
	struct frame_mark *marks;       /* the first is a dummy */
	const struct frame_mark *current_mark;
	struct trace_route route;
	const struct unit_settings *settings;
	struct unit *next_queued;
};

/* Returns NULL if memory is short. */
struct unit *unit_new(struct flow_set *flows, const struct tracer *tracer,
		      const struct unit_settings *settings);
void unit_free(struct unit *unit);

/* Replaces the registers. Call it between chunks. */
void unit_configure(struct unit *unit, const struct tracer *tracer);

void unit_begin(struct unit *unit, const struct chunk_facts *chunk);
void unit_end(struct unit *unit);

/* The bytes in the id_stream that are still needed. At most UNIT_MAX_BACKLOG may be, between
 * batches. */
size_t unit_backlog(const struct unit *unit);

/* Makes room in the id_stream for one batch, and has it keep marks if the unit will take merge. */
void unit_make_room(struct unit *unit, bool is_merging);

/* Decodes the id_stream. With `is_merging` it may stop for other units' sake, and then returns
 * true. */
bool unit_decode(struct unit *unit, bool is_merging);

/* Where in the batch's frames the unit's next turn begins. Lower is earlier. */
uint32_t unit_next_frame(struct unit *unit);

#endif
