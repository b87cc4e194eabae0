#include "agent/client/remote.h"

#include "agent/protocol/hello.h"
#include "agent/protocol/message.h"
#include "decode/base/clock.h"

enum { ANSWER_SECONDS = 60, TURN_MS = 50 };

#define MESSAGE(type) "{\"type\":\"" type "\""

static const char *after(const char *line, const char *prefix)
{
	return line && !strncmp(line, prefix, strlen(prefix)) ? line + strlen(prefix) : NULL;
}

static void on_line(struct client *client, const char *line)
{
	struct remote *remote = CONTAINER_OF(client, struct remote, client);
	const char *refusal = after(line, MESSAGE("error") ",\"message\":\"");

	if (after(line, STREAM_START)) {
		remote->can_hold = hello_lists(line, FEATURE_HOLD);
		remote->takes_status = hello_lists(line, FEATURE_STATUS);
	}
	remote->has_seen_window |= after(line, MESSAGE("window")) != NULL;
	/*
	 * Setting a mark closes a window. A mark that comes before that window was already in
	 * force.
	 */
	if (after(line, MESSAGE("mark")) && !remote->has_seen_window)
		return;
	if (refusal) {
		size_t ending = strlen("\"}") +
				(message_check(line) == CHECKSUM_ABSENT ? 0 : CHECKSUM_BYTES);

		error_set(&client->problem, "the agent says: %.*s",
			  (int)(strlen(refusal) - min_size(ending, strlen(refusal))), refusal);
		client_hang_up(client, CLIENT_FAILED);
	} else if (after(line, remote->answer) && strstr(line, remote->member)) {
		remote->was_in_vain = strstr(line, "\"kept\":false");
		remote->is_answered = true;
	}
}

static void on_close(struct client *client)
{
	error_set(&client->problem, "the agent stopped before it could %s",
		  CONTAINER_OF(client, struct remote, client)->deed);
	client_hang_up(client, CLIENT_FAILED);
}

/* Sends a command unless it is NULL, and waits for a line that starts with `answer`. */
static int ask(struct remote *remote, const char *command, const char *answer, const char *deed,
	       struct error *error)
{
	uint64_t deadline = monotonic_ns() + ANSWER_SECONDS * NS_PER_SECOND;
	struct client *client = &remote->client;

	remote->answer = answer;
	remote->deed = deed;
	remote->is_answered = false;
	if (command && client->state == CLIENT_UP)
		client_send(client, command);
	while (!remote->is_answered && !client_is_done(client) && monotonic_ns() < deadline)
		loop_turn(client->loop, TURN_MS);
	remote->member[0] = '\0';
	if (remote->is_answered)
		return 0;
	if (client->state == CLIENT_FAILED)
		return fail(error, "%s", client->problem.text);
	return fail(error, "the agent gave no answer in %d seconds", ANSWER_SECONDS);
}

int remote_open(struct remote *remote, const char *address, const struct client_settings *settings,
		struct error *error)
{
	static const struct client_ops ops = { client_confirm, on_line, on_close };

	if (loop_init(&remote->loop, error) ||
	    client_init(&remote->client, &remote->loop, &ops, address, NS_PER_SECOND, error) ||
	    client_dial(&remote->client, settings, error))
		return -1;
	return ask(remote, NULL, STREAM_START, "answer", error);
}

void remote_close(struct remote *remote)
{
	client_fini(&remote->client);
	loop_fini(&remote->loop);
}

/* Ending a mark may bring back the enclosing mark's label, so any label confirms an unmark. */
int remote_mark(struct remote *remote, const char *label, struct error *error)
{
	struct json json = json_start(remote->member, sizeof(remote->member) - 1, NULL);
	char command[COMMAND_MAX_LINE];

	if (*label)
		json_string(&json, "label", label);
	remote->member[json.used] = '\0';
	snprintf(command, sizeof(command), "%s%s\n", *label ? "mark " : "unmark", label);
	return ask(remote, command, MESSAGE("mark"), *label ? "set the mark" : "end the mark",
		   error);
}

int remote_hold(struct remote *remote, const char *label, struct error *error)
{
	char command[COMMAND_MAX_LINE];

	if (!remote->can_hold)
		return remote_mark(remote, label, error);
	snprintf(command, sizeof(command), "hold %s\n", label);
	return ask(remote, command, MESSAGE("marked"), "set the mark", error);
}

int remote_release(struct remote *remote, int status, struct error *error)
{
	char command[COMMAND_MAX_LINE] = "unmark\n";

	if (remote->takes_status)
		snprintf(command, sizeof(command), "unmark %d\n", status);
	if (remote->can_hold)
		return ask(remote, command, MESSAGE("marked"), "end the mark", error);
	return remote_mark(remote, "", error);
}

int remote_trigger(struct remote *remote, struct error *error)
{
	if (ask(remote, "trigger\n", MESSAGE("triggered"), "make the incident", error))
		return -1;
	return remote->was_in_vain ? fail(error, "the agent kept no incident: it has as many as "
						 "--max-incidents allows")
				   : 0;
}
