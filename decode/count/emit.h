/*
 * Turns the counts into full path rows, and the edge and block rows that do not follow from those.
 */
#ifndef DECODE_COUNT_EMIT_H
#define DECODE_COUNT_EMIT_H

#include "decode/count/counters.h"

/* Sends all counts within the present batch, and zeroes them. The graph keeps its nodes. */
void emit_counts(struct counters *counters);

/* Sends the extras alone, as a batch of their own, and empties their table. */
void emit_extras(struct counters *counters);

#endif
