/*
 * Switches tracing on and off as the pacer says, on the decoding thread. Tracing runs in bursts
 * because a shared sink gives up its trace only when every tracer that feeds it has stopped.
 *
 * This is the schedule for the whole budget. It also samples in sysfs mode, which can have no
 * strobe, since each burst must be collected before the next. Such a burst begins and ends within
 * one step, so that no other work of the agent's can prolong it.
 */
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/schedule/pacer.h"
#include "ports/linux/schedule/schedule.h"
#include "ports/linux/tracing/sink_space.h"

struct bursts {
	struct schedule base;
	struct pacer pacer;
	bool is_on;
	bool had_gap;      /* the target may have run untraced just before this burst */
	uint64_t began_ns; /* of the present burst */
	uint64_t decoding_ns, decoded_bytes; /* of the last burst */
	/* The meter's readings: just after tracing came on, and just before it went off. */
	uint64_t ran_at_on, ran_at_off;
	uint64_t gap_read_ns;    /* when the latter was last brought up to date */
	uint64_t switching_ns;   /* CPU time that the pacer has yet to count */
	struct idle_guard awake; /* held while whole CPUs are switched */
};

static struct bursts *bursts_of(struct schedule *schedule)
{
	return CONTAINER_OF(schedule, struct bursts, base);
}

static bool is_sampling(const struct bursts *bursts)
{
	return !bursts->pacer.is_whole;
}

static uint64_t own_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Returns the meter's reading. Tracing must be off, or have only just come on. */
static uint64_t look_for_gap(struct bursts *bursts)
{
	struct coverage_meter *meter = bursts->base.meter;
	uint64_t ran = coverage_meter_read(meter), now = monotonic_ns();
	uint64_t overdue = pacer_overdue_ns(&bursts->pacer, bursts->gap_read_ns, now);

	if (ran != bursts->ran_at_off) {
		coverage_meter_add_gap(meter);
		meter->pending.blind += min64(overdue, ran - bursts->ran_at_off);
		bursts->had_gap = true;
	}
	bursts->ran_at_off = ran;
	bursts->gap_read_ns = now;
	return ran;
}

static void switch_on(struct bursts *bursts)
{
	poller_set_realtime(bursts->base.poller, true);
	tracing_wake_cpus(bursts->base.tracing, &bursts->awake);
	tracing_resume(bursts->base.tracing);
	bursts->began_ns = monotonic_ns();
	bursts->ran_at_on = look_for_gap(bursts);
	if (!is_sampling(bursts))
		idle_guard_release(&bursts->awake);
	bursts->is_on = true;
}

static void collect(struct bursts *bursts)
{
	struct tracing *tracing = bursts->base.tracing;
	uint64_t cpu_ns = own_cpu_ns(), bytes = tracing->bytes_read;

	poller_set_realtime(bursts->base.poller, false);
	tracing_collect(tracing);
	pacer_charge(&bursts->pacer, monotonic_ns(), clock_ns(CLOCK_PROCESS_CPUTIME_ID),
		     own_cpu_ns() - cpu_ns, tracing->bytes_read - bytes);
}

/* Call this when tracing has come on, once the burst before has been delivered. */
static void announce_gap(struct bursts *bursts)
{
	if (bursts->had_gap)
		tracing_mark_gap(bursts->base.tracing);
	bursts->had_gap = false;
}

static void begin_burst(struct bursts *bursts)
{
	uint64_t cpu_ns = own_cpu_ns();

	if (bursts->pacer.is_over_budget)
		schedule_warn_of_budget(&bursts->base);
	bursts->pacer.is_over_budget = false;
	switch_on(bursts);
	announce_gap(bursts);
	bursts->switching_ns += own_cpu_ns() - cpu_ns;
}

