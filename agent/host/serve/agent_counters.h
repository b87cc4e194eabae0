/*
 * What one agent has reported since `serve` began. Every number only grows, through reconnections
 * and restarts, because each window is added once.
 */
#ifndef AGENT_HOST_SERVE_AGENT_COUNTERS_H
#define AGENT_HOST_SERVE_AGENT_COUNTERS_H

#include "agent/host/serve/function_series.h"

struct agent_counters {
	struct cost cost;
	double variance; /* of the estimated instructions, for a share that varies by 1 */
	struct totals totals;
	uint64_t windows, incomplete_windows, restarts;
	uint64_t live_ns, traced_ns, agent_cpu_ns;
	struct ratio last_coverage; /* of the latest window that had any; it alone may fall */
	uint64_t last_window_ms;    /* on the agent's wall clock */
	struct function_series functions;
};

/* Adds a profile of one window, or with `window` NULL of loss between windows. */
void agent_counters_add(struct agent_counters *counters, const struct profile *part,
			const struct window_row *window);

#endif
