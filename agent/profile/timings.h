/* A profile's latencies and incidents: rows of decode/model/timing.h, summed or kept. */
#ifndef AGENT_PROFILE_TIMINGS_H
#define AGENT_PROFILE_TIMINGS_H

#include "agent/profile/estimator.h"

enum { TIMINGS_MAX_FUNCTIONS = 64, TIMINGS_MAX_INCIDENTS = 1000 };

struct latency {
	uint64_t cut;
	struct call_counts counts;
	struct weighed_count entries; /* the traced ones */
	bool may_lack_entries;        /* code ran that was not decoded */
	struct histogram ns, cycles, instructions;
	char name[];
};

/* The calls that were watched from start to end, by either means. */
static inline uint64_t latency_calls(const struct latency *latency)
{
	return latency->instructions.count + latency->counts.probed;
}

/* All the calls that began: an estimate, unless all were traced or probed. 0 if unknown. */
static inline uint64_t latency_all_calls(const struct latency *latency)
{
	if (latency->counts.facts & WATCH_MISSED)
		return 0;
	if (latency->may_lack_entries && !latency->counts.probed_entries &&
	    !whole_number(latency->entries.untraced))
		return 0;
	return latency->counts.traced_entries + latency->counts.probed_entries +
	       whole_number(latency->entries.untraced);
}

/* All zero, it is empty. Memory is taken as rows come, within the two limits above. */
struct timings {
	struct latency *latencies[TIMINGS_MAX_FUNCTIONS]; /* in the order of their first row */
	size_t latency_count;
	struct incident_row **incidents; /* in the order in which they came */
	size_t incident_count;
	struct incident_row *timeline; /* or NULL */
	uint64_t dropped_latencies;    /* rows */
	uint64_t dropped_incidents;
};

/* Adds the row to its function's sums, in the estimator's open stretch. */
void timings_add_latency(struct timings *timings, const struct latency_row *row, uint32_t stretch);

/* Keeps a copy of the incident if it is among the `limit` most severe; of equals, the earlier. */
void timings_add_incident(struct timings *timings, const struct incident_row *row, size_t limit);

/* Keeps a copy of a ROW_TIMELINE in place of any other; none if memory is short. */
void timings_set_timeline(struct timings *timings, const struct incident_row *row);

/* Frees everything, which leaves it empty. */
void timings_clear(struct timings *timings);

#endif