/* A short burst says little: a command may not yet have begun. */
static bool seems_idle(const struct bursts *bursts)
{
	uint64_t elapsed = monotonic_ns() - bursts->began_ns;

	return elapsed >= 5 * NS_PER_MS &&
	       coverage_meter_read(bursts->base.meter) - bursts->ran_at_on <= elapsed / 4;
}

/*
 * Whether the unread trace can be decoded while tracing is on: the decoder must not trace itself,
 * and must finish before the sink overflows.
 */
static bool can_overlap_decoding(const struct bursts *bursts)
{
	enum { SMALL_PART = 64 }; /* so small a part of the sink is decoded at once */
	const struct tracing *tracing = bursts->base.tracing;
	uint64_t unread = tracing_unread_bytes(tracing);

	if (bursts->base.target->includes_agent)
		return !unread;
	/* A busy target could fill the sink meanwhile, with more than the budget can decode. */
	if (plan_is_budgeted(tracing->plan) && !seems_idle(bursts))
		return false;
	return unread <= tracing->hardware.buffer_size / SMALL_PART ||
	       (unread <= 2 * bursts->decoded_bytes &&
		bursts->decoding_ns <= pacer_burst_ns(&bursts->pacer));
}

/* Returns for how long the target ran in the burst, and sets `*reading` to the meter's. */
static uint64_t switch_off(struct bursts *bursts, uint64_t *reading, bool *has_room)
{
	struct tracing *tracing = bursts->base.tracing;

	/* A sample has gaps anyway, so the burst is not prolonged to look for a gap. */
	if (!is_sampling(bursts)) {
		bursts->ran_at_off = coverage_meter_read(bursts->base.meter);
		tracing_wake_cpus(tracing, &bursts->awake);
	}
	*has_room = tracing_pause(tracing);
	*reading = coverage_meter_read(bursts->base.meter);
	idle_guard_release(&bursts->awake);
	if (is_sampling(bursts) && target_has_ended(bursts->base.target))
		bursts->ran_at_off = *reading;
	bursts->is_on = false;
	return tracing_take_time_on(tracing, *reading - bursts->ran_at_on);
}

/*
 * Returns whether the stretch ends with this burst. It must, if much has run untraced while the
 * burst was decoded: the burst cannot stand for that.
 */
static bool pace(struct bursts *bursts, const struct burst *burst, uint64_t ran, uint64_t ran_since)
{
	struct pacer *pacer = &bursts->pacer;

	pacer->settings.safe_ns = sink_space_safe_ns(bursts->base.tracing);
	pacer_count(pacer, monotonic_ns(), (struct pacer_work){ .bytes = burst->bytes });
	pacer_end_burst(pacer, burst->length_ns, burst->fill_percent);
	if (!plan_is_budgeted(bursts->base.tracing->plan) || bursts->is_on)
		return false;
	if (is_sampling(bursts) || ran_since <= ran / 2)
		return pacer_review(pacer);
	pacer_fall_behind(pacer);
	return true;
}

/*
 * Unless `is_last`, the next burst may start before this burst is decoded.
 * Returns whether the stretch has ended too.
 */
