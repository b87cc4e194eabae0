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
	size_t memory;      /* bytes for tables, at least DECODER_MIN_BYTES */
	size_t batch_bytes; /* of trace decoded at a time: whole frames. Results do not depend on it
			     */
	size_t ring_packets; /* in each CPU's packet ring. Nor on this */
	bool wants_paths;    /* call paths and block paths */
	bool avoids_fast_engine;
	struct image_search search;
	struct flow_observer *observer; /* may be NULL */
	uint32_t index_base;            /* added to the indexes in rows */
	/* Optional. Called after each batch of trace; it may flush. Returning false ends the chunk.
	 */
	bool (*on_batch)(void *context, size_t bytes);
	void *context;
};

struct decoder;

struct decoder *decoder_new(const struct decoder_settings *settings, struct row_consumer *consumer,
			    struct error *error);
void decoder_free(struct decoder *decoder);

void decoder_deliver(struct decoder *decoder, const struct event *event);

/* Sends all counts so far to the consumer. */
void decoder_flush(struct decoder *decoder);

/* Starts or, with NULL, ends observing. Call it between events. It must not want call sites. */
void decoder_observe(struct decoder *decoder, struct flow_observer *observer);

#endif
