#include "ports/linux/schedule/lookout.h"

#include <stdlib.h>

#include "decode/base/clock.h"
#include "ports/linux/tracing/sink_space.h"

/* Long enough for the two stack samples that make a running thread's stack whole. */
enum { SAMPLING_NS = 50000 };

/* A program that handles faults all the time gets no more clips than one in so long. */
#define CLIPPED_FAULTS_NS (2 * NS_PER_SECOND)
enum { FAULTS_AT_ONCE = 8 };

/* Twenty times what probes add to a call's time. */
enum { SHORTEST_EARLY_LIMIT_NS = 50000 };

#define LONGEST_CALM_NS (4 * NS_PER_MS)

static struct flight_recorder *recorder_of(const struct lookout *lookout)
{
	return lookout->parts->tracing->recorder;
}

/* A user who gives nearly the whole budget wants everything traced. */
static bool insists_on_tracing(const struct plan *plan)
{
	return plan->settings.budget_percent >= WHOLE_BUDGET - 1;
}

/*
 * To trace everything lets a sink fill, and copying that delays real-time threads. With a flight
 * recorder, it is worth that only for timing the calls of some processes.
 */
bool lookout_wants_samples(const struct lookout *lookout)
{
	const struct plan *plan = lookout->parts->tracing->plan;

	if (lookout->probed || lookout->has_taken_over || plan->samples_in_turns)
		return true;
	return recorder_of(lookout) && !insists_on_tracing(plan) &&
	       (!plan->settings.timing.watch_count || !plan->has_processes);
}

/*
 * A slow call is the likeliest to use up the budget, and probes take too long to put in to catch it
 * then. Only against a short limit would their own time matter more.
 */
static bool needs_early_probes(const struct plan *plan)
{
	const struct timing_settings *timing = &plan->settings.timing;
	bool needs = false;

	for (unsigned i = 0; i < timing->watch_count; i++)
		needs |= !timing->watches[i].trigger ||
			 timing->watches[i].slow_ns >= SHORTEST_EARLY_LIMIT_NS;
	return needs && !insists_on_tracing(plan);
}

bool lookout_take_over(struct lookout *lookout)
{
	const struct schedule *parts = lookout->parts;

	if (!parts->sentry || !needs_early_probes(parts->tracing->plan) ||
	    !sentry_take_over(parts->sentry))
		return false;
	lookout->has_taken_over = true;
	return true;
}

static void add_note(struct lookout *lookout, struct strobe_note note)
{
	strobe_notes_add(lookout->notes, note, tracing_position(lookout->parts->tracing, false));
}

void lookout_begin_pause(struct lookout *lookout)
{
	lookout->paused_ns = lookout->paused_ns ? lookout->paused_ns : monotonic_ns();
}

void lookout_rest(struct lookout *lookout)
{
	if (!lookout->is_recording)
		return;
	lookout_before_off(lookout);
	tracing_switch_aside(lookout->parts->tracing, false);
	lookout->is_recording = false;
}

static void set_state(struct lookout *lookout, enum recorder_state state)
{
	bool is_recorded = state != RECORDER_OFF;

	if (is_recorded != lookout->is_recorded)
		add_note(lookout, (struct strobe_note){ .news = is_recorded ? STROBE_RECORDS
									    : STROBE_COUNTS });
	lookout->is_recorded = is_recorded;
	flight_recorder_set(recorder_of(lookout), state);
	lookout->position = tracing_position(lookout->parts->tracing, false);
}

void lookout_give_way(struct lookout *lookout, bool is_whole)
{
	lookout_begin_pause(lookout);
	if (!recorder_of(lookout))
		return;
	lookout_rest(lookout);
	set_state(lookout, is_whole ? RECORDER_OFF : RECORDER_IN_BURST);
}

