#include "agent/client/marker.h"

#include <stdlib.h>

#include "agent/protocol/message.h"
#include "agent/protocol/protocol.h"
#include "decode/base/clock.h"

enum { ANSWER_SECONDS = 60, TURN_MS = 50 };

struct marker {
	struct client client;
	char command[COMMAND_MAX_LINE];
	char member[4 * MARK_MAX_BYTES]; /* the label, as the agent's announcement has it */
};

static const char *after(const char *line, const char *prefix)
{
	return line && !strncmp(line, prefix, strlen(prefix)) ? line + strlen(prefix) : NULL;
}

static void on_connect(struct client *client)
{
	client_confirm(client);
	client_send(client, CONTAINER_OF(client, struct marker, client)->command);
}

static void on_line(struct client *client, const char *line)
{
	const struct marker *marker = CONTAINER_OF(client, struct marker, client);
	const char *refusal = after(line, "{\"type\":\"error\",\"message\":\"");

	if (refusal) {
		size_t ending = strlen("\"}") +
				(message_check(line) == CHECKSUM_ABSENT ? 0 : CHECKSUM_BYTES);

		error_set(&client->problem, "the agent says: %.*s",
			  (int)(strlen(refusal) - min_size(ending, strlen(refusal))), refusal);
		client_hang_up(client, CLIENT_FAILED);
	} else if (after(line, "{\"type\":\"mark\"") && strstr(line, marker->member)) {
		client_hang_up(client, CLIENT_ENDED);
	}
}

static void on_close(struct client *client)
{
	error_set(&client->problem, "the agent stopped before it could set the mark");
	client_hang_up(client, CLIENT_FAILED);
}

static int await_answer(struct client *client, struct error *error)
{
	uint64_t deadline = monotonic_ns() + ANSWER_SECONDS * NS_PER_SECOND;

	while (!client_is_done(client) && monotonic_ns() < deadline)
		loop_turn(client->loop, TURN_MS);
	if (client->state == CLIENT_FAILED)
		return fail(error, "%s", client->problem.text);
	return client->state == CLIENT_ENDED
		       ? 0
		       : fail(error, "the agent gave no answer in %d seconds", ANSWER_SECONDS);
}

int marker_set(struct loop *loop, const char *address, const struct client_settings *settings,
	       const char *label, struct error *error)
{
	static const struct client_ops ops = { on_connect, on_line, on_close };
	struct marker *marker = calloc(1, sizeof(*marker));

	if (!marker)
		return fail(error, "out of memory");

	struct json json = json_start(marker->member, sizeof(marker->member) - 1, NULL);

	json_string(&json, "label", label);
	snprintf(marker->command, sizeof(marker->command), "%s%s\n", *label ? "mark " : "unmark",
		 label);

	bool has_failed = client_init(&marker->client, loop, &ops, address, NS_PER_SECOND, error) ||
			  client_dial(&marker->client, settings, error) ||
			  await_answer(&marker->client, error);

	client_fini(&marker->client);
	free(marker);
	return has_failed ? -1 : 0;
}
