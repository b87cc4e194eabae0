/*
 * The schedule for a CPU budget: the strobe switches tracing, and this decodes what it has left in
 * the rings. Its notes become gaps and coverage, each at its place among the chunks.
 */
#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/os/realtime.h"
#include "ports/linux/schedule/strobe.h"
#include "ports/linux/watch/blocked_stacks.h"

/* A long collection tells the strobe what decoding costs after this much trace. */
enum { NEWS_BYTES = 32 * 1024 };

#define FIRST_REVIEW_NS (10 * NS_PER_MS)

struct strobing {
	struct schedule base;
	struct strobe *strobe;
	struct trace_follower follower;
	uint64_t idle_cpu_ns; /* the thread's CPU time, less the decoding that the strobe has yet to
				 hear of */
	uint32_t told, reached; /* positions: that it last heard of, and of the latest finding */
	uint64_t undrained_ns;  /* of the target's, whose trace may all be in the sink */
	uint64_t began_ns, review_ns; /* when the threads are next to be looked at */
	uint16_t probed;
	struct probed_calls calls[MAX_WATCHES];
};

static struct strobing *strobing_of(struct schedule *schedule)
{
	return CONTAINER_OF(schedule, struct strobing, base);
}

static void deliver_probes(struct strobing *strobing, const struct strobe_note *note)
{
	struct event_consumer *consumer = strobing->base.tracing->consumer;

	if (!strobing->base.sentry)
		return;
	if (strobe_take_calls(strobing->strobe, strobing->calls))
		event_consumer_warn(
			consumer, ERROR_LIVE_SOURCE,
			"calls come too often for probes, which would take a quarter of a "
			"core, so only those that are traced are timed");
	consumer->deliver(consumer,
			  &(struct event){ .type = EVENT_PROBES,
					   .probes = { strobing->probed, note->missed,
						       note->inherits, strobing->calls } });
}

