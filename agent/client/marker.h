/* Sets or ends a mark on an agent, and waits until that has taken effect. */
#ifndef AGENT_CLIENT_MARKER_H
#define AGENT_CLIENT_MARKER_H

#include "agent/client/client.h"

/*
 * Returns once all trace so far is in a closed window. `label` must pass request_check_label(), or
 * be "" to end the mark. An agent that is not there yet gets a second to appear.
 */
int marker_set(struct loop *loop, const char *address, const struct client_settings *settings,
	       const char *label, struct error *error);

#endif
