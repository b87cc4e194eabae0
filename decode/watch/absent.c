/* Stands in for this folder, and for a profile's timings, in a build without CONFIG_TIMING. */
#include "decode/profile/timings.h"
#include "decode/watch/watch.h"

int watch_new(struct watch **made, struct flow_set *flows, const struct timing_settings *settings,
	      size_t log_bytes)
{
	(void)flows, (void)settings, (void)log_bytes;
	*made = NULL;
	return 0;
}

void watch_free(struct watch *watch)
{
	(void)watch;
}

void watch_see_event(struct watch *watch, const struct event *event)
{
	(void)watch, (void)event;
}

void timings_add_latency(struct timings *timings, const struct latency_row *row)
{
	(void)timings, (void)row;
}

void timings_add_incident(struct timings *timings, const struct incident_row *row, size_t limit)
{
	(void)timings, (void)row, (void)limit;
}

void timings_clear(struct timings *timings)
{
	(void)timings;
}
