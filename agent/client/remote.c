#include "agent/client/remote.h"

#include "agent/protocol/message.h"
#include "agent/protocol/protocol.h"
#include "decode/base/clock.h"

enum { ANSWER_SECONDS = 60, TURN_MS = 50 };

/* It is large, so it starts as zeros: clang stores the whole of any other initial value. */
struct exchange {
	struct client client;
	char command[COMMAND_MAX_LINE];
	const char *answer;              /* how the awaited line starts */
	char member[4 * MARK_MAX_BYTES]; /* and what else it has in it */
	const char *deed;                /* for a message */
	bool was_in_vain;
};

static const char *after(const char *line, const char *prefix)
{
	return line && !strncmp(line, prefix, strlen(prefix)) ? line + strlen(prefix) : NULL;
}

static void on_connect(struct client *client)
{
	client_confirm(client);
	client_send(client, CONTAINER_OF(client, struct exchange, client)->command);
}

static void on_line(struct client *client, const char *line)
{
	struct exchange *exchange = CONTAINER_OF(client, struct exchange, client);
	const char *refusal = after(line, "{\"type\":\"error\",\"message\":\"");

	if (refusal) {
		size_t ending = strlen("\"}") +
				(message_check(line) == CHECKSUM_ABSENT ? 0 : CHECKSUM_BYTES);

		error_set(&client->problem, "the agent says: %.*s",
			  (int)(strlen(refusal) - min_size(ending, strlen(refusal))), refusal);
		client_hang_up(client, CLIENT_FAILED);
	} else if (after(line, exchange->answer) && strstr(line, exchange->member)) {
		exchange->was_in_vain = strstr(line, "\"kept\":false");
		client_hang_up(client, CLIENT_ENDED);
	}
}

static void on_close(struct client *client)
{
	error_set(&client->problem, "the agent stopped before it could %s",
		  CONTAINER_OF(client, struct exchange, client)->deed);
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

static int ask(struct loop *loop, const char *address, const struct client_settings *settings,
	       struct exchange *exchange, struct error *error)
{
	static const struct client_ops ops = { on_connect, on_line, on_close };
	bool has_failed =
		client_init(&exchange->client, loop, &ops, address, NS_PER_SECOND, error) ||
		client_dial(&exchange->client, settings, error) ||
		await_answer(&exchange->client, error);

	client_fini(&exchange->client);
	return has_failed ? -1 : 0;
}

int remote_mark(struct loop *loop, const char *address, const struct client_settings *settings,
		const char *label, struct error *error)
{
	struct exchange exchange = { 0 };
	struct json json = json_start(exchange.member, sizeof(exchange.member) - 1, NULL);

	exchange.answer = "{\"type\":\"mark\"";
	exchange.deed = "set the mark";
	json_string(&json, "label", label);
	snprintf(exchange.command, sizeof(exchange.command), "%s%s\n", *label ? "mark " : "unmark",
		 label);
	return ask(loop, address, settings, &exchange, error);
}

int remote_trigger(struct loop *loop, const char *address, const struct client_settings *settings,
		   struct error *error)
{
	struct exchange exchange = { 0 };

	snprintf(exchange.command, sizeof(exchange.command), "trigger\n");
	exchange.answer = "{\"type\":\"triggered\"";
	exchange.deed = "make the incident";
	if (ask(loop, address, settings, &exchange, error))
		return -1;
	return exchange.was_in_vain ? fail(error, "the agent kept no incident: it has as many as "
						  "--max-incidents allows")
				    : 0;
}
