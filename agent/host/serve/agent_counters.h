/*
 * What one agent has reported since `serve` began. Every number only grows, through reconnections
 * and restarts, because each window is added once.
 */
#ifndef AGENT_HOST_SERVE_AGENT_COUNTERS_H
#define AGENT_HOST_SERVE_AGENT_COUNTERS_H

#include "decode/profile/profile.h"

/* A function's counter gives up its place to a hot one after it has not grown for this long. */
enum { FUNCTION_IDLE_SECONDS = 3600 };

/* Functions are told apart by these two alone, so a counter lasts through a rebuild. */
struct function_counter {
	char image[128], name[256]; /* printable, and cut to fit */
	struct cost cost;
	uint64_t grown_at; /* monotonic */
};

struct agent_counters {
	struct cost cost;
	struct totals totals;
	uint64_t windows, incomplete_windows, restarts;
	uint64_t live_ns, traced_ns, agent_cpu_ns;
	struct ratio last_coverage; /* of the latest window that had any; it alone may fall */
	uint64_t last_window_ms;    /* on the agent's wall clock */
	/* A function gets a counter once it has a hundredth of a window, while there is room. */
	struct function_counter *functions;
	size_t function_count, max_functions;
	struct cost other_functions;
};

/* Returns -1 if memory is short. */
int agent_counters_init(struct agent_counters *counters, size_t max_functions);

/* Frees the functions' counters. Also takes one that is all zero. */
void agent_counters_fini(struct agent_counters *counters);

/* Adds a profile of one window, or with `window` NULL of loss between windows. */
void agent_counters_add(struct agent_counters *counters, const struct profile *part,
			const struct window_row *window);

#endif
