/* A peer is the agent's end of one client's connection. For the loop's thread. */
#ifndef AGENT_SERVER_PEER_H
#define AGENT_SERVER_PEER_H

#include <uv.h>

#include "agent/compact/tailor.h"
#include "agent/net/allowance.h"
#include "agent/server/access.h"
#include "agent/server/feed.h"
#include "agent/server/marks.h"

/* What all peers share. */
struct peers {
	uv_loop_t *loop;
	struct feed *feed;
	struct access access;
	struct marks marks;
	struct peer *first;       /* the newest */
	size_t limit;             /* of admitted peers */
	struct allowance resends; /* of the history */
	bool has_dialled;         /* a peer is a connection that the agent made */
	bool rests_when_alone;    /* the feed rests when the last client leaves */
};

enum { REPLY_BYTES = 1024 };

enum peer_state {
	PEER_UNAUTHORISED,
	PEER_CHOOSING,
	PEER_SUBSCRIBED,
	PEER_HOLDING, /* a mark; it is sent nothing but the answers to its own commands */
	PEER_LEAVING,
};

struct peer {
	uv_poll_t poll;
	int fd;
	struct peers *peers;
	struct peer *next;
	enum peer_state state;
	bool is_dialled, has_slot, has_hung_up, is_lossless;
	uint64_t since;          /* when the peer entered its state, or last took bytes */
	bool wants_subscription; /* and waits for its turn at the history */
	struct allowance reads;
	enum channel channel;
	uint64_t first_window;
	uint32_t sample_period;
	struct subscriber stream, samples;
	struct tailor tailor;
	bool owes_announcement;
	size_t received, sent, filled;
	struct mark_scope scope;
	bool awaits_mark;        /* the peer is owed an answer to hold or unmark */
	unsigned mark_ticket;    /* from requests_add_mark() */
	char reply[REPLY_BYTES]; /* a message that waits for the end of the line in progress */
	char input[COMMAND_MAX_LINE];
	char output[TAILOR_BYTES];
};

static inline void peer_set_state(struct peer *peer, enum peer_state state)
{
	peer->state = state;
	peer->since = uv_now(peer->peers->loop);
}

/* Whether the peer needs the agent to trace. */
static inline bool peer_is_served(const struct peer *peer)
{
	return peer->state == PEER_SUBSCRIBED || peer->state == PEER_HOLDING;
}

#endif
