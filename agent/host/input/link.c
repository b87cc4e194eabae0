#include "agent/host/input/link.h"

#include <inttypes.h>
#include <unistd.h>

#include "agent/protocol/hello.h"

#define CHOICE "detail\nlossless\n"
#define FORM "compact 3\n"
#define ERROR_START "{\"type\":\"error\",\"message\":\""

/*
 * Where to resume depends on whether it is the same session, which only its hello says. The first
 * connection cannot wait for that, as an agent sends summaries to a client that is slow to choose.
 */
static void on_connect(struct client *client)
{
	struct link *link = CONTAINER_OF(client, struct link, client);

	link->is_greeted = false;
	link->has_chosen = !link->reader.has_hello;
	link->expects_refusal = link->has_chosen && !link->wants_plain;
	if (link->has_chosen)
		client_send(client, link->wants_plain ? CHOICE : FORM CHOICE);
	if (link->persistence == LINK_ONCE)
		client_confirm(client);
}

static void take_hello(struct link *link, const char *hello)
{
	bool has_third_version = hello_lists(hello, FEATURE_COMPACT_3);
	char commands[COMMAND_MAX_LINE];

	link->is_greeted = true;
	link->expects_refusal &= !has_third_version;
	client_confirm(&link->client);
	if (link->client.is_file)
		return;
	if (link->wants_second_version && !link->wants_plain && !has_third_version &&
	    strstr(hello, "\"offers_compact\":true"))
		client_send(&link->client, "compact\n");
	if (link->has_chosen)
		return;
	snprintf(commands, sizeof(commands), "%s" CHOICE "resume %" PRIu64 "\n",
		 has_third_version && !link->wants_plain ? FORM : "",
		 max64(link->reader.next_window, 1));
	client_send(&link->client, commands);
	link->has_chosen = true;
}

static bool may_reconnect(const struct link *link)
{
	return !link->client.is_file && link->persistence != LINK_ONCE;
}

/* An agent with no slot free refuses before its hello, and may have one later. */
static void take_refusal(struct link *link)
{
	error_prefix(&link->client.problem, "%s", link->client.name);
	client_hang_up(&link->client, may_reconnect(link) &&
						      link->client.problem.code == ERROR_REFUSED &&
						      !link->is_greeted
					      ? CLIENT_DOWN
					      : CLIENT_FAILED);
}

/* An agent from before version 3 refuses the command in one of two ways, and carries on. */
static bool is_expected_refusal(struct link *link, const char *line)
{
	bool is_it = link->expects_refusal && line &&
		     (strstr(line, ERROR_START "compact takes no argument") ||
		      strstr(line, ERROR_START "unknown command"));

	link->expects_refusal &= !is_it;
	return is_it;
}

static void on_expanded(struct expander *expander, const char *line)
{
	struct link *link = CONTAINER_OF(expander, struct link, expander);
	struct client *client = &link->client;
	uint64_t hellos = link->reader.hellos;

	/* One frame gives many lines, and any of them may end the connection. */
	if (client->state != CLIENT_UP || (line && !*line) || is_expected_refusal(link, line))
		return;
	if (stream_reader_take(&link->reader, line, &client->problem)) {
		take_refusal(link);
		return;
	}
	if (line && link->reader.hellos != hellos)
		take_hello(link, line);
	if (!link->is_greeted)
		return;
	if (link->on_line && line)
		link->on_line(link, line);
	/* A pipe may bring several streams, but a serial line never ends by itself. */
	if (client->state == CLIENT_UP && link->reader.has_ended &&
	    (!client->is_file || isatty(client->fd)))
		client_hang_up(client, link->persistence == LINK_FOR_EVER && !client->is_file
					       ? CLIENT_DOWN
					       : CLIENT_ENDED);
}

static void on_line(struct client *client, const char *line)
{
	struct expander *expander = &CONTAINER_OF(client, struct link, client)->expander;

	if (line)
		expander_take(expander, line);
	else
		on_expanded(expander, NULL);
}

static void on_close(struct client *client)
{
	struct link *link = CONTAINER_OF(client, struct link, client);

	if (link->reader.has_hello)
		error_set_code(&client->problem, ERROR_CUT_OFF, "%s was cut off", client->name);
	else
		error_set(&client->problem, "%s: it is not a coretap stream: there is no hello",
			  client->name);
	if (may_reconnect(link))
		client_hang_up(client, CLIENT_DOWN);
	else
		client_hang_up(client, link->reader.has_hello ? CLIENT_ENDED : CLIENT_FAILED);
}

static const struct client_ops ops = { on_connect, on_line, on_close };

int link_init(struct link *link, struct loop *loop, const char *name,
	      enum link_persistence persistence, uint64_t patience_ns,
	      struct row_consumer *consumer, struct error *error)
{
	link->persistence = persistence;
	link->expander.on_line = on_expanded;
	return client_init(&link->client, loop, &ops, name, patience_ns, error)
		       ? -1
		       : stream_reader_init(&link->reader, consumer, error);
}

void link_fini(struct link *link)
{
	client_fini(&link->client);
	expander_fini(&link->expander);
	stream_reader_fini(&link->reader);
}

int link_open_next_file(struct link *link, const char *path, struct error *error)
{
	struct client *client = &link->client;

	client_fini(client);
	expander_fini(&link->expander);
	link->is_greeted = false;
	return client_init(client, client->loop, &ops, path, client->patience_ns, error)
		       ? -1
		       : client_open_file(client, path, error);
}

int link_open(struct link *link, const struct client_settings *settings, struct error *error)
{
	link->wants_plain = settings->wants_plain;
	return address_is_one(link->client.name)
		       ? client_dial(&link->client, settings, error)
		       : client_open_file(&link->client, link->client.name, error);
}
