/* coretap expand: turns a compact stream back into JSON lines. */
#include <inttypes.h>
#include <stdio.h>

#include "agent/client/client.h"
#include "agent/cmd/commands.h"
#include "agent/compact/expander.h"
#include "decode/base/bytes.h"

struct expansion {
	struct client client;
	struct expander expander;
	bool has_hello;
	uint64_t damaged; /* lines */
};

static void on_line(struct client *client, const char *line)
{
	struct expansion *expansion = CONTAINER_OF(client, struct expansion, client);

	line = line ? expander_take(&expansion->expander, line) : NULL;
	expansion->damaged += !line;
	if (!line || !*line)
		return;
	expansion->has_hello |= strstr(line, STREAM_START) != NULL;
	if (expansion->has_hello && puts(line) == EOF)
		client_hang_up(client, CLIENT_ENDED);
}

static void on_close(struct client *client)
{
	client_hang_up(client, CLIENT_ENDED);
}

static int expand(struct expansion *expansion, struct loop *loop, const char *name,
		  struct error *error)
{
	enum { TURN_MS = 100 };
	static const struct client_ops ops = { .on_line = on_line, .on_close = on_close };
	struct client *client = &expansion->client;

	if (loop_init(loop, error) ||
	    client_init(client, loop, &ops, name, CLIENT_FOR_EVER, error) ||
	    client_open_file(client, name, error))
		return -1;
	for (; !client_is_done(client); fflush(stdout))
		loop_turn(loop, TURN_MS);
	if (client->state == CLIENT_FAILED) {
		*error = client->problem;
		return -1;
	}
	if (!expansion->has_hello)
		return fail(error, "%s: it is not a coretap stream: there is no hello", name);
	if (expansion->damaged)
		return fail(error, "%s is damaged; lines left out: %" PRIu64, name,
			    expansion->damaged);
	return 0;
}

static int run(int argc, char **argv)
{
	const struct option_group groups[] = { { 0 } };
	struct expansion expansion = { 0 };
	struct loop loop = { 0 };
	struct operands operands;
	struct error error;
	int status;

	if (!options_parse(&command_expand, groups, argc, argv, &operands, &status))
		return status;
	status = expand(&expansion, &loop, operands.items[0], &error) ? log_failure(&error)
								      : STATUS_OK;
	client_fini(&expansion.client);
	expander_fini(&expansion.expander);
	loop_fini(&loop);
	return status;
}

const struct command command_expand = {
	.name = "expand",
	.operands = "RECORDING",
	.min_operands = 1,
	.max_operands = 1,
	.description = "Prints a recording that was made with --compact as the JSON lines that it "
		       "stands for. RECORDING may be \"-\", for standard input.",
	.example = "coretap expand run.ctap | jq 'select(.type == \"window\") | .instructions'",
	.run = run,
};
