/* The stand-in for a build without the HTTP server. */
#include "agent/cmd/commands.h"

const struct command command_serve = { .needs_config = "SERVE and CONFIG_HOST_TOOLS" };
