#include "ports/linux/schedule/strobe.h"

#include <stdlib.h>

#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/os/realtime.h"
#include "ports/linux/schedule/strobe_state.h"
#include "ports/linux/tracing/sink_space.h"

/* Of the trace of busy code that calls and returns a lot. */
enum { USUAL_NS_PER_BYTE = 4 };

/*
 * While everything is traced, stacks need samples only after a gap: for this much of a busy
 * target's time, or for that much of an idle one's, whose threads take turns.
 */
#define BUSY_SAMPLING_NS (NS_PER_MS / 4)
#define IDLE_SAMPLING_NS (20 * NS_PER_MS)

/* What runs before both a long jump and the first stack sample is a small part of such a burst. */
#define JUMPS_BURST_NS UINT64_C(160000)

/* Tracing is off for no longer than this, so that the agent can decode without tracing itself. */
#define LONGEST_WAY_NS (10 * NS_PER_MS)

/* However little trace there is, it is not left in the sink for longer. */
#define LONGEST_UNREAD_NS (50 * NS_PER_MS)

/* The strobe's thread is kept off its CPU if it has not ended a burst this long after its time. */
#define OVERDUE_NS UINT64_C(200000)

#define LONGEST_WAIT_NS (60 * NS_PER_SECOND)
#define NEVER UINT64_MAX

static bool has_room(const struct strobe *strobe)
{
	return strobe->notes.count < STROBE_NOTES - SPARE_NOTES &&
	       sink_space_allows_burst(strobe->tracing);
}

/* Tracing everything must leave room for a third of the sink, and then for a sample. */
static bool has_room_for_more(const struct strobe *strobe)
{
	return strobe->notes.count < STROBE_NOTES / 2 && sink_space_is_ample(strobe->tracing);
}

/* Whole CPUs' stacks are sampled half as often as threads' are. */
static unsigned sampling_slowness(const struct strobe *strobe)
{
	return strobe->tracing->plan->has_processes ? 1 : 2;
}

/* With trace of the kernel, samples have only a small part of any burst. */
static unsigned needed_dilution(const struct strobe *strobe)
{
	const struct tracing *tracing = strobe->tracing;

	return tracing->plan->settings.traces_kernel
		       ? 0
		       : tracing->hardware.stack_needs->dilution / sampling_slowness(strobe);
}

/* The pacer has begun a stretch. What runs while tracing is switched off belongs to that one. */
static void end_stretch(struct strobe *strobe, struct strobe_note report, bool is_own_thread)
{
	if (strobe->is_on && !(strobe->is_unbroken && strobe->pacer.is_whole))
		burst_end(strobe, is_own_thread);
	report.figures.ends_stretch = true;
	strobe->dilution = needed_dilution(strobe);
	strobe_notes_add(&strobe->notes, report, tracing_position(strobe->tracing, false));
}

static void review(struct strobe *strobe)
{
	const struct pacer *pacer = &strobe->pacer;

	if (pacer->is_whole &&
	    (!has_room_for_more(strobe) || (pacer->only_samples && !pacer->grace_ns)))
		pacer_fall_behind(&strobe->pacer);
	else if (strobe->notes.count >= STROBE_NOTES - SPARE_NOTES || !pacer_review(&strobe->pacer))
		return;
	end_stretch(strobe, burst_take_report(strobe), true);
}

/* For how long a busy target's stacks are sampled after a gap. Copies fill the rings far sooner. */
static uint64_t busy_sampling_ns(const struct strobe *strobe)
{
	return strobe->tracing->hardware.stack_needs->copies ? COPIES_BURST_NS : BUSY_SAMPLING_NS;
}

static void stop_samples(struct strobe *strobe)
{
	strobe->takes_samples = false;
	strobe->tracing->mode->stop_samples(&strobe->tracing->hardware);
}

