/*
 * Events in, rows out, in fixed memory. A decoder belongs to one thread at a time.
 *
 * Counts gather inside it until decoder_flush(), or until a table fills. Warnings go out at once.
 */
#ifndef DECODE_DECODER_H
#define DECODE_DECODER_H

#include "decode/image/search.h"
#include "decode/model/row.h"

struct flow_observer;

struct decoder_settings {
	size_t memory; /* bytes for tables, at least DECODER_MIN_BYTES */
	/* These two trade memory for speed, and change no result. */
	size_t batch_bytes;  /* of trace decoded at a time: whole frames */
	size_t ring_packets; /* in each CPU's packet ring */
	bool wants_paths;    /* call paths and block paths */
	bool avoids_fast_engine;
	struct timing_settings timing; /* needs `wants_paths` */
	struct image_search search;
	struct flow_observer *observer; /* may be NULL */
	uint32_t index_base;            /* added to the indexes in rows */
	/* Optional. Called after each batch of trace, and may flush. False ends the chunk early. */
	bool (*on_batch)(void *context, size_t bytes);
	void *context;
};

struct decoder;

/*
 * Reserves all its memory at once. `settings` is copied; what it points to, and `consumer`, must
 * outlive the decoder. Returns NULL, with the reason, if memory is short.
 */
struct decoder *decoder_new(const struct decoder_settings *settings, struct row_consumer *consumer,
			    struct error *error);

/* Counts that were not flushed are lost. Takes NULL. */
void decoder_free(struct decoder *decoder);

/*
 * Takes one event, and is done with its pointers when it returns. It may send rows meanwhile. It
 * cannot fail: what goes wrong is counted as loss.
 */
void decoder_deliver(struct decoder *decoder, const struct event *event);

/* Sends all counts so far to the consumer. */
void decoder_flush(struct decoder *decoder);

/*
 * Starts or, with NULL, ends observing. Call it between events. An observer that wants call sites
 * must be in the settings from the start instead, since stacks built without them lack them.
 */
void decoder_observe(struct decoder *decoder, struct flow_observer *observer);

#endif
