#include "agent/profile/timings.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

static struct latency *latency_for(struct timings *timings, const char *name)
{
	for (size_t i = 0; i < timings->latency_count; i++)
		if (!strcmp(timings->latencies[i]->name, name))
			return timings->latencies[i];

	size_t size = strlen(name) + 1;
	struct latency *latency = timings->latency_count < TIMINGS_MAX_FUNCTIONS
					  ? calloc(1, sizeof(*latency) + size)
					  : NULL;

	if (!latency)
		return NULL;
	memcpy(latency->name, name, size);
	return timings->latencies[timings->latency_count++] = latency;
}

void timings_add_latency(struct timings *timings, const struct latency_row *row, uint32_t stretch)
{
	struct latency *latency = latency_for(timings, row->name);

	if (!latency) {
		timings->dropped_latencies++;
		return;
	}
	latency->cut += row->cut;
	latency->counts.facts |= row->counts.facts;
	latency->counts.traced_entries += row->counts.traced_entries;
	latency->counts.probed_entries += row->counts.probed_entries;
	latency->counts.probed += row->counts.probed;
	weighed_count_add(&latency->entries, row->counts.traced_entries, stretch);
	histogram_merge(&latency->ns, row->ns);
	histogram_merge(&latency->cycles, row->cycles);
	histogram_merge(&latency->instructions, row->instructions);
}

static void drop_mildest(struct timings *timings)
{
	struct incident_row **incidents = timings->incidents;
	size_t mildest = 0;

	for (size_t i = 1; i < timings->incident_count; i++)
		mildest = incidents[i]->severity <= incidents[mildest]->severity ? i : mildest;
	free(incidents[mildest]);
	memmove(&incidents[mildest], &incidents[mildest + 1],
		(--timings->incident_count - mildest) * sizeof(struct incident_row *));
	timings->dropped_incidents++;
}

void timings_add_incident(struct timings *timings, const struct incident_row *row, size_t limit)
{
	if (!timings->incidents)
		timings->incidents =
			calloc(TIMINGS_MAX_INCIDENTS + 1, sizeof(struct incident_row *));

	struct incident_row *copy = timings->incidents ? incident_copy(row) : NULL;

	if (!copy) {
		timings->dropped_incidents++;
		return;
	}
	timings->incidents[timings->incident_count++] = copy;
	if (timings->incident_count > min_size(TIMINGS_MAX_INCIDENTS, limit))
		drop_mildest(timings);
}

void timings_set_timeline(struct timings *timings, const struct incident_row *row)
{
	free(timings->timeline);
	timings->timeline = incident_copy(row);
}

void timings_clear(struct timings *timings)
{
	for (size_t i = 0; i < timings->latency_count; i++)
		free(timings->latencies[i]);
	for (size_t i = 0; i < timings->incident_count; i++)
		free(timings->incidents[i]);
	free(timings->incidents);
	free(timings->timeline);
	*timings = (struct timings){ 0 };
}
