/* Stand-ins for a build without samples from captures. */
#include "agent/cmd/commands.h"

const struct command command_samples = { .needs_config = "SAMPLES and CONFIG_CAPTURE_FILES" };
