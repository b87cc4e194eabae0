#include "agent/cli/timing_options.h"

#define TIMING(field) offsetof(struct timing_options, field)

const struct option_spec timing_options[] = {
	{ "latency", 0, OPTION_TEXTS, TIMING(latencies), "FUNCTION",
	  "time each call of FUNCTION; may be repeated" },
	{ "trigger", 0, OPTION_TEXTS, TIMING(triggers), "TRIGGER",
	  "keep what led up to FUNCTION>100us (a slow call), FUNCTION (any call), "
	  "wake-up[:THREAD]>100us, crash or request (\"coretap trigger\"); may be repeated" },
	{ "max-incidents", 0, OPTION_NUMBER, TIMING(max_incidents), "N",
	  "keep the N worst (default 10)" },
	{ "timestamp-frequency", 0, OPTION_NUMBER, TIMING(timestamp_hz), "HZ",
	  "the rate of timestamps that are not on perf's clock" },
	{ .name = "" },
};