void lookout_see_on(struct lookout *lookout)
{
	if (!lookout->is_recorded)
		return;
	lookout->ran_at_on = coverage_meter_read(lookout->parts->meter);
	if (lookout->ran_at_on != lookout->ran_at_off)
		strobe_notes_add(lookout->notes, (struct strobe_note){ .news = STROBE_GAP },
				 lookout->position);
}

uint64_t lookout_before_off(struct lookout *lookout)
{
	lookout_begin_pause(lookout);
	if (lookout->is_recorded)
		lookout->ran_at_off = coverage_meter_read(lookout->parts->meter);
	return lookout->ran_at_off - lookout->ran_at_on;
}

void lookout_see_off(struct lookout *lookout)
{
	struct clip *clips =
		lookout->is_recorded ? flight_recorder_clip_burst(recorder_of(lookout)) : NULL;

	if (clips)
		add_note(lookout, (struct strobe_note){ .news = STROBE_BURST, .clips = clips });
}

void lookout_record(struct lookout *lookout)
{
	struct tracing *tracing = lookout->parts->tracing;

	if (!tracing->recorder || lookout->is_recording)
		return;
	set_state(lookout, RECORDER_ON);
	tracing->mode->record(&tracing->hardware);
	lookout->is_recording = true;
	lookout_see_on(lookout);
}

static bool has_room(const struct lookout *lookout)
{
	return lookout->notes->count < STROBE_NOTES - SPARE_NOTES / 2;
}

/* A sink gives up its trace only when it is stopped. */
static struct clip *clip(struct lookout *lookout, uint64_t age_ns, struct clip *earlier,
			 bool takes_samples)
{
	uint64_t began_ns = monotonic_ns();

	if (!lookout->is_recorded || !has_room(lookout))
		return earlier;
	if (lookout->is_recording && takes_samples) {
		tracing_switch_aside(lookout->parts->tracing, true);
		kernel.wait(NULL, 0, SAMPLING_NS);
	}
	if (lookout->is_recording) {
		lookout_rest(lookout);
		lookout_record(lookout);
	}

	uint64_t resumed_ns = monotonic_ns();
	struct clip *clips = flight_recorder_clip(
		recorder_of(lookout), age_ns + min64(UINT64_MAX - age_ns, resumed_ns - began_ns),
		earlier);

	/* The copying is no part of the pause. */
	lookout->paused_ns += lookout->paused_ns ? monotonic_ns() - resumed_ns : 0;
	return clips;
}

static void note_trigger(struct lookout *lookout, struct clip *clips, struct late_call *late)
{
	struct strobe_note note = { .news = STROBE_TRIGGER, .clips = clips, .late = late };

	if (has_room(lookout))
		add_note(lookout, note);
	else
		lookout_drop_note(lookout, &note);
	if (recorder_of(lookout))
		bell_ring(lookout->parts->poller->nudge);
}

void lookout_clip(struct lookout *lookout)
{
	if (lookout->is_recorded)
		note_trigger(lookout, clip(lookout, UINT64_MAX, NULL, true), NULL);
}

static bool may_clip_fault(struct lookout *lookout)
{
	uint64_t now = monotonic_ns();

	if (lookout->faulted_ns > now + FAULTS_AT_ONCE * CLIPPED_FAULTS_NS)
		return false;
	lookout->faulted_ns = max64(lookout->faulted_ns, now) + CLIPPED_FAULTS_NS;
	return lookout->is_recorded;
}

static void hear(struct lookout *lookout, const struct sentry_news *news)
{
	const struct lateness *lateness = &news->lateness;

	if (news->probed != lookout->probed || news->missed)
		add_note(lookout, (struct strobe_note){ .news = STROBE_PROBES,
							.probed = news->probed,
							.missed = news->missed,
							.inherits = lookout->has_taken_over });
	lookout->probed = news->probed;
	lookout->has_taken_over = false;
	if (news->has_fault && may_clip_fault(lookout))
		note_trigger(lookout, clip(lookout, UINT64_MAX, NULL, false), NULL);
	if (news->ended) {
		note_trigger(lookout, clip(lookout, lateness->age_ns, lookout->late_clips, false),
			     news->ended);
		lookout->late_clips = NULL;
	}
	if (!lateness->is_followed) {
		flight_recorder_drop(recorder_of(lookout), lookout->late_clips);
		lookout->late_clips = NULL;
	} else if (lateness->has_begun && !lookout->late_clips) {
		lookout->late_clips = clip(lookout, lateness->age_ns, NULL, true);
	}
}

