/*
 * One agent's full-detail stream as rows: a client joined to a stream reader. When a connection
 * breaks it resumes at the first window that it lacks, or at the start of a restarted agent's.
 */
#ifndef AGENT_HOST_INPUT_LINK_H
#define AGENT_HOST_INPUT_LINK_H

#include "agent/client/client.h"
#include "agent/host/compact/expander.h"
#include "agent/protocol/stream_reader.h"

/* How often a command's own loop should look at its clock. */
enum { LINK_TURN_MS = 100 };

enum link_persistence {
	LINK_ONCE,      /* a broken connection is the end */
	LINK_UNTIL_END, /* reconnects until the agent sends `end` */
	LINK_FOR_EVER,  /* and then waits for another agent there */
};

struct link {
	struct client client;
	struct expander expander;
	struct stream_reader reader;
	enum link_persistence persistence;
	bool is_greeted, has_chosen; /* on this connection: the hello came; the commands went */
	bool expects_refusal;        /* of `compact 3`, which went before the hello came */
	/* Optional. It asks for version 3 of the compact form unless the first is set. */
	bool wants_plain;
	bool wants_second_version; /* from an agent that has no later one, at some cost to it */
	/* Optional. Sees each JSON line of the stream, after the reader. */
	void (*on_line)(struct link *link, const char *line);
};

/*
 * Takes a link that is all zero, and leaves it down, to be opened or to have its client adopt a
 * socket. The pointers must outlive it. Call link_fini() even if it fails.
 */
int link_init(struct link *link, struct loop *loop, const char *name,
	      enum link_persistence persistence, uint64_t patience_ns,
	      struct row_consumer *consumer, struct error *error);

/* Closes it. Also takes a link that is all zero. */
void link_fini(struct link *link);

/* Goes on to another file with the same reader, after stream_reader_end_file(). */
int link_open_next_file(struct link *link, const char *path, struct error *error);

/* Starts on its name, which is an address, or a file, pipe or serial line, or "-". */
int link_open(struct link *link, const struct client_settings *settings, struct error *error);

#endif