static void stop_needless_samples(struct strobe *strobe, uint64_t now)
{
	uint64_t needed = max64(busy_sampling_ns(strobe),
				min64((now - strobe->gap_ns) / 8, IDLE_SAMPLING_NS));

	if (strobe->takes_samples && strobe->ran_at_look - strobe->ran_at_gap >= needed)
		stop_samples(strobe);
}

/*
 * The bytes in the tightest sink, or zero if it does not say. An ETR describes its buffer only once
 * it has run, and keeps its write pointer after it has been drained.
 */
static uint64_t read_fill(struct strobe *strobe)
{
	struct traced_cpu *tightest = &strobe->tightest;
	const struct sink *sink = tightest->sink;

	if (!sink || sink->kind != SINK_ETR ||
	    (strobe->tracing->plan->follows_threads && !sink_is_in_use(sink)))
		return 0;
	if (!tightest->is_measured) {
		uint64_t size = sink_etr_size(sink);

		tightest->may_show_fill = size && sink_etr_shows_fill(sink);
		tightest->room =
			size ? min64(size, strobe->tracing->hardware.buffer_size) : tightest->room;
		tightest->is_measured = size;
	}
	return tightest->shows_fill || tightest->may_show_fill ? sink_etr_fill(sink) : 0;
}

/* Threads' events empty the sink whenever the last of them leaves its CPU. */
static bool must_drain(struct strobe *strobe, uint64_t now)
{
	uint64_t ran_before = strobe->ran_at_look;

	if (burst_look(strobe, now))
		strobe->ran_at_drain = ran_before;

	uint64_t ran = strobe->ran_at_look - strobe->ran_at_drain;
	uint64_t limit = min64(strobe->tightest.room / 4, pacer_affordable_bytes(&strobe->pacer));

	strobe->fill = ran >= strobe->pacer.settings.safe_ns ? read_fill(strobe) : 0;
	if (strobe->must_restart ||
	    (ran >= LONGEST_UNREAD_NS && !plan_traces_own_interrupts(strobe->tracing->plan)))
		return true;
	return strobe->fill ? strobe->fill >= limit : ran >= pacer_burst_ns(&strobe->pacer);
}

/* When an unbroken burst should next be looked at. */
static uint64_t next_look(const struct strobe *strobe)
{
	const struct pacer *pacer = &strobe->pacer;
	uint64_t left = pacer_burst_ns(pacer) -
			min64(pacer_burst_ns(pacer), strobe->ran_at_look - strobe->ran_at_drain);
	uint64_t affordable = pacer_affordable_bytes(pacer);
	uint64_t spending = (affordable - min64(affordable, strobe->fill)) * USUAL_NS_PER_BYTE;
	uint64_t wait =
		min64(pacer_usual_ns(pacer),
		      max64(min64(spending, strobe->fill ? NEVER : left), pacer->settings.safe_ns));

	if (strobe->takes_samples && strobe->looked_ns == strobe->began_ns)
		wait = min64(wait, 2 * busy_sampling_ns(strobe));
	return strobe->looked_ns + wait;
}

/*
 * When the target will have been traced for so long. Tracers stop in the order in which they
 * started, so each is also on for as long as starting took. Only this thread's own CPU needs the
 * wait.
 */
static uint64_t traced_for(const struct strobe *strobe, uint64_t length)
{
	return strobe->began_ns + strobe->paused_ns + length -
	       min64(strobe->starting_ns, length / 2);
}

static uint64_t end_of_burst(const struct strobe *strobe)
{
	return traced_for(strobe, pacer_burst_ns(&strobe->pacer));
}

/*
 * When this thread's own CPU will have had the two samples that confirm a stack. The target runs
 * there only once the thread waits, and its tracer then takes about as long to start as any other.
 */
static uint64_t own_cpu_is_sampled(const struct strobe *strobe)
{
	enum { LONGEST_TWO_SAMPLES_NS = 64000 };

	return strobe->began_ns + strobe->starting_ns / 3 +
	       min64(strobe->stacks_ns, LONGEST_TWO_SAMPLES_NS);
}

