/* Stand-ins for a build without a live source. */
#include "agent/cmd/commands.h"

const struct command command_probe = { .needs_config = "SOURCE_PERF or CONFIG_SOURCE_SYSFS" };
const struct command command_run = { .needs_config = "SOURCE_PERF or CONFIG_SOURCE_SYSFS" };
