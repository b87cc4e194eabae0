/*
 * Asks an agent to do one thing, and waits until it has. An agent that is not there yet gets a
 * second to appear.
 */
#ifndef AGENT_CLIENT_REMOTE_H
#define AGENT_CLIENT_REMOTE_H

#include "agent/client/client.h"
#include "agent/protocol/protocol.h"

/* A connection to an agent. It must start as zeros. */
struct remote {
	struct loop loop;
	struct client client;
	bool can_hold, takes_status; /* the agent lists those features */
	bool has_seen_window, is_answered;
	const char *answer;              /* how the awaited line starts */
	char member[4 * MARK_MAX_BYTES]; /* what else that line has in it */
	const char *deed;                /* what was asked, for a message */
	bool was_in_vain;
};

/* Connects. `address` must outlive the remote. Call remote_close() even if this fails. */
int remote_open(struct remote *remote, const char *address, const struct client_settings *settings,
		struct error *error);

/* Closes the connection, which ends a held mark. */
void remote_close(struct remote *remote);

/*
 * Each of these returns once all trace so far is in a closed window. `label` must pass
 * request_check_label(), or for remote_mark() be "" to end the mark. A held mark lasts until
 * remote_release(), which gives the status of its command, or until this process ends.
 */
int remote_mark(struct remote *remote, const char *label, struct error *error);
int remote_hold(struct remote *remote, const char *label, struct error *error);
int remote_release(struct remote *remote, int status, struct error *error);

/* Returns once the trace so far is an incident in a closed window. Fails if none was kept. */
int remote_trigger(struct remote *remote, struct error *error);

#endif
