/* The options that time calls and set triggers, for run, replay and report. */
#ifndef AGENT_CLI_TIMING_OPTIONS_H
#define AGENT_CLI_TIMING_OPTIONS_H

#include "agent/cli/options.h"
#include "decode/model/timing.h"

enum { MAX_INCIDENTS = 1000, WATCH_NAME_SIZE = 256 };

struct timing_options {
	struct text_list latencies, triggers;
	uint64_t max_incidents, timestamp_hz;
	char functions[MAX_WATCHES][WATCH_NAME_SIZE]; /* the names within the triggers */
	char thread[COMM_SIZE];                       /* that of a wake-up's */
	bool has_request; /* among the triggers, once they have been applied */
};

#define TIMING_DEFAULTS ((struct timing_options){ .max_incidents = 10 })

/* For a struct timing_options. */
extern const struct option_spec timing_options[];

/* Whether this build has CONFIG_TIMING. Without it, the options that need it are refused. */
extern const bool timing_is_built;

/* Fills in `settings`, which then point into `options`. A failure is a mistake in the options. */
int timing_options_apply(struct timing_options *options, struct timing_settings *settings,
			 struct error *error);

/* Whether anything is watched or can trigger, for which the trace needs time. */
static inline bool timing_is_wanted(const struct timing_settings *settings)
{
	return settings->watch_count || timing_needs_log(settings);
}

#endif
