/*
 * Asks an agent to do one thing, and waits until it has. An agent that is not there yet gets a
 * second to appear.
 */
#ifndef AGENT_CLIENT_REMOTE_H
#define AGENT_CLIENT_REMOTE_H

#include "agent/client/client.h"

/*
 * Returns once all trace so far is in a closed window. `label` must pass request_check_label(), or
 * be "" to end the mark.
 */
int remote_mark(struct loop *loop, const char *address, const struct client_settings *settings,
		const char *label, struct error *error);

/* Returns once the trace so far is an incident in a closed window. Fails if none was kept. */
int remote_trigger(struct loop *loop, const char *address, const struct client_settings *settings,
		   struct error *error);

#endif
