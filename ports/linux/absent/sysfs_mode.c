/* Stands in when CONFIG_SOURCE_SYSFS is off. */
#include "ports/linux/tracing.h"

const struct trace_mode sysfs_mode = { .name = "sysfs" };
