/* coretap mark: names the test that starts now, or runs one under its name. */
#include <unistd.h>

#include "agent/client/remote.h"
#include "agent/cmd/commands.h"
#include "agent/protocol/request.h"
#include "decode/base/bytes.h"
#include "ports/text/text_file.h"

/* As env and timeout have them, apart from any that the command is likely to give. */
enum { STATUS_NOT_MARKED = 125, STATUS_CANNOT_RUN, STATUS_NOT_FOUND, STATUS_OF_SIGNALS };

struct mark {
	bool ends;
	struct client_settings client;
	struct loop loop;
	uv_process_t child;
	bool is_running;
	int status;
};

static const struct option_spec mark_options[] = {
	{ "end", 0, OPTION_FLAG, offsetof(struct mark, ends), NULL,
	  "end the mark, so that what follows belongs to no test; takes no LABEL" },
	{ 0 },
};

static void on_exit_of_child(uv_process_t *child, int64_t status, int signal)
{
	struct mark *mark = CONTAINER_OF(child, struct mark, child);

	mark->status = signal ? STATUS_OF_SIGNALS + signal : (int)status;
	mark->is_running = false;
}

/* A terminal's Ctrl-C reaches the command by itself, but a harness's timeout does not. */
static void pass_signal_on(struct loop *loop, int number)
{
	struct mark *mark = CONTAINER_OF(loop, struct mark, loop);

	if (mark->is_running && (number != SIGINT || tcgetpgrp(STDIN_FILENO) != getpgrp()))
		uv_process_kill(&mark->child, number);
}

/* Returns its status, in the shell's form. */
static int run_command(struct mark *mark, char **command)
{
	uv_stdio_container_t standard[] = { { UV_INHERIT_FD, { .fd = STDIN_FILENO } },
					    { UV_INHERIT_FD, { .fd = STDOUT_FILENO } },
					    { UV_INHERIT_FD, { .fd = STDERR_FILENO } } };
	uv_process_options_t options = { .exit_cb = on_exit_of_child,
					 .file = command[0],
					 .args = command,
					 .stdio_count = COUNT_OF(standard),
					 .stdio = standard };

	mark->loop.on_signal = pass_signal_on;
	loop_catch_signals(&mark->loop);

	int result = uv_spawn(&mark->loop.uv, &mark->child, &options);

	if (result) {
		log_message("cannot run %s: %s", command[0], uv_strerror(result));
		return result == UV_ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	}
	for (mark->is_running = true; mark->is_running;)
		uv_run(&mark->loop.uv, UV_RUN_ONCE);
	return mark->status;
}

/* `command` is empty if there is none. */
static int set_mark(struct mark *mark, const char *address, const char *label, char **command)
{
	struct error error;

	if (loop_init(&mark->loop, &error) ||
	    remote_mark(&mark->loop, address, &mark->client, label, &error)) {
		log_failure(&error);
		return *command ? STATUS_NOT_MARKED : STATUS_FAILED;
	}
	if (!*command)
		return STATUS_OK;

	int status = run_command(mark, command);

	if (remote_mark(&mark->loop, address, &mark->client, "", &error))
		log_message("warning: the mark was not ended: %s", error.text);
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
					       { client_options, &mark.client },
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
	loop_fini(&mark.loop);
	return status;
}

const struct command command_mark = {
	.name = "mark",
	.operands = "ADDRESS LABEL [-- COMMAND...]",
	.min_operands = 1,
	.max_operands = INT_MAX,
	.description = "Closes the agent's window, with all trace so far in it, and labels what "
		       "follows. It returns once that is done, so the test can start right after. "
		       "With a COMMAND, it runs that, ends the mark, and exits with the command's "
		       "status, or with 125 if the mark could not be set.",
	.example = "coretap mark unix:/run/coretap/socket boot-test -- ./boot-test",
	.run = run,
};
