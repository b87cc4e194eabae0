/* The agent's clients: their commands in, and the feed out. For the loop's thread. */
#ifndef AGENT_SERVER_PEER_H
#define AGENT_SERVER_PEER_H

#include <uv.h>

#include "agent/net/allowance.h"
#include "agent/net/token.h"
#include "agent/server/feed.h"

/* What all peers share. */
struct peers {
	uv_loop_t *loop;
	struct feed *feed;
	struct token token;
	struct peer *first;
	size_t count, limit;
	struct allowance resends; /* of the history */
	bool has_dialled;         /* one of them is a connection that the agent made */
	bool has_triggers;        /* the session keeps what an incident needs */
	bool has_samples;         /* the session can make them */
};

/*
 * Takes over a connected socket. A host that the agent dialled needs no token. With no slot free,
 * one is taken from a client that has hung up or shown no token; failing that, this one is refused.
 */
void peers_add(struct peers *peers, int fd, bool is_dialled);

/* Sends each what it can take now, and closes those that are done or out of time. */
void peers_serve(struct peers *peers);

/* Closes all, whatever they still lack. */
void peers_drop(struct peers *peers);

#endif