static bool end_burst(struct bursts *bursts, bool is_last)
{
	bool may_go_on = !is_last && !is_sampling(bursts) && !bursts->base.target->includes_agent &&
			 !pacer_is_short(&bursts->pacer);
	struct tracing *tracing = bursts->base.tracing;
	struct coverage_meter *meter = bursts->base.meter;
	uint64_t ended_ns = monotonic_ns(), cpu_ns = own_cpu_ns(), reading;
	/* The next burst may be switched on below, which forgets this. */
	bool has_failed = tracing->completeness.has_failed_start, has_room;
	uint64_t ran = switch_off(bursts, &reading, &has_room);
	uint64_t length = tracing->plan->has_processes ? ended_ns - bursts->began_ns : ran;
	struct coverage figures = { 0 };

	coverage_meter_take(meter, reading, &figures);
	if (has_room && may_go_on && can_overlap_decoding(bursts))
		switch_on(bursts);
	pacer_count(&bursts->pacer, monotonic_ns(),
		    (struct pacer_work){ length, 0, bursts->switching_ns + own_cpu_ns() - cpu_ns,
					 ran });
	bursts->switching_ns = 0;
	collect(bursts);

	struct burst burst = tracing_end_burst(tracing, length, ran);

	burst.has_failed_start |= has_failed;
	coverage_meter_add_burst(meter, &burst, ran);
	if (!burst.has_failed_start)
		bursts->base.traced_ns += length;
	bursts->decoded_bytes = burst.bytes;
	bursts->decoding_ns = monotonic_ns() - ended_ns;
	if (bursts->is_on)
		announce_gap(bursts);

	uint64_t ran_since = coverage_meter_read(meter) - reading;

	/* On its only CPU, the agent's decoding leaves no time for anything else. */
	if (bursts->base.target->includes_agent && CPU_COUNT(&tracing->plan->cpus) == 1)
		ran_since = 0;
	figures.bursts = burst.bytes && (meter->pending.shortfalls || is_sampling(bursts) ||
					 (ran_since && !bursts->is_on));
	figures.ends_stretch = pace(bursts, &burst, ran, ran_since) && !is_last;
	coverage_meter_deliver(meter, &figures, tracing->consumer);
	if (!bursts->is_on)
		coverage_meter_report(meter, look_for_gap(bursts), true, tracing->consumer);
	return figures.ends_stretch;
}

/* Nothing is traced while a large burst is decoded, so under a budget none may grow large. */
static bool is_full_enough(const struct bursts *bursts)
{
	const struct tracing *tracing = bursts->base.tracing;
	const struct traced_cpu *tightest = sink_space_tightest_cpu(tracing);

	if (sink_space_is_running_out(tracing, 0))
		return true;
	return plan_is_budgeted(tracing->plan) && tightest &&
	       pacer_is_large(&bursts->pacer, sink_etr_fill(tightest->sink)) &&
	       sink_is_in_use(tightest->sink);
}

/* How much longer the burst should last, or how long until it should be looked at again. */
static uint64_t rest_of_burst(struct bursts *bursts)
{
	struct tracing *tracing = bursts->base.tracing;
	uint64_t elapsed = monotonic_ns() - bursts->began_ns;
	uint64_t length = pacer_burst_ns(&bursts->pacer);

	if (elapsed >= length || tracing->completeness.needs_restart)
		return 0;
	/* A sink whose level can be read is watched, in case the trace has become denser. */
	if (length <= sink_space_safe_ns(tracing) || !sink_space_is_visible(tracing))
		return length - elapsed;
	if (elapsed >= sink_space_safe_ns(tracing) && is_full_enough(bursts))
		return 0;
	return min64(length - elapsed, sink_space_safe_ns(tracing));
}

/*
 * Returns whether the burst is over. If not, the step's time is up, and the burst goes on in the
 * next step.
 */
static bool run_burst(struct bursts *bursts, uint64_t deadline_ns)
{
	bool includes_agent = bursts->base.target->includes_agent;
	bool is_brief = is_sampling(bursts);

	for (uint64_t rest; (rest = rest_of_burst(bursts));) {
		uint64_t now = monotonic_ns();

		if (!is_brief && now >= deadline_ns)
			return includes_agent || !can_overlap_decoding(bursts);
		poller_set_realtime(bursts->base.poller, true);

		bool has_records = poller_wait(bursts->base.poller,
					       is_brief ? rest : min64(rest, deadline_ns - now));

		if (target_has_ended(bursts->base.target))
			return true;
		if (!has_records || is_brief)
			continue;
		if (!can_overlap_decoding(bursts))
			return true;
		collect(bursts);
	}
	return true;
}