/* The decoding thread does not hear the trace events' rings while there is a recorder. */
static bool needs_reading(const struct lookout *lookout)
{
	struct tracing *tracing = lookout->parts->tracing;

	return sink_space_has_records(tracing) ||
	       (!lookout->is_recorded && sink_space_has_full_ring(tracing));
}

/*
 * Each look may take the CPU from the target. So while trace is seen to come slowly, looks are only
 * as frequent as keeps a late call's trace within reach of a clip.
 */
static void pace_looks(struct lookout *lookout, uint64_t now)
{
	struct tracing *tracing = lookout->parts->tracing;
	uint32_t position = tracing_position(tracing, false);
	uint64_t moved = position - lookout->paced_position, passed = now - lookout->paced_ns;
	uint64_t allowed = plan_recorder_bytes(tracing->hardware.buffer_size) / 4;

	if (passed < lookout->calm_ns && moved < allowed)
		return;
	lookout->calm_ns = moved ? min64(min64(passed, LONGEST_CALM_NS) * allowed / moved,
					 min64(2 * passed, LONGEST_CALM_NS))
				 : 0;
	lookout->paced_ns = now;
	lookout->paced_position = position;
}

void lookout_look(struct lookout *lookout, bool is_last)
{
	struct sentry *sentry = lookout->parts->sentry;

	lookout->due_ns = UINT64_MAX;
	if (recorder_of(lookout)) {
		flight_recorder_make_room(recorder_of(lookout), lookout->is_recording);
		if (needs_reading(lookout))
			bell_ring(lookout->parts->poller->nudge);
	}
	while (sentry) {
		uint64_t now = monotonic_ns();
		struct sentry_news news = sentry_look(
			sentry, lookout->paused_ns ? now - lookout->paused_ns : 0, is_last);

		uint64_t wait_ns = news.lateness.wait_ns;

		pace_looks(lookout, now);
		if (!news.lateness.is_followed)
			wait_ns = max64(wait_ns, lookout->calm_ns);
		lookout->paused_ns = 0;
		lookout->due_ns = now + min64(UINT64_MAX - now, wait_ns);
		hear(lookout, &news);
		if (!lookout->paused_ns)
			break;
	}
}

static struct event_ring *ring_at(struct lookout *lookout, size_t index)
{
	struct tracing *tracing = lookout->parts->tracing;
	int32_t cpu = (int32_t)(index / 2);

	if (index % 2)
		return lookout->parts->sentry ? sentry_ring(lookout->parts->sentry, cpu) : NULL;
	return tracing->recorder ? tracing->mode->ring(&tracing->hardware, cpu) : NULL;
}

void lookout_poll(struct lookout *lookout, struct pollfd *polls)
{
	for (size_t i = 0; i < 2 * (size_t)lookout->parts->tracing->plan->topology->cpu_count; i++)
		polls[i] = event_ring_poll(ring_at(lookout, i));
}

void lookout_polled(struct lookout *lookout, const struct pollfd *polls)
{
	for (size_t i = 0; i < 2 * (size_t)lookout->parts->tracing->plan->topology->cpu_count; i++)
		event_ring_polled(ring_at(lookout, i), &polls[i]);
}

void lookout_drop_note(struct lookout *lookout, struct strobe_note *note)
{
	flight_recorder_drop(recorder_of(lookout), note->clips);
	for (struct late_call *late; (late = note->late); free(late))
		note->late = late->next;
}

void lookout_fini(struct lookout *lookout)
{
	flight_recorder_drop(recorder_of(lookout), lookout->late_clips);
}
