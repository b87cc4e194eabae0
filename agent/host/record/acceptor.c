#include "agent/host/record/acceptor.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/cli/command.h"
#include "agent/protocol/protocol.h"
#include "decode/base/clock.h"

#define HELLO_NS (5 * NS_PER_SECOND)

enum greeting { GREETING_AWAITED, GREETING_HEARD, GREETING_WRONG };

static void on_accept(struct listener *listener, int fd, const struct address *from)
{
	struct acceptor *acceptor = CONTAINER_OF(listener, struct acceptor, listener);

	if (acceptor->count == ACCEPTOR_MAX_PENDING)
		close(fd);
	else
		acceptor->pending[acceptor->count++] =
			(struct pending_agent){ fd, monotonic_ns() + HELLO_NS, *from, "" };
}

int acceptor_open(struct acceptor *acceptor, struct loop *loop, const char *address,
		  bool allows_anyone, struct error *error)
{
	*acceptor = (struct acceptor){ .listener.on_accept = on_accept };
	if (address_resolve(&acceptor->listener.address, address, error))
		return -1;
	if (!allows_anyone && !address_is_local(&acceptor->listener.address))
		return fail(error,
			    "anyone who can reach %s could write to the recording; listen on "
			    "loopback or a Unix socket, or give --no-auth",
			    address);
	return listener_open(&acceptor->listener, loop, error);
}

void acceptor_close(struct acceptor *acceptor)
{
	while (acceptor->count)
		close(acceptor->pending[--acceptor->count].fd);
	listener_close(&acceptor->listener);
}

static enum greeting peek_hello(struct pending_agent *agent)
{
	char line[KIB] = "";
	ssize_t size = recv(agent->fd, line, sizeof(line) - 1, MSG_PEEK);
	char *end = strchr(line, '\n');

	if (!end)
		return (size > 0 || (size < 0 && errno == EAGAIN)) &&
				       monotonic_ns() < agent->deadline
			       ? GREETING_AWAITED
			       : GREETING_WRONG;
	*end = '\0';

	struct json_object *hello = json_tokener_parse(line);
	const char *session = json_object_get_string(json_object_object_get(hello, "session"));
	bool is_hello = session && !strncmp(line, STREAM_START, strlen(STREAM_START));

	if (is_hello)
		snprintf(agent->session, sizeof(agent->session), "%s", session);
	json_object_put(hello);
	return is_hello ? GREETING_HEARD : GREETING_WRONG;
}

bool acceptor_admit(struct acceptor *acceptor, struct pending_agent *agent)
{
	for (size_t i = acceptor->count; i--;) {
		enum greeting greeting = peek_hello(&acceptor->pending[i]);

		if (greeting == GREETING_AWAITED)
			continue;
		*agent = acceptor->pending[i];
		acceptor->pending[i] = acceptor->pending[--acceptor->count];
		if (greeting == GREETING_HEARD)
			return true;
		log_warning("hung up on a connection that is no coretap agent");
		close(agent->fd);
	}
	return false;
}
