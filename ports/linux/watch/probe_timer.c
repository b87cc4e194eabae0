#include "ports/linux/watch/probe_timer.h"

#include <stdlib.h>

#include "decode/base/clock.h"

/* Reviews come no oftener than this, and at least so often. */
#define SHORTEST_WAIT_NS UINT64_C(100000)
#define LONGEST_WAIT_NS (50 * NS_PER_MS)

/* A call that is late by this much is reported before it returns, as it may never. */
#define PATIENCE_NS NS_PER_SECOND

#define FOR_EACH_CALL(call, timer)                                                               \
	for (struct timed_call * (call) = (timer)->open; (call) < (timer)->open + (timer)->used; \
	     (call)++)                                                                           \
		if ((call)->is_open)

int probe_timer_init(struct probe_timer *timer, const struct timing_settings *settings, size_t cpus)
{
	timer->settings = settings;
	timer->worst =
		(struct worst){ calloc((size_t)settings->max_incidents + 1, sizeof(uint64_t)), 0,
				settings->max_incidents };
	timer->clocks = calloc(cpus, sizeof(*timer->clocks));
	return timer->worst.severities && timer->clocks ? 0 : -1;
}

void probe_timer_fini(struct probe_timer *timer)
{
	for (struct late_call *late; (late = timer->ended); free(late))
		timer->ended = late->next;
	free(timer->worst.severities);
	free(timer->clocks);
}

static uint64_t read_clock(const struct own_clock *clock, uint64_t time)
{
	return clock->total + (clock->since ? time - min64(time, clock->since) : 0);
}

static uint64_t paused_ns(const struct probe_timer *timer, const struct timed_call *call,
			  uint64_t time)
{
	uint64_t end = min64(time, timer->pause_end);

	return call->is_off_cpu ? 0 : end - min64(end, max64(call->on_since, timer->pause_begin));
}

static uint64_t own_ns(const struct probe_timer *timer, const struct timed_call *call,
		       uint64_t time)
{
	uint64_t preempted = call->is_preempted
				     ? read_clock(&timer->clocks[call->cpu], time) - call->own_mark
				     : 0;

	return min64(time - call->begin, call->own_ns + preempted + paused_ns(timer, call, time));
}

/* Beyond the worst so far, a call must be 3% worse to be worth its trace. */
static uint64_t limit_of(const struct probe_timer *timer, const struct timed_call *call)
{
	uint64_t slow_ns = timer->settings->watches[call->watch].slow_ns;
	uint64_t floor = slow_ns ? worst_floor(&timer->worst) : 0;

	return slow_ns ? max64(slow_ns, floor + floor / 32) : UINT64_MAX;
}

/* Of a recursion, a level that is most of the next one out is not worth an incident. */
static bool is_most_of_outer_call(struct probe_timer *timer, const struct timed_call *call,
				  uint64_t time)
{
	FOR_EACH_CALL(outer, timer)
	if (outer->stack.tid == call->stack.tid && outer->watch == call->watch &&
	    outer->begin < call->begin && call->begin - outer->begin < time - call->begin)
		return true;
	return false;
}

static void judge(struct probe_timer *timer, struct timed_call *call, uint64_t time,
		  bool has_returned)
{
	uint64_t slow_ns = timer->settings->watches[call->watch].slow_ns;
	uint64_t own = own_ns(timer, call, time), duration = time - call->begin - own;

	if (call->is_reported || !slow_ns || duration <= slow_ns)
		return;
	call->is_reported = true;
	if (is_most_of_outer_call(timer, call, time))
		return;

	struct late_call *late = duration > limit_of(timer, call) ? malloc(sizeof(*late)) : NULL;

	timer->calls[call->watch].dropped += !late;
	if (!late)
		return;
	*late = (struct late_call){ timer->ended,
				    { .cause = TRIGGER_LATE_CALL,
				      .watch = call->watch,
				      .cpu = call->cpu,
				      .has_returned = has_returned,
				      .begin_time = call->begin,
				      .end_time = time,
				      .own_ns = own,
				      .preempted_ns = call->preempted_ns },
				    call->stack };
	timer->ended = late;
	worst_add(&timer->worst, duration);
}

