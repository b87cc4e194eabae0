/* coretap mark: names the test that starts now, or runs one under its name. */
#include "agent/client/remote.h"
#include "agent/client/subcommand.h"
#include "agent/cmd/commands.h"
#include "agent/protocol/request.h"
#include "decode/base/bytes.h"
#include "ports/text/text_file.h"

/* The status that env and timeout use too, unlike any status that the command is likely to give. */
enum { STATUS_NOT_MARKED = 125 };

struct mark {
	bool ends;
	struct client_settings client;
	struct remote remote;
};

static const struct option_spec mark_options[] = {
	{ "end", 0, OPTION_FLAG, offsetof(struct mark, ends), NULL,
	  "end the mark, so that what follows belongs to no test; takes no LABEL" },
	{ .name = "" },
};

/* `command` is empty if there is none. */
static int set_mark(struct mark *mark, const char *address, const char *label, char **command)
{
	struct error error;

	if (remote_open(&mark->remote, address, &mark->client, &error) ||
	    (*command ? remote_hold : remote_mark)(&mark->remote, label, &error)) {
		log_failure(&error);
		return *command ? STATUS_NOT_MARKED : STATUS_FAILED;
	}
	if (!*command)
		return STATUS_OK;

	int status = subcommand_run(command);

	if (remote_release(&mark->remote, status, &error))
		log_message("warning: the mark may have ended before the command did: %s",
			    error.text);
	return status;
}

/* How many arguments follow "--". Ask before parsing, which reorders them. */
static int count_after_dashes(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (!strcmp(argv[i], "--"))
			return argc - i - 1;
	return 0;
}

static int run(int argc, char **argv)
{
	struct mark mark = { 0 };
	const struct option_group groups[] = { { mark_options, &mark },
					       { token_options, &mark.client },
					       { 0 } };
	int quoted = count_after_dashes(argc, argv), status;
	struct operands operands;
	struct error error;

	if (!options_parse(&command_mark, groups, argc, argv, &operands, &status))
		return status;

	int own = mark.ends ? 1 : 2;

	if (operands.count < own)
		return log_misuse(&command_mark, "mark needs ADDRESS LABEL");
	if (operands.count > own + (mark.ends ? 0 : quoted))
		return log_misuse(&command_mark, "unexpected argument \"%s\"", operands.items[own]);

	const char *label = mark.ends ? "" : text_trim(operands.items[1]);

	if (!mark.ends && request_check_label(label, &error))
		return log_misuse(&command_mark, "%s", error.text);
	status = set_mark(&mark, operands.items[0], label, operands.items + own);
	remote_close(&mark.remote);
	return status;
}

const struct command command_mark = {
	.name = "mark",
	.operands = "ADDRESS LABEL [-- COMMAND...]",
	.min_operands = 1,
	.max_operands = INT_MAX,
	.description =
		"Closes the agent's window, with all trace so far in it, and labels what "
		"follows. It returns once that is done, so the test can start right after. "
		"With a COMMAND, it runs that, ends the mark, tells the agent the command's status "
		"and exits with it, or with 125 if the mark could not be set.",
	.example = "coretap mark unix:/run/coretap/socket boot-test -- ./boot-test",
	.run = run,
};
