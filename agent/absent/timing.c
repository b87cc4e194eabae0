/*
 * Stand-ins for a build without CONFIG_TIMING. It refuses the options, and its decoder makes no
 * rows of latency, time away or incidents, so the writers have nothing to write.
 */
#include "agent/cli/timing_options.h"
#include "agent/cmd/commands.h"
#include "agent/profile/timings.h"
#include "agent/protocol/timing_writer.h"
#include "agent/view/timing_json.h"
#include "agent/view/timing_table.h"

const struct command command_trigger = { .needs_config = "TIMING" };

const bool timing_is_built = false;

static int refuse(const char *option, struct error *error)
{
	return fail(error, "%s is not in this build; enable CONFIG_TIMING", option);
}

int timing_options_apply(struct timing_options *options, struct timing_settings *settings,
			 struct error *error)
{
	if (options->latencies.count)
		return refuse("--latency", error);
	if (options->triggers.count)
		return refuse("--trigger", error);
	if (options->max_incidents != TIMING_DEFAULTS.max_incidents)
		return refuse("--max-incidents", error);
	*settings = (struct timing_settings){ .timestamp_hz = options->timestamp_hz };
	return 0;
}

void timing_put(struct detail_writer *writer, const struct row *row)
{
	(void)writer, (void)row;
}

void latency_json(struct json *json, const struct latency *latency)
{
	(void)json, (void)latency;
}

void incident_head_json(struct json *json, const struct incident_row *incident)
{
	(void)json, (void)incident;
}

void incident_stack_json(struct json *json, const struct incident_row *incident)
{
	(void)json, (void)incident;
}

int incident_json(struct json *json, const struct profile *profile,
		  const struct incident_row *incident, struct error *error)
{
	(void)json, (void)profile, (void)incident;
	return refuse("--incident", error);
}

int timing_table_write(FILE *to, const struct profile *profile,
		       const struct view_settings *settings, struct error *error)
{
	(void)to, (void)profile, (void)settings, (void)error;
	return 0;
}

int incident_table_write(FILE *to, const struct profile *profile,
			 const struct incident_row *incident, uint64_t top, struct error *error)
{
	(void)to, (void)profile, (void)incident, (void)top;
	return refuse("--incident", error);
}

void timings_add_latency(struct timings *timings, const struct latency_row *row, uint32_t stretch)
{
	(void)timings, (void)row, (void)stretch;
}

void timings_add_incident(struct timings *timings, const struct incident_row *row, size_t limit)
{
	(void)timings, (void)row, (void)limit;
}

void timings_set_timeline(struct timings *timings, const struct incident_row *row)
{
	(void)timings, (void)row;
}

void timings_clear(struct timings *timings)
{
	(void)timings;
}
