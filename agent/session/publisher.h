/*
 * Turns the decoder's rows into the stream, a window at a time: detail as it comes, and a summary
 * when the window closes. The lines go to the feed and to the recording. For the decoding thread.
 *
 * A ROW_WINDOW closes the window, and needs no number, mark or instructions.
 * It wants full paths. It derives blocks and edges only while someone wants plain lines.
 */
#ifndef AGENT_SESSION_PUBLISHER_H
#define AGENT_SESSION_PUBLISHER_H

#include "agent/compact/packer.h"
#include "agent/protocol/detail_writer.h"
#include "agent/server/feed.h"
#include "agent/session/recording.h"
#include "agent/session/summarizer.h"
#include "decode/model/derive.h"

struct publisher {
	struct row_consumer consumer;
	struct feed *feed;
	uint64_t incidents; /* so far */
	char mark[MARK_MAX_BYTES + 1];
	struct packer *file_packer; /* NULL unless the recording is compact */
	struct packer *feed_packer; /* NULL without CONFIG_COMPACT */

	/* Of the open window; settled at its first row. */
	bool has_rows;
	unsigned feed_forms;               /* enum stream_form: how clients get its detail */
	struct window_consumer *packed[2]; /* the packers that take it, then NULL */
	bool is_plain;                     /* whether anyone gets it as plain lines */
	uint64_t text_lines;               /* of detail, which both forms have */

	struct row_consumer derived;
	struct deriver deriver;
	struct detail_writer detail;
	struct recording recording;
	struct summarizer sums;
};

/*
 * Takes a publisher that is all zero. `recording` may be NULL. `bytes` is for its buffers, the
 * window's profile and the whole session's.
 */
int publisher_init(struct publisher *publisher, struct feed *feed, size_t bytes,
		   const char *recording, bool is_compact, struct error *error);

/*
 * Frees the profiles, and removes a recording that was never committed. Also takes a publisher that
 * is all zero.
 */
void publisher_fini(struct publisher *publisher);

/* Says that the rows from here on are a new decoder's. */
void publisher_change_decoder(struct publisher *publisher);

/* Labels the open window and those after it. */
void publisher_mark(struct publisher *publisher, const char *label);

/* Tells clients that their requests for an incident have been dealt with, and gave this many. */
void publisher_answer_trigger(struct publisher *publisher, uint64_t incidents);

/* Sends `end`, with the failure if there was one, and closes the recording. */
void publisher_end(struct publisher *publisher, const char *failure);

#endif
