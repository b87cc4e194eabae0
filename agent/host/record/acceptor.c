#include "agent/host/record/acceptor.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/cli/command.h"
#include "agent/protocol/protocol.h"
#include "decode/base/clock.h"

#define HELLO_NS (5 * NS_PER_SECOND)

enum greeting { GREETING_AWAITED, GREETING_HEARD, GREETING_WRONG };

int acceptor_open(struct acceptor *acceptor, const char *address, bool allows_anyone,
		  struct error *error)
{
	char text[NAME_MAX_BYTES];

	*acceptor = (struct acceptor){ .fd = -1 };
	if (address_resolve(&acceptor->address, address, error))
		return -1;
	if (!allows_anyone && !address_is_local(&acceptor->address))
		return fail(error,
			    "anyone who can reach %s could write to the recording; listen on "
			    "loopback or a Unix socket, or give --no-auth",
			    address);
	acceptor->fd = address_listen(&acceptor->address, error);
	if (acceptor->fd < 0)
		return -1;
	log_message("listening at %s", address_describe(&acceptor->address, text, sizeof(text)));
	return 0;
}

void acceptor_close(struct acceptor *acceptor)
{
	if (acceptor->fd < 0)
		return;
	while (acceptor->count)
		close(acceptor->callers[--acceptor->count].fd);
	close(acceptor->fd);
	address_unlink(&acceptor->address);
	acceptor->fd = -1;
}

static void accept_callers(struct acceptor *acceptor)
{
	while (acceptor->count < ACCEPTOR_MAX_CALLERS) {
		struct caller *caller = &acceptor->callers[acceptor->count];

		*caller = (struct caller){ .deadline = monotonic_ns() + HELLO_NS,
					   .address = { .size = sizeof(caller->address.socket),
							.text = "agent" } };
		caller->fd = accept4(acceptor->fd, (struct sockaddr *)&caller->address.socket,
				     &caller->address.size, SOCK_CLOEXEC | SOCK_NONBLOCK);
		if (caller->fd < 0)
			return;
		acceptor->count++;
	}
}

static enum greeting hear(struct caller *caller)
{
	char line[KIB] = "";
	ssize_t size = recv(caller->fd, line, sizeof(line) - 1, MSG_PEEK);
	char *end = strchr(line, '\n');

	if (!end)
		return (size > 0 || (size < 0 && errno == EAGAIN)) &&
				       monotonic_ns() < caller->deadline
			       ? GREETING_AWAITED
			       : GREETING_WRONG;
	*end = '\0';

	struct json_object *hello = json_tokener_parse(line);
	const char *session = json_object_get_string(json_object_object_get(hello, "session"));
	bool is_hello = session && !strncmp(line, STREAM_START, strlen(STREAM_START));

	if (is_hello)
		snprintf(caller->session, sizeof(caller->session), "%s", session);
	json_object_put(hello);
	return is_hello ? GREETING_HEARD : GREETING_WRONG;
}

bool acceptor_admit(struct acceptor *acceptor, struct caller *agent)
{
	if (acceptor->fd >= 0)
		accept_callers(acceptor);
	for (size_t i = acceptor->count; i--;) {
		enum greeting greeting = hear(&acceptor->callers[i]);

		if (greeting == GREETING_AWAITED)
			continue;
		*agent = acceptor->callers[i];
		acceptor->callers[i] = acceptor->callers[--acceptor->count];
		if (greeting == GREETING_HEARD)
			return true;
		log_warning("hung up on a caller that is no coretap agent");
		close(agent->fd);
	}
	return false;
}
