/*
 * --lossless by taking the CPUs. The warden runs the slices, and this thread decodes between them.
 */
#include <stdlib.h>

#include "decode/base/clock.h"
#include "ports/linux/hold/brakes.h"
#include "ports/linux/schedule/lossless.h"
#include "ports/linux/schedule/warden.h"
#include "ports/linux/tracing/sink_space.h"

struct preempting {
	struct lossless lossless;
	struct warden *warden;
	struct brakes brakes; /* on a command, only until its exec */
	cpu_set_t own_cpus;   /* on which the agent may run */
	bool has_warned;
};

static struct preempting *preempting_of(struct schedule *schedule)
{
	return CONTAINER_OF(schedule, struct preempting, lossless.base);
}

static void warn_of_failed_hold(struct preempting *preempting)
{
	const struct tracing *tracing = preempting->lossless.base.tracing;

	if (!preempting->has_warned)
		event_consumer_warn(
			tracing->consumer, ERROR_LIVE_SOURCE,
			"--lossless could not hold the target; that happens if it has a real-time "
			"priority above %d or a deadline, if it leaves the one CPU of a small "
			"sink's turns, if a CPU goes offline, or if coretap is "
			"stopped or stalls for most of a second",
			tracing->plan->hold_priority - HOLD_PRIORITIES);
	preempting->has_warned = true;
}

static void take_escape(struct preempting *preempting)
{
	coverage_meter_add_gap(preempting->lossless.base.meter);
	tracing_mark_gap(preempting->lossless.base.tracing);
	warn_of_failed_hold(preempting);
}

/* The CPU that the target will miss least, if there is another for it. NO_CPU otherwise. */
static int32_t choose_decoding_cpu(const struct preempting *preempting)
{
	const struct tracing *tracing = preempting->lossless.base.tracing;
	struct sideband *sideband = tracing->sideband;
	cpu_set_t traced;

	CPU_ZERO(&traced);
	FOR_EACH_CPU(cpu, tracing->plan) {
		bool is_ours =
			cpus_has(&preempting->own_cpus, cpu) && sideband_ring(sideband, cpu)->page;

		if (is_ours && !tracing->hardware.cpus[cpu].sink)
			return cpu;
		if (is_ours)
			cpus_add(&traced, cpu);
	}
	return CPU_COUNT(&traced) > 1 ? ledger_idlest_cpu(&sideband->ledger, &traced) : NO_CPU;
}

/* Lets the target run on, on the other CPUs, while this thread decodes. */
static void overlap(struct preempting *preempting)
{
	int32_t cpu = choose_decoding_cpu(preempting);

	if (cpu != NO_CPU && sink_space_allows_overlap(preempting->lossless.base.tracing))
		warden_overlap(preempting->warden, cpu);
}

/* Returns whether the counts could be audited. */
static bool run_and_deliver(struct schedule *schedule, uint64_t wait_ns)
{
	struct preempting *preempting = preempting_of(schedule);
	struct ledger *ledger = &schedule->tracing->sideband->ledger;
	struct slice slice = warden_run_slice(preempting->warden, wait_ns);

	lossless_fetch(&preempting->lossless);

	bool is_settled = !warden_has_lent(preempting->warden);

	if (ledger->cpus && is_settled && slice.is_full)
		overlap(preempting);
	if (lossless_deliver(&preempting->lossless, slice.length_ns))
		warn_of_failed_hold(preempting);
	if (slice.is_full)
		sink_space_pace(schedule->tracing,
				monotonic_ns() - preempting->lossless.fetched_ns);
	if (ledger_take_escape(ledger, is_settled) || slice.has_escaped)
		take_escape(preempting);
	lossless_report(&preempting->lossless);
	is_settled &= ledger->cpus || !warden_has_lent(preempting->warden);
	if (is_settled)
		lossless_settle(&preempting->lossless);
	return is_settled;
}

static void preempting_step(struct schedule *schedule, uint64_t wait_ns)
{
	run_and_deliver(schedule, wait_ns);
}

static bool deliver_all(struct schedule *schedule)
{
	return run_and_deliver(schedule, 0);
}

static void preempting_drain(struct schedule *schedule)
{
	lossless_drain(&preempting_of(schedule)->lossless, deliver_all);
}

/*
 * Opening and closing events waits for the kernel's own threads, which a hold keeps from running.
 */
static void preempting_before_hotplug(struct schedule *schedule)
{
	warden_stand_aside(preempting_of(schedule)->warden);
}

static int preempting_attach(struct schedule *schedule, struct error *error)
{
	struct live_target *target = schedule->target;

	return target->is_command ? brakes_init(&preempting_of(schedule)->brakes, target, error)
				  : 0;
}

static int take_cpus(struct preempting *preempting, struct error *error)
{
	struct tracing *tracing = preempting->lossless.base.tracing;

	sched_getaffinity(0, sizeof(preempting->own_cpus), &preempting->own_cpus);
	preempting->warden = warden_new(&preempting->lossless.base, &preempting->own_cpus, error);
	if (!preempting->warden)
		return -1;
	warden_run_slice(preempting->warden, 0);
	/* What the ledger has so far is from before the run. */
	tracing_collect(tracing);
	ledger_take_escape(&tracing->sideband->ledger, true);
	lossless_begin(&preempting->lossless);
	return 0;
}

/* The command stops at its exec, so that tracing begins with its first instruction. */
static int start_command(struct preempting *preempting, struct error *error)
{
	struct tracing *tracing = preempting->lossless.base.tracing;

	/* A trial, while nothing of the target's runs, shows whether the sink is free. */
	if (!tracing->plan->follows_threads) {
		tracing_resume(tracing);
		tracing_pause(tracing);
	}
	if (tracing_confirm_start(tracing, error) ||
	    brakes_start_command(&preempting->brakes, error) || take_cpus(preempting, error))
		return -1;
	brakes_fini(&preempting->brakes);
	return 0;
}

static int preempting_start(struct schedule *schedule, struct error *error)
{
	struct preempting *preempting = preempting_of(schedule);

	if (lossless_check_room(&preempting->lossless, error))
		return -1;
	if (schedule->target->is_command)
		return start_command(preempting, error);
	if (take_cpus(preempting, error) || tracing_confirm_start(schedule->tracing, error))
		return -1;
	return target_release(schedule->target, error);
}

static void preempting_free(struct schedule *schedule)
{
	struct preempting *preempting = preempting_of(schedule);

	warden_free(preempting->warden);
	brakes_fini(&preempting->brakes);
	free(preempting);
}

struct schedule *preempting_new(const struct schedule *parts)
{
	static const struct schedule_ops ops = { .attach = preempting_attach,
						 .start = preempting_start,
						 .step = preempting_step,
						 .drain = preempting_drain,
						 .before_hotplug = preempting_before_hotplug,
						 .free = preempting_free };
	struct preempting *preempting = calloc(1, sizeof(*preempting));

	return preempting ? schedule_init(&preempting->lossless.base, parts, &ops) : NULL;
}
