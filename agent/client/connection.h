/* The reading end of a stream: an agent's socket, a recording, or a pipe. Needs no JSON parser. */
#ifndef AGENT_CLIENT_CONNECTION_H
#define AGENT_CLIENT_CONNECTION_H

#include <stdbool.h>
#include <stddef.h>

#include "agent/cli/settings.h"

/* Far more than an agent of today writes, to leave later ones room. */
enum { CONNECTION_MAX_LINE = 64 << 10 };

struct connection {
	int fd;
	size_t start, end;
	bool is_skipping; /* the rest of a line that is too long */
	char buffer[CONNECTION_MAX_LINE];
};

enum line_result { LINE_FAILED = -1, LINE_END, LINE_READ, LINE_NOT_YET, LINE_TOO_LONG };

/* Takes over `fd`. */
void connection_adopt(struct connection *connection, int fd);

/*
 * Dials an agent and sends the token, if there is one, and `commands`, each ending in a newline. An
 * agent that is not there yet gets `patience_ms` to appear.
 */
int connection_open(struct connection *connection, const char *address,
		    const struct client_settings *settings, const char *commands,
		    unsigned patience_ms, struct error *error);
void connection_close(struct connection *connection);

/*
 * Sets `*line` to the next whole line, without its ending, valid until the next call. Waits up to
 * `wait_ms` (-1: for ever), or until a signal. A last line that has no newline is dropped.
 */
enum line_result connection_read(struct connection *connection, char **line, int wait_ms,
				 struct error *error);

#endif
