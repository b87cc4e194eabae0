/* coretap mark: names the test that starts now. */
#include <stdlib.h>
#include <string.h>

#include "agent/client/connection.h"
#include "agent/cmd/commands.h"
#include "agent/output/json.h"
#include "agent/protocol/protocol.h"
#include "agent/protocol/request.h"
#include "decode/base/clock.h"
#include "ports/text/text_file.h"

enum { START_MS = 1000, ANSWER_SECONDS = 60 };

static const char *after(const char *line, const char *prefix)
{
	return strncmp(line, prefix, strlen(prefix)) ? NULL : line + strlen(prefix);
}

/* The agent announces the mark to all once the trace before it is in the old window. */
static int await_mark(struct connection *connection, const char *label, struct error *error)
{
	uint64_t deadline = monotonic_ns() + ANSWER_SECONDS * NS_PER_SECOND;
	char ending[4 * MARK_MAX_BYTES] = "", *line;
	struct json json = json_start(ending, sizeof(ending) - 1, NULL);

	json_string(&json, "label", label);
	while (monotonic_ns() < deadline) {
		enum line_result result = connection_read(connection, &line, START_MS, error);

		if (result == LINE_FAILED)
			return -1;
		if (result == LINE_END)
			return fail(error, "the agent stopped before it could set the mark");
		if (result != LINE_READ)
			continue;

		const char *refusal = after(line, "{\"type\":\"error\",\"message\":\"");

		if (refusal)
			return fail(error, "the agent says: %.*s",
				    (int)(strstr(refusal, "\",") ? strstr(refusal, "\",") - refusal
								 : (ptrdiff_t)strlen(refusal) - 2),
				    refusal);
		if (after(line, "{\"type\":\"mark\"") && strstr(line, ending))
			return 0;
	}
	return fail(error, "the agent gave no answer in %d seconds", ANSWER_SECONDS);
}

static int run(int argc, char **argv)
{
	static struct connection connection;
	struct client_settings client = { 0 };
	const struct option_group groups[] = { { client_options, &client }, { 0 } };
	struct operands operands;
	struct error error;
	char command[COMMAND_MAX_LINE];
	int status;

	if (!options_parse(&command_mark, groups, argc, argv, &operands, &status))
		return status;

	const char *label = text_trim(operands.items[1]);

	if (request_check_label(label, &error))
		return log_misuse(&command_mark, "%s", error.text);
	snprintf(command, sizeof(command), "mark %s\n", label);

	bool has_failed = connection_open(&connection, operands.items[0], &client, command,
					  START_MS, &error) ||
			  await_mark(&connection, label, &error);

	connection_close(&connection);
	return has_failed ? log_failure(&error) : STATUS_OK;
}

const struct command command_mark = {
	.name = "mark",
	.operands = "ADDRESS LABEL",
	.min_operands = 2,
	.max_operands = 2,
	.description = "Closes the agent's window, with all trace so far in it, and labels what "
		       "follows. It returns once that is done, so the test can start right after.",
	.example = "coretap mark unix:/run/coretap/socket boot-test && ./boot-test",
	.run = run,
};
