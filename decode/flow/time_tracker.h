/* What time it is on one CPU, as far as its timestamps have said. */
#ifndef DECODE_FLOW_TIME_TRACKER_H
#define DECODE_FLOW_TIME_TRACKER_H

#include "decode/model/event.h"

/* All zero, it knows nothing. */
struct time_tracker {
	uint64_t now; /* the last timestamp: nanoseconds if `is_perf_time`, else the counter's ticks
		       */
	bool is_known, is_perf_time;
	bool is_fresh; /* nothing has run, and no context has changed, between it and now */
};

/* Takes a timestamp. `clock` turns it into perf's time, and is NULL if nothing can. */
static inline void time_tracker_set(struct time_tracker *time, uint64_t ticks,
				    const struct trace_clock *clock)
{
	time->now = clock ? trace_clock_ns(clock, ticks) : ticks;
	time->is_perf_time = clock;
	time->is_known = time->is_fresh = true;
}

/* Says that the last timestamp no longer dates what comes next. */
static inline void time_tracker_age(struct time_tracker *time)
{
	time->is_fresh = false;
}

#endif
