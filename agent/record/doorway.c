#include "agent/record/doorway.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/cli/command.h"
#include "agent/stream/protocol.h"
#include "decode/base/clock.h"

#define HELLO_NS (5 * NS_PER_SECOND)

enum greeting { GREETING_AWAITED, GREETING_HEARD, GREETING_WRONG };

int doorway_open(struct doorway *doorway, const char *address, bool allows_anyone,
		 struct error *error)
{
	char text[NAME_MAX_BYTES];

	*doorway = (struct doorway){ .fd = -1 };
	if (address_resolve(&doorway->address, address, error))
		return -1;
	if (!allows_anyone && !address_is_local(&doorway->address))
		return fail(error,
			    "anyone who can reach %s could write to the recording; listen on "
			    "loopback or a Unix socket, or give --no-auth",
			    address);
	doorway->fd = address_listen(&doorway->address, error);
	if (doorway->fd < 0)
		return -1;
	say("listening at %s", address_describe(&doorway->address, text, sizeof(text)));
	return 0;
}

void doorway_close(struct doorway *doorway)
{
	if (doorway->fd < 0)
		return;
	while (doorway->count)
		close(doorway->callers[--doorway->count].fd);
	close(doorway->fd);
	address_unlink(&doorway->address);
	doorway->fd = -1;
}

static void accept_callers(struct doorway *doorway)
{
	while (doorway->count < DOORWAY_MAX_CALLERS) {
		struct caller *caller = &doorway->callers[doorway->count];

		*caller = (struct caller){ .deadline = monotonic_ns() + HELLO_NS,
					   .address = { .size = sizeof(caller->address.socket),
							.text = "agent" } };
		caller->fd = accept4(doorway->fd, (struct sockaddr *)&caller->address.socket,
				     &caller->address.size, SOCK_CLOEXEC | SOCK_NONBLOCK);
		if (caller->fd < 0)
			return;
		doorway->count++;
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

bool doorway_admit(struct doorway *doorway, struct caller *agent)
{
	if (doorway->fd >= 0)
		accept_callers(doorway);
	for (size_t i = doorway->count; i--;) {
		enum greeting greeting = hear(&doorway->callers[i]);

		if (greeting == GREETING_AWAITED)
			continue;
		*agent = doorway->callers[i];
		doorway->callers[i] = doorway->callers[--doorway->count];
		if (greeting == GREETING_HEARD)
			return true;
		say_warning("hung up on a caller that is no coretap agent");
		close(agent->fd);
	}
	return false;
}
