/* Turns the working tables' counts into rows. */
#ifndef DECODE_COUNT_EMIT_H
#define DECODE_COUNT_EMIT_H

#include "decode/count/counters.h"

/*
 * Sends one batch and zeroes the counts; the tables keep their rows. `index_base` is added to
 * indexes, so that several decoders can share a consumer.
 */
void emit_counts(struct counters *counters, struct row_consumer *consumer, uint32_t index_base);

/* The same for the call nodes alone. */
void emit_calls(struct counters *counters, struct row_consumer *consumer, uint32_t index_base);

#endif
