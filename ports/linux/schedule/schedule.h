/* What decides when tracing is on: bursts within a CPU budget, or --lossless. */
#ifndef PORTS_LINUX_SCHEDULE_SCHEDULE_H
#define PORTS_LINUX_SCHEDULE_SCHEDULE_H

#include "ports/linux/schedule/coverage_meter.h"
#include "ports/linux/schedule/poller.h"
#include "ports/linux/watch/sentry.h"

struct schedule;

struct schedule_ops {
	/* Runs before any event is opened. free() follows, even on failure. May be NULL. */
	int (*attach)(struct schedule *schedule, struct error *error);
	/* Lets the command run, traced from its first instruction. */
	int (*start)(struct schedule *schedule, struct error *error);
	/* Traces or rests for about `wait_ns` at most, and delivers what has arrived. */
	void (*step)(struct schedule *schedule, uint64_t wait_ns);
	/* Delivers all trace up to now. Bursts then leave tracing off until the next step. */
	void (*drain)(struct schedule *schedule);
	/*
	 * Has the next drain() also deliver the flight recorder's latest trace, if `wants_trace`,
	 * and the calls that are late and still open, if `is_last`. May be NULL.
	 */
	void (*recall)(struct schedule *schedule, bool wants_trace, bool is_last);
	/* See struct source_ops. May be NULL. */
	void (*end_stretch)(struct schedule *schedule);
	/* A test begins now, which must get trace however short it is. May be NULL. */
	void (*begin_test)(struct schedule *schedule);
	/* Follows drain(), if CPUs are about to be added or removed. May be NULL. */
	void (*before_hotplug)(struct schedule *schedule);
	/* Lets go of the target, and frees the schedule. Nothing more is delivered. */
	void (*free)(struct schedule *schedule);
};

/*
 * The parts that a schedule works with. The live source owns them, and they outlive the schedule.
 */
struct schedule {
	const struct schedule_ops *ops;
	struct live_target *target;
	struct tracing *tracing;
	struct coverage_meter *meter;
	struct poller *poller;
	struct sentry *sentry; /* may be NULL */
	uint64_t traced_ns;    /* wall time so far in which nothing could run untraced */
	uint64_t free_ns; /* with --lossless: the part of that in which the target was not held */
};

/* Each returns a new schedule with those parts, or NULL if memory is short. */
struct schedule *bursts_new(const struct schedule *parts);
struct schedule *strobing_new(const struct schedule *parts);
struct schedule *preempting_new(const struct schedule *parts);
struct schedule *braking_new(const struct schedule *parts);

/* For those: fills in a new schedule, and returns it. */
static inline struct schedule *schedule_init(struct schedule *schedule,
					     const struct schedule *parts,
					     const struct schedule_ops *ops)
{
	*schedule = *parts;
	schedule->ops = ops;
	return schedule;
}

/* For those with a CPU budget, when the pacer has given up on it. */
static inline void schedule_warn_of_budget(const struct schedule *schedule)
{
	event_consumer_warn(schedule->tracing->consumer, ERROR_LIVE_SOURCE,
			    "coretap needs more than its CPU budget even with tracing off; raise "
			    "--cpu-budget or --window");
}

#endif
