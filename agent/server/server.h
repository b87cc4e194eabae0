/* The agent's event loop: listening sockets, the host that it dials, its clients, and signals. */
#ifndef AGENT_SERVER_SERVER_H
#define AGENT_SERVER_SERVER_H

#include "agent/cli/settings.h"
#include "agent/protocol/address.h"
#include "agent/server/peer.h"

enum { SERVER_MAX_LISTENERS = 8, SERVER_SIGNALS = 3 };

struct listener {
	uv_poll_t poll;
	int fd;
	struct address address;
};

struct server {
	uv_loop_t loop;
	uv_async_t wake;
	uv_timer_t tick;
	uv_signal_t signals[SERVER_SIGNALS];
	struct peers peers;
	struct listener listeners[SERVER_MAX_LISTENERS];
	size_t listener_count;
	struct address host;
	uv_poll_t dial;
	int dial_fd; /* -1 unless a connection is being made */
	uint64_t dial_due;
	bool has_warned_of_dial, force_close, is_open;
};

/* Binds the addresses. One that others can reach needs a token or --no-auth. */
int server_init(struct server *server, struct feed *feed, const struct serve_settings *settings,
		struct error *error);

/* Returns once the feed is closed and every client has had its end, or has stopped reading. */
void server_run(struct server *server);

void server_fini(struct server *server);

#endif
