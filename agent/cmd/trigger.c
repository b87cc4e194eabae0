/* coretap trigger: has an agent keep what ran just now. */
#include "agent/client/remote.h"
#include "agent/cmd/commands.h"

static int run(int argc, char **argv)
{
	struct client_settings client = { 0 };
	const struct option_group groups[] = { { token_options, &client }, { 0 } };
	struct operands operands;
	struct remote remote = { 0 };
	struct error error;
	int status;

	if (!options_parse(&command_trigger, groups, argc, argv, &operands, &status))
		return status;

	bool has_failed = remote_open(&remote, operands.items[0], &client, &error) ||
			  remote_trigger(&remote, &error);

	remote_close(&remote);
	return has_failed ? log_failure(&error) : STATUS_OK;
}

const struct command command_trigger = {
	.name = "trigger",
	.operands = "ADDRESS",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Turns the latest trace into an incident, as for a test that has just failed. The "
		"agent needs \"--trigger request\", or any other trigger.",
	.example = "./my-test || coretap trigger unix:/run/coretap/socket",
	.run = run,
};
