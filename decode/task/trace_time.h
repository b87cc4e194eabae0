/* What time it is on one CPU, as far as its timestamps have said. */
#ifndef DECODE_TASK_TRACE_TIME_H
#define DECODE_TASK_TRACE_TIME_H

#include "decode/model/event.h"

/* What is known of the clocks that all CPUs share. A rate is 0 if unknown. */
struct trace_clocks {
	struct trace_clock perf;    /* mult is 0 if there is none */
	uint64_t ticks_per_second;  /* of timestamps that `perf` does not apply to */
	uint64_t cycles_per_second; /* measured only if the generator is off */
	bool is_generator_off;      /* timestamps come, and stand still */
};

/* All zero, it knows nothing. */
struct trace_time {
	uint64_t now;   /* the last timestamp: nanoseconds if `is_perf_time`, and else ticks */
	uint64_t ticks; /* the same, as the tracer gave it */
	bool is_known, is_perf_time;
	bool is_fresh; /* nothing has run, and no context has changed, since that timestamp */
};

/* Takes a timestamp. `clock` turns it into perf's time, and is NULL if nothing can. */
static inline void trace_time_set(struct trace_time *time, uint64_t ticks,
				  const struct trace_clock *clock)
{
	time->now = clock ? trace_clock_ns(clock, ticks) : ticks;
	time->ticks = ticks;
	time->is_perf_time = clock;
	time->is_known = time->is_fresh = true;
}

/* Says that the last timestamp no longer dates what comes next. */
static inline void trace_time_age(struct trace_time *time)
{
	time->is_fresh = false;
}

#endif
