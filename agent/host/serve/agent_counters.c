#include "agent/host/serve/agent_counters.h"

void agent_counters_add(struct agent_counters *counters, const struct profile *part,
			const struct window_row *window)
{
	struct totals totals = part->totals;
	struct ratio coverage = profile_coverage(part);

	/* When `serve` happened to start says nothing about the window. */
	totals.coverage.shortfalls &= ~(unsigned)SHORTFALL_LATE_START;
	totals_add(&counters->totals, &totals);
	if (!window)
		return;
	cost_add(&counters->cost, part->cost);
	counters->variance += part->estimator.variance + part->estimator.blind_variance;
	counters->windows++;
	counters->incomplete_windows += !totals_are_complete(&totals);
	counters->live_ns += part->live_ns;
	counters->traced_ns += part->traced_ns;
	counters->agent_cpu_ns += part->agent_cpu_ns;
	counters->last_coverage = coverage.whole ? coverage : counters->last_coverage;
	counters->last_window_ms = max64(counters->last_window_ms, window->end_time_ms);
	function_series_add(&counters->functions, part);
}
