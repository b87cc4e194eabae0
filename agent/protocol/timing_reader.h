/* Turns what agent/protocol/timing_writer.h wrote back into rows, trusting nothing in it. */
#ifndef AGENT_PROTOCOL_TIMING_READER_H
#define AGENT_PROTOCOL_TIMING_READER_H

#include <json-c/json.h>

#include "decode/model/row.h"

/* A reader that is all zero is ready. */
struct timing_reader {
	/* The rows of an incident that has yet to come, by array; NULL if there are none. */
	struct json_object *functions, *spans, *branches, *threads;
};

/*
 * Gives the rows of one message to the consumer. Returns how many made no sense, and were skipped.
 */
uint64_t timing_reader_take(struct timing_reader *reader, struct json_object *message,
			    struct row_consumer *consumer);

/* Drops the parts of an unfinished incident, after which it holds nothing. */
void timing_reader_clear(struct timing_reader *reader);

#endif
