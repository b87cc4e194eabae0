/* Stands in when CONFIG_SOURCE_PERF is off. */
#include "ports/linux/tracing.h"

const struct trace_mode perf_mode = { .name = "perf" };
