#include "agent/cmd/root.h"

const struct option_spec root_options[] = {
	{ "root", 0, OPTION_PATH, offsetof(struct kernel, root), "DIR",
	  "where the board's /sys, /dev and /run are mounted, as in a container" },
	{ .name = "" },
};
