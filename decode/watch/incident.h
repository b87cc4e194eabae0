/* Makes an incident's row from the flight recorder. */
#ifndef DECODE_WATCH_INCIDENT_H
#define DECODE_WATCH_INCIDENT_H

#include "decode/watch/branch_history.h"
#include "decode/watch/call_log.h"

struct incident_source {
	const struct counters *counters;
	const struct call_log *log;
	uint64_t first;   /* the log's first entry that belongs to it, kept or not */
	bool is_one_call; /* that entry begins the call, and the one before `end` ends it */
	uint64_t end;
	bool has_all_threads; /* and not only the row's */
	uint32_t node;        /* the stack at the trigger, or 0 */
	const struct branch_history *branches;
	unsigned max_spans;
};

/*
 * Completes `row`, which says what the trigger was and whose, and sends it. The memory for its
 * lists is taken for the call. Returns -1, having sent nothing, if that is short.
 */
int incident_send(struct incident_row *row, const struct incident_source *source,
		  struct row_consumer *consumer);

/* Names a function of the counters. The strings last until those are next compacted. */
struct named_function named_function_of(const struct counters *counters, uint32_t number);

#endif