static void close_call(struct probe_timer *timer, struct timed_call *call)
{
	call->is_open = false;
	while (timer->used && !timer->open[timer->used - 1].is_open)
		timer->used--;
}

/*
 * coretap's own time is only roughly known: it lacks the way into each turn and out again, which
 * takes tens of microseconds. So a short call that has any goes untimed. A longer one is
 * kept however long coretap's turn was, or the times would lean towards the late calls.
 */
static bool is_well_timed(uint64_t span, uint64_t own)
{
	enum { SHORT_CALL_NS = 160000 };

	return !own || span - own > SHORT_CALL_NS;
}

/* A late call is counted by the decoder, which finds the rest of coretap's time in its trace. */
static void end_call(struct probe_timer *timer, struct timed_call *call,
		     const struct probe_hit *hit)
{
	struct probed_calls *calls = &timer->calls[call->watch];
	uint64_t span = hit->time - call->begin, own = own_ns(timer, call, hit->time);
	const struct late_call *before = timer->ended;

	judge(timer, call, hit->time, hit->kind != SITE_ESCAPE);
	if (hit->kind == SITE_ESCAPE || timer->ended != before)
		return;
	calls->ended++;
	if (is_well_timed(span, own))
		histogram_add(&calls->ns, span - own);
}

static void begin_call(struct probe_timer *timer, const struct probe_hit *hit)
{
	struct timed_call *call = timer->open;

	timer->calls[hit->watch].begun++;
	while (call < timer->open + timer->used && call->is_open)
		call++;
	if (call == timer->open + MAX_TIMED_CALLS)
		return;
	timer->used += call == timer->open + timer->used;
	memset(call, 0, offsetof(struct timed_call, stack));
	memcpy(&call->stack, hit->stack,
	       offsetof(struct thread_stack, addresses) + hit->stack->count * sizeof(uint64_t));
	call->is_open = true;
	call->watch = hit->watch;
	call->cpu = hit->cpu;
	call->sp = hit->sp;
	call->site = hit->site;
	call->begin = call->on_since = hit->time;
}

/* The link register may have a pointer authentication code at one end, and not at the other. */
static bool has_same_link(const struct timed_call *call, const struct probe_hit *hit)
{
	return (uint32_t)call->stack.link == (uint32_t)hit->stack->link;
}

/*
 * An entry's site may be after the frame is made. The caller in a recursion then has the stack
 * pointer of its callee's return, so a deeper frame is the better match.
 */
static bool is_better_match(const struct timed_call *call, const struct timed_call *other,
			    const struct probe_hit *hit)
{
	return !other || other->sp == hit->sp || (call->sp > other->sp && call->sp != hit->sp);
}

/* Only the decoder knows when such a call began, and so whether it is late. */
static void end_inherited_call(struct probe_timer *timer, const struct probe_hit *hit)
{
	struct late_call *late = malloc(sizeof(*late));

	timer->inherited--;
	if (!late)
		return;
	*late = (struct late_call){ timer->ended,
				    { .cause = TRIGGER_LATE_CALL,
				      .watch = hit->watch,
				      .cpu = hit->cpu,
				      .has_returned = true,
				      .is_inherited = true,
				      .begin_time = timer->inherited_at,
				      .end_time = hit->time },
				    { .pid = hit->stack->pid, .tid = hit->stack->tid } };
	timer->ended = late;
}

void probe_timer_inherit(struct probe_timer *timer, uint64_t time)
{
	timer->inherited = MAX_INHERITED_CALLS;
	timer->inherited_at = time;
}

