/* Where agents that dial the host come in. Each is held until its hello says which session it is.
 */
#ifndef AGENT_RECORD_DOORWAY_H
#define AGENT_RECORD_DOORWAY_H

#include "agent/client/stream_reader.h"
#include "agent/stream/address.h"

enum { DOORWAY_MAX_CALLERS = 16 };

struct caller {
	int fd;
	uint64_t deadline;
	struct address address;
	char session[sizeof(((struct stream_reader *)0)->session)];
};

struct doorway {
	int fd; /* -1 unless it is open */
	struct address address;
	struct caller callers[DOORWAY_MAX_CALLERS]; /* further ones wait in the kernel's queue */
	size_t count;
};

/* An agent that dials shows no token, so an address that others can reach needs `allows_anyone`. */
int doorway_open(struct doorway *doorway, const char *address, bool allows_anyone,
		 struct error *error);
void doorway_close(struct doorway *doorway);

/*
 * Gives the next agent whose hello has come, and is still unread in its socket, if there is one.
 * Never blocks. Any other caller is hung up on, with a warning.
 */
bool doorway_admit(struct doorway *doorway, struct caller *agent);

#endif
