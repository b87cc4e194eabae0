/* Sends the stream to standard output, on a thread of its own: a serial line may be very slow. */
#ifndef AGENT_SERVER_PIPE_WRITER_H
#define AGENT_SERVER_PIPE_WRITER_H

#include "agent/compact/tailor.h"
#include "agent/server/feed.h"
#include "decode/base/error.h"

struct pipe_writer {
	struct feed *feed; /* NULL unless the writer was started */
	struct subscriber subscriber;
	struct tailor tailor;
	pthread_t thread;
	atomic_uint writes;
	atomic_bool is_done;
	int failure; /* errno */
};

/* If the output fails, as when ssh goes away, it stops the feed. */
int pipe_writer_start(struct pipe_writer *writer, struct feed *feed, enum channel channel,
		      bool is_compact, struct error *error);

/* Waits, once the feed is closed, for as long as the output moves. */
int pipe_writer_finish(struct pipe_writer *writer, struct error *error);

#endif
