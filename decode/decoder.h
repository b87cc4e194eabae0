/*
 * The decoder's whole interface: events in, rows and samples out, in fixed memory. A decoder
 * belongs to one thread at a time.
 *
 * Counts gather in the decoder until decoder_flush(), or until a table fills. Warnings, incidents
 * and samples go out at once.
 */
#ifndef DECODE_DECODER_H
#define DECODE_DECODER_H

#include <stdatomic.h>

#include "decode/image/search.h"
#include "decode/model/row.h"
#include "decode/model/stack_needs.h"
#include "decode/sample/sample.h"

#define DECODER_MIN_BYTES ((size_t)768 << 10)

struct decoder_settings {
	size_t memory; /* bytes for tables, at least DECODER_MIN_BYTES */
	/* These two trade memory for speed, and change no result. */
	size_t batch_bytes;  /* of trace decoded at a time: whole frames */
	size_t ring_packets; /* in each CPU's packet ring */
	/*
	 * Unless 0, a second thread takes call steps and gives the rows to the consumer, from a
	 * ring of so many bytes beyond `memory`. That changes no result either.
	 */
	size_t helper_memory;
	bool wants_paths;      /* call paths and block paths */
	bool sends_full_paths; /* in place of the rows that follow from them (decode/model/derive.h)
				*/
	bool avoids_fast_engine;
	/* Counts only the programs that EVENT_IGNORE names, and in much less than `memory`. */
	bool follows_only_clients;
	struct timing_settings timing; /* needs `wants_paths` */
	struct image_search search;
	struct stack_needs *stack_needs; /* optional; kept up to date */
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

/* Sends a ROW_WINDOW of the caller's, after all rows so far. It must have no mark. */
void decoder_send(struct decoder *decoder, const struct row *row);

/* With a second thread, rows are on their way when a call returns. This waits until all are in. */
void decoder_wait(struct decoder *decoder);

/* Sends the timeline that the settings ask for, if any, of the trace so far. */
void decoder_send_timeline(struct decoder *decoder);

/*
 * Starts sampling, or with NULL stops it. Call it between events. The first request is copied and
 * holds for the decoder's life; a later one only has every CPU ask again when its next sample is
 * due. A request for callers must come before any trace. Without CONFIG_SAMPLES, pass only NULL.
 */
void decoder_sample(struct decoder *decoder, const struct sample_request *request);

/* What a decoder has met since it was made, beside what its rows say. */
struct decoder_facts {
	uint64_t timestamps;     /* that were not zero, but for some that the next one superseded */
	unsigned sampled_cpus;   /* that ran anything while sampling was on */
	bool lacks_samples;      /* memory was short for some CPU's */
	uint64_t client_entries; /* grows with each chunk in which an ignored program runs */
};

struct decoder_facts decoder_facts(const struct decoder *decoder);

/* The release of the linked OpenCSD, such as "1.3.3", in a static string. */
const char *decoder_opencsd_version(void);

#endif
