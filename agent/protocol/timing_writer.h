/*
 * Writes latency, time away and incidents as `detail` lines, in arrays that older readers ignore.
 * An incident is its functions, spans, branches and threads, and then the row that they belong to.
 */
#ifndef AGENT_PROTOCOL_TIMING_WRITER_H
#define AGENT_PROTOCOL_TIMING_WRITER_H

#include "agent/protocol/detail_writer.h"

enum timing_array {
	ARRAY_LATENCY,
	ARRAY_WATCHES,
	ARRAY_AWAY,
	ARRAY_FUNCTIONS,
	ARRAY_SPANS,
	ARRAY_BRANCHES,
	ARRAY_THREADS,
	ARRAY_INCIDENTS,
	TIMING_ARRAYS
};

/* Their names in the stream. */
extern const char *const timing_array_names[TIMING_ARRAYS];

/* What a row of ARRAY_LATENCY measures. The numbers are part of the recording format. */
enum latency_measure { MEASURE_NS, MEASURE_CYCLES, MEASURE_INSTRUCTIONS, MEASURES };

/* The deepest stack that a reader takes. */
enum { INCIDENT_MAX_DEPTH = 512 };

/* As detail_put(), for rows of latency, time away and incidents. Ignores other rows. */
void timing_put(struct detail_writer *writer, const struct row *row);

#endif