void probe_timer_hit(struct probe_timer *timer, const struct probe_hit *hit)
{
	struct timed_call *own = NULL;

	FOR_EACH_CALL(call, timer)
	if (call->stack.tid == hit->stack->tid && call->watch == hit->watch &&
	    has_same_link(call, hit) && call->sp <= hit->sp && is_better_match(call, own, hit))
		own = call;
	if (!own && hit->kind == SITE_RETURN && timer->inherited)
		end_inherited_call(timer, hit);
	if (own && hit->kind != SITE_ENTRY)
		end_call(timer, own, hit);
	/* A jump from the function to a clone of it is no new call. */
	else if (hit->kind != SITE_ENTRY || (own && own->site != hit->site))
		return;
	/* Any other call whose frame is gone was left by an exception or a long jump. */
	FOR_EACH_CALL(call, timer)
	if (call->stack.tid == hit->stack->tid && call->watch == hit->watch &&
	    call->sp <= (hit->kind == SITE_ENTRY ? hit->sp : own->sp))
		close_call(timer, call);
	if (hit->kind == SITE_ENTRY)
		begin_call(timer, hit);
}

void probe_timer_switch(struct probe_timer *timer, const struct schedule_event *change, bool is_own,
			uint64_t time)
{
	struct own_clock *clock = &timer->clocks[change->cpu];

	*clock = (struct own_clock){ read_clock(clock, time), is_own ? time : 0 };
	FOR_EACH_CALL(call, timer)
	{
		if (call->stack.tid != change->from && call->stack.tid != change->to)
			continue;
		uint64_t own = own_ns(timer, call, time),
			 end = call->on_since + own - min64(own, call->own_ns);

		call->preempted_ns += call->is_preempted ? time - min64(time, end) : 0;
		call->own_ns = own;
		call->on_since = time;
		call->is_off_cpu = call->stack.tid == change->from;
		call->is_preempted = call->is_off_cpu && change->change == SCHEDULE_PREEMPT;
		call->cpu = change->cpu;
		call->own_mark = clock->total;
	}
}

void probe_timer_wake(struct probe_timer *timer, int32_t tid, uint64_t time)
{
	FOR_EACH_CALL(call, timer)
	{
		if (call->stack.tid != tid || !call->is_off_cpu || call->is_preempted)
			continue;
		call->is_preempted = true;
		call->on_since = time;
		call->own_mark = read_clock(&timer->clocks[call->cpu], time);
	}
}

void probe_timer_abandon(struct probe_timer *timer, int32_t tid, uint64_t time)
{
	if (tid == NO_TASK)
		timer->inherited = 0;
	FOR_EACH_CALL(call, timer)
	{
		if (tid != NO_TASK && call->stack.tid != tid)
			continue;
		if (call->is_late)
			judge(timer, call, time, false);
		close_call(timer, call);
	}
}

/*
 * A call that is slow is open for its whole limit, so a review in each such time sees it in time.
 */
static uint64_t usual_wait_ns(const struct timing_settings *settings)
{
	uint64_t wait_ns = LONGEST_WAIT_NS;

	for (unsigned i = 0; i < settings->watch_count; i++)
		wait_ns = min64(wait_ns, settings->watches[i].slow_ns - 1);
	return wait_ns;
}

struct lateness probe_timer_review(struct probe_timer *timer, uint64_t now)
{
	struct lateness found = { .wait_ns = usual_wait_ns(timer->settings) };

	FOR_EACH_CALL(call, timer)
	{
		uint64_t time = max64(now, call->begin), limit = limit_of(timer, call);
		uint64_t age = time - call->begin - own_ns(timer, call, time);

		if (age > limit && age - limit > PATIENCE_NS)
			judge(timer, call, time, false);
		call->own_ns += paused_ns(timer, call, time);
		if (call->is_reported)
			continue;
		found.wait_ns = min64(found.wait_ns, age > limit ? age / 64 : limit - age);
		if (age <= limit)
			continue;
		found.has_begun |= !call->is_late;
		found.is_followed = call->is_late = true;
		found.age_ns = max64(found.age_ns, time - call->begin);
	}
	for (const struct late_call *late = timer->ended; late; late = late->next)
		found.age_ns = max64(found.age_ns, now - min64(now, late->event.begin_time));
	timer->pause_end = 0;
	found.wait_ns = max64(found.wait_ns, SHORTEST_WAIT_NS);
	return found;
}
