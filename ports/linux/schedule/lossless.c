#include "ports/linux/schedule/lossless.h"

#include <inttypes.h>

#include "decode/base/clock.h"
#include "ports/linux/board/peak_rate.h"
#include "ports/linux/tracing/sink_space.h"

int lossless_check_room(struct lossless *lossless, struct error *error)
{
	struct tracing *tracing = lossless->base.tracing;
	const struct traced_cpu *cpu = sink_space_tightest_cpu(tracing);

	tracing->peak_bytes_per_us = peak_rate_measure(tracing->plan->topology->cpu_count);

	uint64_t safe_ns = max64(sink_space_safe_ns(tracing), 1);
	uint64_t least_ns = sink_space_least_safe_ns(tracing);

	if (safe_ns >= least_ns)
		return 0;
	return fail(error,
		    "--lossless needs at least %" PRIu64 " KiB in %s, which holds %" PRIu64
		    " KiB: a program can fill that before it can be stopped; %s",
		    cpu->room * least_ns / safe_ns / KIB + 1, cpu->sink->name, cpu->room / KIB,
		    cpu->sink->capacity
			    ? "so small a sink needs root or CAP_SYS_NICE, high-resolution timers, "
			      "no --all-kernel or --filter, and a command, or -p for a process "
			      "that taskset keeps on one CPU"
			    : "raise --buffer-size, or trace fewer CPUs with -C");
}

void lossless_begin(struct lossless *lossless)
{
	lossless->ran_at_begin =
		coverage_meter_start(lossless->base.meter, lossless->base.tracing->consumer);
	lossless->counted_ns = lossless->fetched_ns = monotonic_ns();
}

/* Holding the target is as good as tracing it. */
static void count_time(struct lossless *lossless)
{
	uint64_t now = monotonic_ns();

	lossless->base.traced_ns += now - lossless->counted_ns;
	lossless->counted_ns = now;
}

void lossless_fetch(struct lossless *lossless)
{
	lossless->lasted_ns = monotonic_ns() - lossless->fetched_ns;
	lossless->fetched_ns += lossless->lasted_ns;
	lossless->ran_at_end = coverage_meter_read(lossless->base.meter);
	tracing_fetch(lossless->base.tracing);
}

bool lossless_deliver(struct lossless *lossless, uint64_t length_ns)
{
	struct tracing *tracing = lossless->base.tracing;
	struct coverage_meter *meter = lossless->base.meter;

	tracing->held_ns += lossless->lasted_ns - min64(lossless->lasted_ns, length_ns);
	tracing_deliver(tracing);
	if (meter->ledger)
		lossless->ran_at_end = coverage_meter_read(meter);

	uint64_t ran = lossless->ran_at_end - lossless->ran_at_begin;
	struct burst slice = tracing_end_burst(tracing, length_ns, ran);

	/* Whole CPUs also trace other processes, whose time the meter lacks. */
	sink_space_learn(tracing, &slice,
			 tracing->plan->follows_threads ? ran : max64(ran, length_ns));
	if (slice.is_in_doubt && !lossless->has_doubted)
		event_consumer_warn(tracing->consumer, ERROR_LIVE_SOURCE,
				    "the target's threads ran on several CPUs at once, so the "
				    "kernel may have lost "
				    "or repeated their trace; keep them on one CPU with taskset%s",
				    topology_has_context_ids(tracing->plan->topology)
					    ? ", or trace as root"
					    : "");
	lossless->has_doubted |= slice.is_in_doubt;
	coverage_meter_add_burst(meter, &slice, ran);
	lossless->base.free_ns += length_ns;
	return slice.fill_percent >= 100;
}

void lossless_report(struct lossless *lossless)
{
	coverage_meter_report(lossless->base.meter, lossless->ran_at_end, false,
			      lossless->base.tracing->consumer);
	lossless->ran_at_begin = lossless->ran_at_end;
	count_time(lossless);
}

void lossless_settle(struct lossless *lossless)
{
	event_consumer_coverage(lossless->base.tracing->consumer,
				&(struct coverage){ .is_settled = true });
}

void lossless_drain(struct lossless *lossless, bool (*deliver_all)(struct schedule *schedule))
{
	enum { MOST_TRIES = 16 };

	for (unsigned tries = 0; tries < MOST_TRIES; tries++)
		if (deliver_all(&lossless->base))
			return;
	coverage_meter_forgo_audit(lossless->base.meter, lossless->base.tracing->consumer);
}
