#include "ports/linux/bursts.h"

#include "decode/base/clock.h"

/* Returns the time. */
static uint64_t keep_accounts(struct bursts *bursts)
{
	uint64_t now = monotonic_ns();

	pacer_update(&bursts->pacer, now, clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	if (bursts->is_on && !bursts->tracing->has_failed_start)
		bursts->traced_ns += now - bursts->counted_ns;
	bursts->counted_ns = now;
	return now;
}

static void switch_on(struct bursts *bursts)
{
	tracing_resume(bursts->tracing);
	bursts->began_ns = keep_accounts(bursts);
	bursts->is_on = true;
}

static void begin_burst(struct bursts *bursts)
{
	if (bursts->pacer.is_over_budget)
		event_consumer_warn(bursts->tracing->consumer, ERROR_LIVE_SOURCE,
				    "coretap needs more than its CPU budget even with tracing "
				    "off; raise --cpu-budget or --window");
	bursts->pacer.is_over_budget = false;
	tracing_collect(bursts->tracing);
	tracing_mark_gap(bursts->tracing);
	switch_on(bursts);
}

/* The next burst overlaps the decoding of this one if that can neither feed back nor overspend. */
static void end_burst(struct bursts *bursts, bool may_go_on)
{
	struct tracing *tracing = bursts->tracing;

	tracing->burst.length_ns = keep_accounts(bursts) - bursts->began_ns;
	bursts->is_on = false;
	if (tracing_pause(tracing) && may_go_on && !tracing->target->includes_agent &&
	    pacer_can_afford_burst(&bursts->pacer))
		switch_on(bursts);
	tracing_collect(tracing);
	keep_accounts(bursts);
	pacer_learn(&bursts->pacer, &tracing->burst);
	tracing->burst = (struct burst){ 0 };
	tracing->needs_restart = false;
}

void bursts_begin(struct bursts *bursts, struct tracing *tracing)
{
	*bursts = (struct bursts){ .tracing = tracing };
	pacer_init(&bursts->pacer, tracing->plan->settings.budget_percent, monotonic_ns(),
		   clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	begin_burst(bursts);
}

void bursts_restart_clock(struct bursts *bursts)
{
	bursts->began_ns = keep_accounts(bursts);
}

static uint64_t rest_of_burst(const struct bursts *bursts, uint64_t now)
{
	uint64_t end = bursts->began_ns + bursts->pacer.burst_ns;

	return end > now && !bursts->tracing->needs_restart ? end - now : 0;
}

uint64_t bursts_before_wait(struct bursts *bursts)
{
	keep_accounts(bursts);
	if (!bursts->is_on && (!pacer_rest_ns(&bursts->pacer) || bursts->pacer.is_over_budget))
		begin_burst(bursts);
	return bursts->is_on ? rest_of_burst(bursts, keep_accounts(bursts))
			     : pacer_rest_ns(&bursts->pacer);
}

/* Trace that arrives within a burst is decoded there and then, if that is harmless. */
static bool must_stop_to_decode(const struct bursts *bursts)
{
	return (bursts->tracing->target->includes_agent || pacer_rest_ns(&bursts->pacer)) &&
	       tracing_has_unread_trace(bursts->tracing);
}

void bursts_after_wait(struct bursts *bursts)
{
	if (bursts->is_on &&
	    (!rest_of_burst(bursts, monotonic_ns()) || must_stop_to_decode(bursts)))
		end_burst(bursts, true);
	else
		tracing_collect(bursts->tracing);
	keep_accounts(bursts);
}

void bursts_stop(struct bursts *bursts)
{
	if (bursts->is_on)
		end_burst(bursts, false);
	else
		tracing_collect(bursts->tracing);
}

/* What follows a mark is the start of a test, so it is traced even if that runs up a debt. */
void bursts_drain(struct bursts *bursts)
{
	bool was_on = bursts->is_on;

	bursts_stop(bursts);
	if (was_on)
		begin_burst(bursts);
}