/*
 * Samples may end before their burst does: see `dilution` in decode/model/stack_needs.h. Trace of
 * the kernel has their own interrupts in it, so there they always do.
 */
static uint64_t next_in_burst(const struct strobe *strobe)
{
	uint64_t length = pacer_burst_ns(&strobe->pacer);
	uint64_t sampled = strobe->tracing->plan->settings.traces_kernel
				   ? BUSY_SAMPLING_NS
				   : max64(strobe->stacks_ns, length / max64(strobe->dilution, 1));
	uint64_t end = traced_for(strobe, length);

	if (!strobe->takes_samples || length <= sampled * 3 / 2)
		return end;
	return min64(end, max64(traced_for(strobe, sampled), own_cpu_is_sampled(strobe)));
}

static uint64_t next_moment(const struct strobe *strobe)
{
	if (strobe->is_held)
		return NEVER;
	if (!strobe->is_on)
		return strobe->pacer.due_ns;
	return strobe->is_unbroken ? next_look(strobe) : next_in_burst(strobe);
}

static void give_up_turns(struct strobe *strobe)
{
	struct strobe_note report = burst_take_report(strobe);

	strobe->pacer.settings.has_turns = false;
	strobe->pacer.settings.safe_ns = sink_space_safe_ns(strobe->tracing);
	pacer_fall_behind(&strobe->pacer);
	end_stretch(strobe, report, true);
}

static void give_turn(struct strobe *strobe)
{
	burst_give_turn(strobe);
	if (!strobe->is_held)
		review(strobe);
}

static void act(struct strobe *strobe, uint64_t now)
{
	if (strobe->pacer.settings.has_turns) {
		(strobe->tracing->hardware.is_in_turns ? give_turn : give_up_turns)(strobe);
		return;
	}
	if (!strobe->is_on) {
		/* The recorder may have left the rings too full to trace everything. */
		if (strobe->pacer.is_whole && strobe->lookout.is_recorded &&
		    tracing_position(strobe->tracing, false) - strobe->decoded >
			    strobe->tracing->hardware.buffer_size / 4)
			pacer_fall_behind(&strobe->pacer);
		burst_begin(strobe);
		return;
	}
	if (!strobe->is_unbroken && now < end_of_burst(strobe)) {
		uint64_t due = next_in_burst(strobe);

		stop_samples(strobe);
		strobe->paused_ns = monotonic_ns() - due;
		return;
	}
	if (!strobe->is_unbroken || must_drain(strobe, now))
		burst_end(strobe, true);
	else
		stop_needless_samples(strobe, now);
	review(strobe);
	if (!strobe->pacer.is_whole)
		rounds_move_on(&strobe->rounds);
}

static bool is_in_burst(const struct strobe *strobe)
{
	return strobe->is_on && !strobe->is_unbroken;
}

/*
 * For the decoding thread. Under Linux 6.12's deadline server for ordinary threads, it can itself
 * run ahead of the strobe's thread for tens of milliseconds.
 */
static void end_overdue_burst(struct strobe *strobe)
{
	if (is_in_burst(strobe) && !strobe->turn_ns &&
	    monotonic_ns() > end_of_burst(strobe) + OVERDUE_NS)
		burst_end(strobe, false);
}

/* The rings may be closed during a hold. */
static void await(struct strobe *strobe, uint64_t moment)
{
	bool looks_out = !strobe->is_held && !is_in_burst(strobe);
	size_t count = looks_out ? 2 * (size_t)strobe->tracing->plan->topology->cpu_count : 0;
	uint64_t now = monotonic_ns();

	strobe->polls[0] = (struct pollfd){ strobe->changed.fd, POLLIN, 0 };
	if (looks_out) {
		lookout_poll(&strobe->lookout, strobe->polls + 1);
		moment = min64(moment, strobe->lookout.due_ns);
	}
	pthread_mutex_unlock(&strobe->lock);
	kernel.wait(strobe->polls, count + 1, min64(moment - min64(moment, now), LONGEST_WAIT_NS));
	if (strobe->polls[0].revents)
		bell_await(&strobe->changed, 0);
	pthread_mutex_lock(&strobe->lock);
	if (looks_out && !strobe->is_held)
		lookout_polled(&strobe->lookout, strobe->polls + 1);
}

