#include "agent/client/connection.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/protocol/address.h"
#include "agent/protocol/protocol.h"
#include "agent/protocol/token.h"

enum { CONNECT_MS = 10000, RETRY_MS = 20 };

void connection_adopt(struct connection *connection, int fd)
{
	connection->fd = fd;
	connection->start = connection->end = 0;
	connection->is_skipping = false;
}

int connection_open(struct connection *connection, const char *address_text,
		    const struct client_settings *settings, const char *commands,
		    unsigned patience_ms, struct error *error)
{
	char opening[2 * COMMAND_MAX_LINE];
	struct address address;
	struct token token;
	int fd;

	connection_adopt(connection, -1);
	if (token_read(&token, settings->token_file, error) ||
	    address_resolve(&address, address_text, error))
		return -1;
	for (unsigned waited = 0; (fd = address_connect(&address, CONNECT_MS, error)) < 0;
	     waited += RETRY_MS) {
		if (waited >= patience_ms ||
		    (errno != ENOENT && errno != ECONNREFUSED && errno != EAGAIN))
			return -1;
		poll(NULL, 0, RETRY_MS);
	}
	connection->fd = fd;
	snprintf(opening, sizeof(opening), "%s%s%s%s", token.text[0] ? "auth " : "", token.text,
		 token.text[0] ? "\n" : "", commands);
	/* If this fails the agent has hung up, and its reason is there to be read. */
	send(fd, opening, strlen(opening), MSG_NOSIGNAL);
	return 0;
}

void connection_close(struct connection *connection)
{
	if (connection->fd >= 0)
		close(connection->fd);
	connection->fd = -1;
}

static bool take_line(struct connection *connection, char **line)
{
	for (char *newline; (newline = memchr(connection->buffer + connection->start, '\n',
					      connection->end - connection->start));) {
		bool is_wanted = !connection->is_skipping;

		*line = connection->buffer + connection->start;
		connection->start = (size_t)(newline + 1 - connection->buffer);
		connection->is_skipping = false;
		/* A serial line or adb turns each newline into CR LF. */
		while (newline > *line && newline[-1] == '\r')
			newline--;
		*newline = '\0';
		if (is_wanted)
			return true;
	}
	connection->end = connection->is_skipping ? 0 : connection->end - connection->start;
	memmove(connection->buffer, connection->buffer + connection->start, connection->end);
	connection->start = 0;
	return false;
}

enum line_result connection_read(struct connection *connection, char **line, int wait_ms,
				 struct error *error)
{
	while (!take_line(connection, line)) {
		if (connection->end == sizeof(connection->buffer)) {
			connection->is_skipping = true;
			return LINE_TOO_LONG;
		}
		if (poll(&(struct pollfd){ connection->fd, POLLIN, 0 }, 1, wait_ms) <= 0)
			return LINE_NOT_YET;

		ssize_t got = read(connection->fd, connection->buffer + connection->end,
				   sizeof(connection->buffer) - connection->end);

		if (got < 0 && (errno == EINTR || errno == EAGAIN))
			return LINE_NOT_YET;
		if (got <= 0)
			return got && errno != ECONNRESET ? fail(error, "%s", strerror(errno))
							  : LINE_END;
		connection->end += (size_t)got;
		/* The caller gets to look at its clock, however slowly the bytes come. */
		if (connection->is_skipping || wait_ms >= 0)
			return take_line(connection, line) ? LINE_READ : LINE_NOT_YET;
	}
	return LINE_READ;
}
