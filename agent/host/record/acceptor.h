/* Where agents that dial the host come in. Each is held until its hello says which session it is.
 */
#ifndef AGENT_HOST_RECORD_ACCEPTOR_H
#define AGENT_HOST_RECORD_ACCEPTOR_H

#include "agent/protocol/address.h"
#include "agent/protocol/stream_reader.h"

enum { ACCEPTOR_MAX_CALLERS = 16 };

struct caller {
	int fd;
	uint64_t deadline;
	struct address address;
	char session[sizeof(((struct stream_reader *)0)->session)];
};

struct acceptor {
	int fd; /* -1 unless it is open */
	struct address address;
	struct caller callers[ACCEPTOR_MAX_CALLERS]; /* further ones wait in the kernel's queue */
	size_t count;
};

/* An agent that dials shows no token, so an address that others can reach needs `allows_anyone`. */
int acceptor_open(struct acceptor *acceptor, const char *address, bool allows_anyone,
		  struct error *error);
void acceptor_close(struct acceptor *acceptor);

/*
 * Gives the next agent whose hello has come, and is still unread in its socket, if there is one.
 * Never blocks. Any other caller is hung up on, with a warning.
 */
bool acceptor_admit(struct acceptor *acceptor, struct caller *agent);

#endif
