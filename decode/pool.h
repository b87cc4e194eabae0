/*
 * One decoder, or several on threads of their own. Every decoder sees all sideband, and each chunk
 * goes to the first that is free. Only call stacks carry over between chunks, so without call
 * paths the sums are the same. With them there is always just one decoder.
 *
 * With several, the consumer is called from their threads, one at a time, and `on_batch` once a
 * chunk, from the caller's.
 */
#ifndef DECODE_POOL_H
#define DECODE_POOL_H

#include "decode/decoder.h"

enum { POOL_MAX_JOBS = 64 };

struct pool;

/*
 * Starts `jobs` decoders, from 1 to POOL_MAX_JOBS, which share `settings->memory`. With an
 * observer there must be just one. Returns NULL, with the reason, if memory or threads are short.
 */
struct pool *pool_new(const struct decoder_settings *settings, unsigned jobs,
		      struct row_consumer *consumer, struct error *error);

/* Stops the jobs and frees them. Counts that were not flushed are lost. Takes NULL. */
void pool_free(struct pool *pool);

/*
 * As decoder_deliver(). With several jobs it may return before a chunk has been decoded, but only
 * if the chunk says that its bytes outlive delivery.
 */
void pool_deliver(struct pool *pool, const struct event *event);

/* Returns once all counts so far are with the consumer, which then rests until the next event. */
void pool_flush(struct pool *pool);

/* Returns the decoder if there is just one, else NULL. */
struct decoder *pool_sole_decoder(const struct pool *pool);

#endif