static void deliver_trigger(struct strobing *strobing, struct strobe_note *note)
{
	struct tracing *tracing = strobing->base.tracing;
	uint64_t since = note->late ? UINT64_MAX : 0, cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	for (const struct late_call *late = note->late; late; late = late->next)
		since = min64(since, late->event.begin_time);
	if (tracing->recorder)
		tracing_show_clips(tracing, note->clips, since);
	for (struct late_call *late; (late = note->late); free(late)) {
		struct event event = { EVENT_INCIDENT, late->event.end_time,
				       .trigger = late->event };
		struct process_set process = { &late->stack.pid, !late->event.has_returned, true };

		blocked_stacks_deliver(&event, &process, &late->stack, tracing->consumer);
		note->late = late->next;
	}
	strobing->idle_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

static enum burst_kind kind_of_bursts(const struct tracing *tracing)
{
	if (tracing->hardware.is_in_turns)
		return BURSTS_IN_TURNS;
	return tracing->plan->samples_in_turns ? BURSTS_FOR_EVADED_TURNS : BURSTS_ORDINARY;
}

/* The end of a stretch closes a window, which costs as much for little trace as for a lot. */
static void deliver_report(struct strobing *strobing, struct strobe_note *report)
{
	struct schedule *parts = &strobing->base;
	struct coverage *figures = &report->figures;
	uint64_t ran_ns = strobing->undrained_ns + figures->covered;
	struct burst burst = tracing_end_burst(parts->tracing, report->traced_ns,
					       report->is_undrained ? 0 : ran_ns);
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	strobing->undrained_ns = report->is_undrained ? ran_ns : 0;
	fairness_discount(&parts->tracing->fairness, figures, kind_of_bursts(parts->tracing));
	deliver_probes(strobing, report);
	coverage_meter_add_burst(parts->meter, &burst, figures->covered);
	if (!burst.has_failed_start)
		parts->traced_ns += report->traced_ns;
	figures->covered = 0;
	coverage_meter_deliver(parts->meter, figures, parts->tracing->consumer);
	strobing->idle_cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
}

static void tell_strobe(struct strobing *strobing, uint32_t position)
{
	uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	if (strobe_learn(strobing->strobe, position, cpu_ns - strobing->idle_cpu_ns))
		schedule_warn_of_budget(&strobing->base);
	strobing->idle_cpu_ns = cpu_ns;
	strobing->told = position;
}

static void take_note(struct strobing *strobing, struct strobe_note *note)
{
	struct tracing *tracing = strobing->base.tracing;

	switch (note->news) {
	case STROBE_REPORT:
		deliver_report(strobing, note);
		break;
	case STROBE_GAP:
		tracing_mark_gap_here(tracing);
		break;
	case STROBE_UPSET:
		fairness_take_upset(&tracing->fairness, note->upset, &tracing->sideband->roster);
		break;
	case STROBE_RECORDS:
	case STROBE_COUNTS:
		tracing->hardware.is_recorded = note->news == STROBE_RECORDS;
		break;
	case STROBE_BURST:
		tracing_count_clips(tracing, note->clips);
		break;
	case STROBE_TRIGGER:
		deliver_trigger(strobing, note);
		break;
	case STROBE_PROBES:
		strobing->probed = note->probed;
		deliver_probes(strobing, note);
		break;
	}
}

static void take_notes(struct trace_follower *follower, uint32_t position)
{
	struct strobing *strobing = CONTAINER_OF(follower, struct strobing, follower);
	struct strobe_note note;

	/* The position may be at the end of a chunk that is yet to be decoded. */
	if (strobing->reached - strobing->told >= NEWS_BYTES &&
	    !strobing->base.tracing->hardware.is_recorded)
		tell_strobe(strobing, strobing->reached);
	strobing->reached = position;
	while (strobe_take_note(strobing->strobe, position, &note))
		take_note(strobing, &note);
}

/* Delivers all that the strobe had noted when this was called. */
static void collect(struct strobing *strobing)
{
	struct tracing *tracing = strobing->base.tracing;

	strobing->idle_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	strobing->told = strobing->reached = tracing_position(tracing, true);
	tracing_collect(tracing);
	take_notes(&strobing->follower, tracing_position(tracing, true));
	tell_strobe(strobing, tracing_position(tracing, true));
	completeness_restart(&tracing->completeness);
}

static void report_and_collect(struct strobing *strobing, bool ends_stretch)
{
	strobe_report(strobing->strobe, ends_stretch);
	collect(strobing);
}

/* Has the counts so far audited. */
static void settle(const struct schedule *schedule)
{
	event_consumer_coverage(schedule->tracing->consumer,
				&(struct coverage){ .is_settled = true });
}

/* The kernel moves such a thread to another CPU as soon as it is preempted. */
static bool evades_turns(int32_t tid)
{
	cpu_set_t allowed;

	return policy_of(tid).priority && !sched_getaffinity(tid, sizeof(allowed), &allowed) &&
	       CPU_COUNT(&allowed) > 1;
}

/* A walk reads all of /proc, so it is made ever more seldom, down to once a second. */
static void review_turns(struct strobing *strobing)
{
	struct hardware *hardware = &strobing->base.tracing->hardware;
	uint64_t now = monotonic_ns();
	struct thread_walk walk;

	if (!hardware->is_in_turns || now < strobing->review_ns)
		return;
	strobing->review_ns =
		now + min64(2 * (now - strobing->began_ns) + FIRST_REVIEW_NS, NS_PER_SECOND);
	for (thread_walk_begin(&walk, &hardware->target->processes); thread_walk_next(&walk);)
		if (evades_turns(walk.tid))
			hardware->is_in_turns = false;
	thread_walk_end(&walk);
}

static void strobing_step(struct schedule *schedule, uint64_t wait_ns)
{
	struct strobing *strobing = strobing_of(schedule);

	strobe_release(strobing->strobe);
	review_turns(strobing);
	/* A short command may have made a real-time thread by then. */
	if (schedule->tracing->hardware.is_in_turns)
		wait_ns = min64(wait_ns,
				strobing->review_ns - min64(strobing->review_ns, monotonic_ns()));
	poller_wait(schedule->poller, wait_ns);
	if (schedule->target->includes_agent)
		strobe_make_way(strobing->strobe);
	if (!plan_traces_own_interrupts(schedule->tracing->plan))
		strobe_report(strobing->strobe, false);
	collect(strobing);
	if (strobe_is_still(strobing->strobe))
		settle(schedule);
}

static void strobing_drain(struct schedule *schedule)
{
	struct strobing *strobing = strobing_of(schedule);

	strobe_hold(strobing->strobe);
	report_and_collect(strobing, false);
	settle(schedule);
}

static void strobing_recall(struct schedule *schedule, bool wants_trace, bool is_last)
{
	strobe_recall(strobing_of(schedule)->strobe, wants_trace, is_last);
}

static void strobing_end_stretch(struct schedule *schedule)
{
	report_and_collect(strobing_of(schedule), true);
}

static void strobing_begin_test(struct schedule *schedule)
{
	strobe_begin_test(strobing_of(schedule)->strobe);
}

static int strobing_start(struct schedule *schedule, struct error *error)
{
	struct strobing *strobing = strobing_of(schedule);

	coverage_meter_start(schedule->meter, schedule->tracing->consumer);
	strobing->strobe = strobe_new(schedule);
	if (!strobing->strobe)
		return fail(error, "out of memory");
	strobing->began_ns = monotonic_ns();
	strobing->follower.reach = take_notes;
	schedule->tracing->follower = &strobing->follower;
	strobe_release(strobing->strobe);
	if (tracing_confirm_start(schedule->tracing, error))
		return -1;

	int cause = strobe_start(strobing->strobe);

	return cause ? fail(error, "cannot start a thread: %s", strerror(cause))
		     : target_release(schedule->target, error);
}

static void strobing_free(struct schedule *schedule)
{
	schedule->tracing->follower = NULL;
	strobe_free(strobing_of(schedule)->strobe);
	free(strobing_of(schedule));
}

struct schedule *strobing_new(const struct schedule *parts)
{
	static const struct schedule_ops ops = { .start = strobing_start,
						 .step = strobing_step,
						 .drain = strobing_drain,
						 .recall = strobing_recall,
						 .end_stretch = strobing_end_stretch,
						 .begin_test = strobing_begin_test,
						 .free = strobing_free };
	struct strobing *strobing = calloc(1, sizeof(*strobing));

	return strobing ? schedule_init(&strobing->base, parts, &ops) : NULL;
}