/* Once probes time the calls, bursts need not hold any. */
static void plan_bursts(struct strobe *strobe)
{
	const struct plan *plan = strobe->tracing->plan;
	const struct stack_needs *needs = strobe->tracing->hardware.stack_needs;
	bool times_calls = strobe->lookout.probed != (1U << plan->settings.timing.watch_count) - 1;
	uint64_t shortest = plan_shortest_burst_ns(plan, times_calls, needs->copies);

	strobe->stacks_ns = plan_shortest_burst_ns(plan, false, needs->copies);
	if (needs->long_bursts)
		shortest = max64(shortest, JUMPS_BURST_NS * sampling_slowness(strobe));
	strobe->pacer.settings.shortest_ns =
		max64(shortest, strobe->stacks_ns * needed_dilution(strobe));
}

static void look_out(struct strobe *strobe)
{
	struct pacer *pacer = &strobe->pacer;

	if (strobe->is_held || is_in_burst(strobe))
		return;
	if (strobe->is_on && lookout_take_over(&strobe->lookout)) {
		pacer_fall_behind(pacer);
		end_stretch(strobe, burst_take_report(strobe), true);
	}
	if (!strobe->is_on && !pacer->is_whole)
		lookout_record(&strobe->lookout);
	if (!pacer->is_whole && strobe->lookout.parts->sentry)
		sentry_arm(strobe->lookout.parts->sentry);
	lookout_look(&strobe->lookout, false);
	pacer->only_samples = lookout_wants_samples(&strobe->lookout);
	plan_bursts(strobe);
}

/*
 * A wake-up that came only when the target left the CPU would make a biased sample, so the thread
 * is real-time if it may be. It yields to real-time targets, except for turns, during a sample's
 * burst, which they would prolong in their own favour, and to end stack samples, which would slow
 * them more.
 */
static void *run(void *argument)
{
	struct strobe *strobe = argument;

	pthread_mutex_lock(&strobe->lock);
	while (!strobe->is_ending) {
		uint64_t now = monotonic_ns(), moment = next_moment(strobe);
		bool acts = now >= moment && (strobe->is_on || has_room(strobe));

		burst_set_urgency(strobe,
				  strobe->is_on && (strobe->takes_samples || !strobe->is_unbroken));
		if (acts)
			act(strobe, now);
		else
			await(strobe, now < moment ? moment : NEVER);
		look_out(strobe);
		if (acts && !strobe->is_on)
			pacer_leave_gap(&strobe->pacer, monotonic_ns());
	}
	pthread_mutex_unlock(&strobe->lock);
	return NULL;
}

static void copy_sinks(struct strobe *strobe)
{
	const struct traced_cpu *tightest = sink_space_tightest_cpu(strobe->tracing);

	if (!tightest || tightest->is_measured || tightest->sink != strobe->tightest.sink)
		strobe->tightest = tightest ? *tightest : (struct traced_cpu){ .room = 1 };
	strobe->pacer.settings.safe_ns = sink_space_safe_ns(strobe->tracing);
}

struct strobe *strobe_new(const struct schedule *parts)
{
	struct tracing *tracing = parts->tracing;
	const struct plan *plan = tracing->plan;
	struct coverage_meter *meter = parts->meter;
	/* Dense trace takes a nanosecond or two for each byte. */
	struct pacer_settings pace = {
		plan->settings.budget_percent,
		sink_space_safe_ns(tracing),
		plan_shortest_burst_ns(plan, plan->settings.timing.watch_count, false),
		tracing->recorder ? plan_recorder_bytes(tracing->hardware.buffer_size) : 0,
		plan_decoding_dearness(plan),
		plan->samples_in_turns
	};
	size_t polls = 1 + 2 * (size_t)plan->topology->cpu_count;
	struct strobe *strobe = calloc(1, sizeof(*strobe) + polls * sizeof(*strobe->polls));
	pthread_mutexattr_t inheriting;

