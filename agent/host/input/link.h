/*
 * The host's end of one agent's full-detail stream, for a caller with its own poll() loop. It never
 * blocks. When a connection breaks it dials again, and resumes at the first window that it lacks.
 */
#ifndef AGENT_HOST_INPUT_LINK_H
#define AGENT_HOST_INPUT_LINK_H

#include <poll.h>

#include "agent/client/connection.h"
#include "agent/protocol/address.h"
#include "agent/protocol/stream_reader.h"
#include "agent/protocol/token.h"

enum link_state {
	LINK_DOWN, /* until the next dial, or until the agent dials */
	LINK_DIALLING,
	LINK_UP,
	LINK_ENDED,  /* by the agent, or at the end of a file */
	LINK_FAILED, /* for good: refused, or no coretap stream */
};

enum { LINK_POLL_MS = 100 }; /* call link_advance() at least this often */

struct link {
	const char *name;
	enum link_state state;
	struct error problem; /* why it is down, or has failed */
	uint64_t down_since;  /* monotonic; 0 while a stream is coming */
	struct stream_reader reader;

	/* Optional. Sees each line of the stream, after the reader. */
	void (*on_line)(struct link *link, const char *line);
	bool skips_detail; /* the reader gets only the windows' totals */

	bool dials, is_file;
	struct address address;
	struct token token;
	uint64_t due;
	struct connection connection;
};

/* Makes one that is down. `name` must outlive it. */
int link_init(struct link *link, const char *name, struct row_consumer *consumer,
	      struct error *error);
void link_fini(struct link *link);

/* Starts on its name, which is an address, or a file, pipe or serial line, or "-". */
int link_open(struct link *link, const struct client_settings *settings, struct error *error);

/* Takes over a socket that the agent dialled, in place of any other. */
void link_adopt(struct link *link, int fd);

/* Dials again after the end, in case another agent starts there. */
void link_revive(struct link *link);

/* What to wait for; the descriptor is -1 if there is nothing. */
struct pollfd link_pollfd(const struct link *link);

/* Takes what has come, for a bounded time. */
void link_advance(struct link *link);

/* From now on, SIGINT, SIGTERM and SIGHUP only set the flag that this returns. */
const volatile int *catch_stop_signals(void);

#endif
