/* Every command. Each is defined in the file of its name, or has a stand-in in agent/absent/. */
#ifndef AGENT_CMD_COMMANDS_H
#define AGENT_CMD_COMMANDS_H

#include "agent/cli/command.h"

extern const struct command command_probe, command_run, command_replay, command_report,
	command_annotate, command_samples, command_mark, command_trigger, command_top,
	command_record, command_expand, command_diff, command_serve;

#endif