	if (!strobe || bell_open(&strobe->changed)) {
		free(strobe);
		return NULL;
	}
	pthread_mutexattr_init(&inheriting);
	pthread_mutexattr_setprotocol(&inheriting, PTHREAD_PRIO_INHERIT);
	if (pthread_mutex_init(&strobe->lock, &inheriting))
		pthread_mutex_init(&strobe->lock, NULL);
	strobe->tracing = tracing;
	strobe->meter = meter;
	strobe->lookout = (struct lookout){ parts, &strobe->notes, .ran_at_off = meter->reported };
	rounds_init(&strobe->rounds, tracing, &strobe->lock);
	strobe->is_held = strobe->report.is_undrained = true;
	strobe->ran_at_off = strobe->ran_at_gap = meter->reported;
	strobe->counted = strobe->decoded = tracing_position(tracing, true);
	strobe->reported_ns = strobe->gap_ns = monotonic_ns();
	pacer_init(&strobe->pacer, &pace, monotonic_ns(), clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	/* The decoder must hear of probes before any trace, or both would time its calls. */
	if (lookout_take_over(&strobe->lookout))
		lookout_look(&strobe->lookout, false);
	strobe->pacer.only_samples = lookout_wants_samples(&strobe->lookout);
	/* A command's first millisecond is traced anyway, as it may be all that there is. */
	if (plan->samples_in_turns || (strobe->pacer.only_samples && !parts->target->is_command))
		pacer_fall_behind(&strobe->pacer);
	copy_sinks(strobe);
	return strobe;
}

int strobe_start(struct strobe *strobe)
{
	strobe->top_priority = policy_of(0).kind == SCHED_OTHER ? realtime_top_priority() : 0;

	int cause = thread_start(&strobe->thread, run, strobe);

	strobe->has_thread = !cause;
	return cause;
}

/* Lets the thread see what has changed. */
static void unlock_and_wake(struct strobe *strobe)
{
	pthread_mutex_unlock(&strobe->lock);
	bell_ring(&strobe->changed);
}

static void hold(struct strobe *strobe)
{
	strobe->is_held = true;
	if (strobe->is_on)
		burst_end(strobe, false);
	lookout_rest(&strobe->lookout);
	lookout_look(&strobe->lookout, false);
}

void strobe_free(struct strobe *strobe)
{
	if (!strobe)
		return;
	pthread_mutex_lock(&strobe->lock);
	hold(strobe);
	strobe->is_ending = true;
	unlock_and_wake(strobe);
	if (strobe->has_thread)
		pthread_join(strobe->thread, NULL);
	for (struct strobe_note note;
	     strobe_notes_take(&strobe->notes, tracing_position(strobe->tracing, false), &note);)
		lookout_drop_note(&strobe->lookout, &note);
	lookout_fini(&strobe->lookout);
	rounds_fini(&strobe->rounds);
	bell_close(&strobe->changed);
	pthread_mutex_destroy(&strobe->lock);
	free(strobe);
}

void strobe_hold(struct strobe *strobe)
{
	pthread_mutex_lock(&strobe->lock);
	hold(strobe);
	unlock_and_wake(strobe);
}

void strobe_recall(struct strobe *strobe, bool wants_trace, bool is_last)
{
	pthread_mutex_lock(&strobe->lock);
	if (strobe->is_on && !strobe->is_unbroken)
		burst_end(strobe, false);
	lookout_look(&strobe->lookout, is_last);
	if (wants_trace)
		lookout_clip(&strobe->lookout);
	pthread_mutex_unlock(&strobe->lock);
}

bool strobe_take_calls(struct strobe *strobe, struct probed_calls *calls)
{
	pthread_mutex_lock(&strobe->lock);

	bool was_too_costly = sentry_take_calls(strobe->lookout.parts->sentry, calls);

	pthread_mutex_unlock(&strobe->lock);
	return was_too_costly;
}

/* CPUs may have come or gone during a hold, and their rings with them. */
static void release(struct strobe *strobe)
{
	if (!strobe->is_held) {
		pthread_mutex_unlock(&strobe->lock);
		return;
	}
	strobe->is_held = false;
	strobe->decoded = tracing_position(strobe->tracing, true);
	strobe->counted = tracing_position(strobe->tracing, false);
	copy_sinks(strobe);
	if (strobe->pacer.is_whole)
		burst_begin(strobe);
	else
		lookout_record(&strobe->lookout);
	unlock_and_wake(strobe);
}

void strobe_release(struct strobe *strobe)
{
	pthread_mutex_lock(&strobe->lock);
	release(strobe);
}

void strobe_begin_test(struct strobe *strobe)
{
	pthread_mutex_lock(&strobe->lock);
	hold(strobe);
	pacer_begin_test(&strobe->pacer);
	release(strobe);
}

void strobe_make_way(struct strobe *strobe)
{
	pthread_mutex_lock(&strobe->lock);
	if (strobe->pacer.is_whole)
		hold(strobe);
	if (strobe->is_held && pacer_backlog_ns(&strobe->pacer) > LONGEST_WAY_NS) {
		pacer_fall_behind(&strobe->pacer);
		end_stretch(strobe, burst_take_report(strobe), false);
		strobe->is_held = false;
	}
	unlock_and_wake(strobe);
}

void strobe_report(struct strobe *strobe, bool ends_stretch)
{
	pthread_mutex_lock(&strobe->lock);
	end_overdue_burst(strobe);
	/* Whole CPUs have a gap at any drain, and never empty the sink by themselves. */
	if (ends_stretch && strobe->is_on && !strobe->tracing->plan->has_processes)
		burst_end(strobe, false);
	lookout_begin_pause(&strobe->lookout);

	struct strobe_note report = burst_take_report(strobe);

	if (ends_stretch) {
		pacer_begin_stretch(&strobe->pacer);
		end_stretch(strobe, report, false);
		bell_ring(&strobe->changed);
	} else {
		strobe_notes_add(&strobe->notes, report, tracing_position(strobe->tracing, false));
	}
	if (!is_in_burst(strobe))
		lookout_look(&strobe->lookout, false);
	pthread_mutex_unlock(&strobe->lock);
}

bool strobe_is_still(struct strobe *strobe)
{
	pthread_mutex_lock(&strobe->lock);

	bool is_still = !strobe->notes.count && strobe->pacer.is_whole &&
			coverage_meter_read(strobe->meter) == strobe->meter->reported;

	pthread_mutex_unlock(&strobe->lock);
	return is_still;
}

bool strobe_take_note(struct strobe *strobe, uint32_t position, struct strobe_note *note)
{
	pthread_mutex_lock(&strobe->lock);
	end_overdue_burst(strobe);
	burst_note_upset(strobe);

	bool is_due = strobe_notes_take(&strobe->notes, position, note);

	pthread_mutex_unlock(&strobe->lock);
	return is_due;
}

bool strobe_learn(struct strobe *strobe, uint32_t position, uint64_t decoding_ns)
{
	pthread_mutex_lock(&strobe->lock);
	rounds_rescue(&strobe->rounds, strobe->thread);

	bool is_over_budget = strobe->pacer.is_over_budget;

	pacer_charge(&strobe->pacer, monotonic_ns(), clock_ns(CLOCK_PROCESS_CPUTIME_ID),
		     decoding_ns,
		     strobe->tracing->recorder ? strobe->tracing->bytes_read - strobe->bytes_read
					       : position - strobe->decoded);
	strobe->decoded = position;
	strobe->bytes_read = strobe->tracing->bytes_read;
	strobe->must_restart |= tracing_must_restart(strobe->tracing);
	strobe->pacer.is_over_budget = false;
	copy_sinks(strobe);
	unlock_and_wake(strobe);
	return is_over_budget;
}
