/*
 * Turns the full-detail stream back into rows, a whole window at a time: ROW_WINDOW first, and
 * ROW_TOTALS last. A window that is cut off gives nothing. One whose detail is missing gives only
 * its totals, under no owner, and counts as missed.
 *
 * Whatever shows that the stream is not whole (a wrong checksum, an absent window, a restart, an
 * agent's error, no `end`) becomes loss or a shortfall in a ROW_TOTALS, which may stand alone.
 *
 * A hostile stream can make it skip and count lines, but not crash or grow past a fixed size.
 * Several streams may follow each other, each from its hello.
 */
#ifndef AGENT_PROTOCOL_STREAM_READER_H
#define AGENT_PROTOCOL_STREAM_READER_H

#include "agent/protocol/detail_reader.h"

#define STREAM_MAX_WINDOW_BYTES ((size_t)128 << 20)

enum { SESSION_SIZE = 32 };

struct stream_reader {
	struct row_consumer *consumer;
	struct json_tokener *tokener;
	struct detail_reader detail;
	char *pending; /* the open window's detail lines, each terminated */
	size_t pending_size, pending_room;
	uint64_t pending_lines;
	uint64_t damaged;   /* lines, since the last totals */
	bool has_checksums; /* so a line without one is damaged */

	/* These may be set before the first line. */
	bool skips_detail;       /* only count detail lines, and give no rows of them */
	size_t max_window_bytes; /* of detail; a larger window gives only its totals */

	/* For the caller. */
	bool has_hello, has_ended, is_live;
	char session[SESSION_SIZE]; /* differs when the agent has been restarted */
	struct json_object *hello;  /* the last one, or NULL */
	uint64_t hellos;
	uint64_t next_window; /* of this session, or 0 before its first */
	bool is_broken;       /* the stream is damaged, or lacks what no message accounts for */
};

/* `consumer` must outlive it. A failure, for lack of memory, leaves nothing held. */
int stream_reader_init(struct stream_reader *reader, struct row_consumer *consumer,
		       struct error *error);

/* Frees what it holds. Also takes a reader that is all zero. */
void stream_reader_fini(struct stream_reader *reader);

/*
 * Takes one line, or NULL for one that was too long. Fails only if reading on is pointless: the
 * agent has refused, or speaks a later protocol.
 */
int stream_reader_take(struct stream_reader *reader, const char *line, struct error *error);

/* Call when no more will come. Drops an open window, and sends the last of the loss. */
void stream_reader_finish(struct stream_reader *reader);

/*
 * The same when the user stops listening. That leaves a live run whole for the time that it was
 * followed, but not a replay.
 */
void stream_reader_leave(struct stream_reader *reader);

#endif
