/* Turns `detail` messages back into rows, trusting nothing in them. */
#ifndef AGENT_PROTOCOL_DETAIL_READER_H
#define AGENT_PROTOCOL_DETAIL_READER_H

#include <json-c/json.h>

#include "agent/protocol/timing_reader.h"
#include "decode/base/table.h"
#include "decode/model/row.h"

struct detail_reader {
	struct table images, functions; /* by index, as declared in this window */
	struct timing_reader timing;
	uint64_t instructions; /* in the owner rows so far */
	uint64_t damaged;      /* rows that made no sense, and were skipped */
};

/* Returns non-zero if memory is short. Call detail_reader_fini() either way. */
int detail_reader_init(struct detail_reader *reader);

/* Frees the tables. Also takes a reader that is all zero. */
void detail_reader_fini(struct detail_reader *reader);

/* Forgets the declarations and the counts. */
void detail_reader_next_window(struct detail_reader *reader);

/*
 * Gives the rows of one message to the consumer. Arrays that it does not know, and further elements
 * in rows, are left for later versions.
 */
void detail_reader_take(struct detail_reader *reader, struct json_object *message,
			struct row_consumer *consumer);

#endif
