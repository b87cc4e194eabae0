/*
 * One decoder, or several on threads of their own. Every decoder sees all sideband, and each chunk
 * goes to the first that is free. Nothing carries over between chunks, so the sums are the same.
 *
 * With several, the consumer is called from their threads, one at a time, and `on_batch` once a
 * chunk, from the caller's.
 */
#ifndef DECODE_POOL_H
#define DECODE_POOL_H

#include "decode/decoder.h"

enum { POOL_MAX_JOBS = 64 };

struct pool;

/* The jobs share `settings->memory`. An observer needs there to be just one. */
struct pool *pool_new(const struct decoder_settings *settings, unsigned jobs,
		      struct row_consumer *consumer, struct error *error);
void pool_free(struct pool *pool);

void pool_deliver(struct pool *pool, const struct event *event);

/* Returns once all counts so far are in the consumer. It is not called again before the next event.
 */
void pool_flush(struct pool *pool);

/* Returns the decoder if there is just one, else NULL. */
struct decoder *pool_sole_decoder(const struct pool *pool);

#endif