/* Returns whether a burst is due now. */
static bool rest(struct bursts *bursts, uint64_t wait_ns)
{
	uint64_t due_ns = bursts->pacer.due_ns, rest_ns = due_ns - min64(due_ns, monotonic_ns());

	if (!rest_ns)
		return true;
	poller_set_realtime(bursts->base.poller, rest_ns <= wait_ns);
	if (!poller_wait(bursts->base.poller, min64(rest_ns, wait_ns)) && monotonic_ns() >= due_ns)
		return true;
	collect(bursts);
	coverage_meter_report(bursts->base.meter, look_for_gap(bursts), true,
			      bursts->base.tracing->consumer);
	return false;
}

static void bursts_step(struct schedule *schedule, uint64_t wait_ns)
{
	struct bursts *bursts = bursts_of(schedule);
	uint64_t deadline_ns = monotonic_ns() + wait_ns;

	if (!bursts->is_on && rest(bursts, wait_ns)) {
		/*
		 * The agent's own CPU spends part of each burst on switching, so the agent moves to
		 * each CPU in turn.
		 */
		if (is_sampling(bursts) && schedule->target->includes_agent)
			cpus_move_on();
		begin_burst(bursts);
	}
	if (bursts->is_on && run_burst(bursts, deadline_ns))
		end_burst(bursts, false);
	else if (bursts->is_on)
		collect(bursts);
}

static void bursts_drain(struct schedule *schedule)
{
	struct bursts *bursts = bursts_of(schedule);

	if (bursts->is_on) {
		end_burst(bursts, true);
	} else {
		collect(bursts);
		coverage_meter_report(schedule->meter, look_for_gap(bursts), true,
				      schedule->tracing->consumer);
	}
}

/* An unbroken burst must end for its trace to be in this stretch. */
static void bursts_end_stretch(struct schedule *schedule)
{
	struct bursts *bursts = bursts_of(schedule);

	if (!plan_is_budgeted(schedule->tracing->plan))
		return;
	if (bursts->is_on && end_burst(bursts, false))
		return;
	if (!bursts->is_on) {
		coverage_meter_report(schedule->meter, look_for_gap(bursts), false,
				      schedule->tracing->consumer);
		pacer_begin_stretch(&bursts->pacer);
	}
	event_consumer_coverage(schedule->tracing->consumer,
				&(struct coverage){ .ends_stretch = true });
}

static void bursts_begin_test(struct schedule *schedule)
{
	struct bursts *bursts = bursts_of(schedule);

	pacer_begin_test(&bursts->pacer);
	if (!bursts->is_on)
		begin_burst(bursts);
}

static int bursts_start(struct schedule *schedule, struct error *error)
{
	struct bursts *bursts = bursts_of(schedule);
	struct tracing *tracing = schedule->tracing;
	const struct live_settings *settings = &tracing->plan->settings;
	struct pacer_settings pace = { settings->budget_percent, sink_space_safe_ns(tracing),
				       plan_shortest_burst_ns(tracing->plan,
							      settings->timing.watch_count, false),
				       .dearness = plan_decoding_dearness(tracing->plan) };

	pacer_init(&bursts->pacer, &pace, monotonic_ns(), clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	bursts->ran_at_off = coverage_meter_start(schedule->meter, tracing->consumer);
	bursts_begin_test(schedule);
	return tracing_confirm_start(tracing, error) ? -1 : target_release(schedule->target, error);
}

static void bursts_free(struct schedule *schedule)
{
	if (bursts_of(schedule)->is_on)
		tracing_pause(schedule->tracing);
	idle_guard_release(&bursts_of(schedule)->awake);
	free(bursts_of(schedule));
}

struct schedule *bursts_new(const struct schedule *parts)
{
	static const struct schedule_ops ops = { .start = bursts_start,
						 .step = bursts_step,
						 .drain = bursts_drain,
						 .end_stretch = bursts_end_stretch,
						 .begin_test = bursts_begin_test,
						 .free = bursts_free };
	struct bursts *bursts = calloc(1, sizeof(*bursts));

	return bursts ? schedule_init(&bursts->base, parts, &ops) : NULL;
}
