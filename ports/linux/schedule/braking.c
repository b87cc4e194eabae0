/*
 * --lossless where the target cannot be preempted. Brakes stop the threads that run, and the slice
 * lasts for as long as those are let go again. The threads' events stay enabled throughout.
 */
#include <stdlib.h>

#include "decode/base/clock.h"
#include "ports/linux/hold/brakes.h"
#include "ports/linux/schedule/lossless.h"
#include "ports/linux/tracing/sink_space.h"

/* How long to wait for the threads that are running to reach their brakes. */
#define PATIENCE_NS (20 * NS_PER_MS)

struct braking {
	struct lossless lossless;
	struct brakes brakes;
	uint64_t checked_ran, checked_stops; /* the meter and the brakes, when last compared */
	bool has_new_events;                 /* which are still off */
};

static struct braking *braking_of(struct schedule *schedule)
{
	return CONTAINER_OF(schedule, struct braking, lossless.base);
}

/* If the target has run for longer than its stops account for, a thread may have no brake. */
static void catch_runaways(struct braking *braking, uint64_t reading)
{
	struct brakes *brakes = &braking->brakes;
	uint64_t allowed = (brakes->stops - braking->checked_stops) * brakes->period_ns;

	if (reading - braking->checked_ran <= allowed + brakes->period_ns * 3 / 2)
		return;
	brakes_interrupt_unbraked(brakes);
	braking->checked_ran = reading;
	braking->checked_stops = brakes->stops;
}

/* Returns whether a ring has records. */
static bool await_stop(struct braking *braking, uint64_t *reading)
{
	struct schedule *schedule = &braking->lossless.base;
	bool has_records = poller_wait(schedule->poller, braking->brakes.period_ns);

	brakes_attend(&braking->brakes);
	*reading = coverage_meter_read(schedule->meter);
	catch_runaways(braking, *reading);
	return has_records;
}

/* Returns whether the counts could be audited. */
static bool deliver(struct braking *braking, uint64_t length_ns)
{
	struct lossless *lossless = &braking->lossless;
	struct tracing *tracing = lossless->base.tracing;

	if (tracing_must_rewind(tracing))
		brakes_stop_all(&braking->brakes);
	lossless_fetch(lossless);
	lossless_deliver(lossless, length_ns);
	lossless_report(lossless);

	bool is_settled = coverage_meter_read(lossless->base.meter) == lossless->ran_at_begin;

	if (is_settled)
		lossless_settle(lossless);
	if (braking->brakes.is_stopping_all)
		tracing_rewind(tracing);
	if (tracing_must_restart(tracing)) {
		tracing_pause(tracing);
		tracing_collect(tracing);
		tracing_resume(tracing);
	}
	return is_settled;
}

static void braking_step(struct schedule *schedule, uint64_t wait_ns)
{
	struct braking *braking = braking_of(schedule);
	struct tracing *tracing = schedule->tracing;
	uint64_t began = monotonic_ns(), reading;

	if (braking->has_new_events)
		tracing_resume(tracing);
	braking->has_new_events = false;
	poller_set_realtime(schedule->poller, true);
	/* The sink's true size, and how dense the trace gets, are known only after some slices. */
	brakes_set(&braking->brakes, sink_space_safe_ns(tracing),
		   tracing->plan->settings.traces_kernel);
	do
		brakes_release(&braking->brakes);
	while (!await_stop(braking, &reading) && !sink_space_has_full_ring(tracing) &&
	       monotonic_ns() - began < wait_ns && braking->brakes.count &&
	       !child_has_exited(&schedule->target->child) && !schedule->poller->is_nudged);
	schedule->poller->is_nudged = false;
	poller_set_realtime(schedule->poller, false);
	deliver(braking, monotonic_ns() - began);
}

/* Waits until no thread is on a CPU. The meter then stands still, and the sinks are drained. */
static void await_stillness(struct braking *braking)
{
	const struct coverage_meter *meter = braking->lossless.base.meter;
	uint64_t deadline = monotonic_ns() + PATIENCE_NS, reading = coverage_meter_read(meter);

	while (coverage_meter_read(meter) != reading && monotonic_ns() < deadline)
		await_stop(braking, &reading);
}

static bool deliver_all(struct schedule *schedule)
{
	await_stillness(braking_of(schedule));
	return deliver(braking_of(schedule), 0);
}

static void braking_drain(struct schedule *schedule)
{
	lossless_drain(&braking_of(schedule)->lossless, deliver_all);
}

static void braking_before_hotplug(struct schedule *schedule)
{
	braking_of(schedule)->has_new_events = true;
}

static int braking_attach(struct schedule *schedule, struct error *error)
{
	return brakes_init(&braking_of(schedule)->brakes, schedule->target, error);
}

static void warn_of_brakes(const struct tracing *tracing)
{
	const char *cause =
		tracing->plan->brakes_for_trbe
			? "with a TRBE, unless it traces only user space, as root and with no "
			  "filter, "
			  "--lossless holds the target with ptrace and wakes its sleeping threads"
			: "--lossless may not take a real-time priority (root, CAP_SYS_NICE or "
			  "ulimit -r 3), so it holds the target with ptrace";

	event_consumer_warn(tracing->consumer, ERROR_LIVE_SOURCE,
			    "%s: no debugger can attach, a thread that blocks SIGWINCH finds it "
			    "pending, and a system call may end early",
			    cause);
}

static int braking_start(struct schedule *schedule, struct error *error)
{
	struct braking *braking = braking_of(schedule);
	struct tracing *tracing = schedule->tracing;

	if (lossless_check_room(&braking->lossless, error) || tracing_confirm_start(tracing, error))
		return -1;
	warn_of_brakes(tracing);
	if (schedule->target->is_command ? brakes_start_command(&braking->brakes, error)
					 : target_release(schedule->target, error))
		return -1;
	brakes_set(&braking->brakes, sink_space_safe_ns(tracing),
		   tracing->plan->settings.traces_kernel);
	await_stillness(braking);
	tracing_resume(tracing);
	lossless_begin(&braking->lossless);
	return 0;
}

static void braking_free(struct schedule *schedule)
{
	brakes_fini(&braking_of(schedule)->brakes);
	free(braking_of(schedule));
}

struct schedule *braking_new(const struct schedule *parts)
{
	static const struct schedule_ops ops = { .attach = braking_attach,
						 .start = braking_start,
						 .step = braking_step,
						 .drain = braking_drain,
						 .before_hotplug = braking_before_hotplug,
						 .free = braking_free };
	struct braking *braking = calloc(1, sizeof(*braking));

	return braking ? schedule_init(&braking->lossless.base, parts, &ops) : NULL;
}
