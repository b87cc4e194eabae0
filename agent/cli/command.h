/* One of the program's commands, and how commands talk to the user. */
#ifndef AGENT_CLI_COMMAND_H
#define AGENT_CLI_COMMAND_H

#include <limits.h>
#include <stdbool.h>

#include "decode/base/error.h"

enum exit_status { STATUS_OK, STATUS_FAILED, STATUS_USAGE };

struct command {
	const char *name;
	const char *operands; /* for the usage line */
	int min_operands, max_operands;
	bool runs_operands; /* they are a command line, so options end where they begin */
	const char *description;
	const char *example;
	/* argv[0] is the command's name. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* A command that was configured out is simply not linked, so its address is NULL. */
#define OPTIONAL_PART __attribute__((weak))
extern const struct command command_probe OPTIONAL_PART, command_run OPTIONAL_PART,
	command_replay OPTIONAL_PART, command_report OPTIONAL_PART, command_samples OPTIONAL_PART,
	command_mark OPTIONAL_PART, command_top OPTIONAL_PART, command_record OPTIONAL_PART,
	command_diff OPTIONAL_PART;

/* These write one line to standard error, made safe for a terminal. */
void say(const char *format, ...) PRINTF_LIKE(1);
void say_warning(const char *text);

/* These return the exit status. */
int say_failure(const struct error *error);
int say_misuse(const struct command *command, const char *format, ...) PRINTF_LIKE(2);

#endif
