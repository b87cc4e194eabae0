/*
 * Times calls from the hits of their probes, and says when one is late. Time in which coretap had a
 * call's CPU, or was switching its tracer, is no part of the call. All times are on perf's clock.
 */
#ifndef PORTS_LINUX_WATCH_PROBE_TIMER_H
#define PORTS_LINUX_WATCH_PROBE_TIMER_H

#include "decode/model/timing.h"
#include "ports/linux/watch/probe_sites.h"

/* An incident to be. Whoever takes the list frees it. */
struct late_call {
	struct late_call *next;
	struct trigger_event event; /* with no stacks */
	struct thread_stack stack;  /* at the entry */
};

struct timed_call {
	bool is_open;
	bool is_late, is_reported;
	bool is_off_cpu, is_preempted;
	unsigned watch;
	int32_t cpu;
	uint64_t site, sp, begin, own_ns;
	uint64_t preempted_ns; /* by others than coretap */
	uint64_t own_mark;     /* its CPU's own_clock, when it was preempted */
	uint64_t on_since;     /* when it began, was woken, or last lost or got its CPU */
	struct thread_stack stack;
};

/* Runs while coretap has a CPU. */
struct own_clock {
	uint64_t total, since;
};

enum { MAX_TIMED_CALLS = 256, MAX_INHERITED_CALLS = 16 };

struct probe_timer {
	const struct timing_settings *settings;
	struct probed_calls calls[MAX_WATCHES]; /* for the caller to take and clear */
	struct late_call *ended; /* likewise, the latest first; `calls` lacks their ends */
	struct worst worst;
	uint64_t pause_begin, pause_end; /* until the next review */
	struct own_clock *clocks;        /* by CPU */
	uint64_t inherited_at;
	unsigned inherited; /* how many more returns may be of calls from before that time */
	unsigned used;      /* no call beyond so many is open */
	struct timed_call open[MAX_TIMED_CALLS];
};

/* What a review has found. */
struct lateness {
	bool has_begun;   /* some call has just passed its limit */
	bool is_followed; /* some call is late, and is yet to be reported */
	uint64_t age_ns;  /* of the oldest of those, or of those that have ended */
	uint64_t wait_ns; /* until the next review */
};

/* The timer must be all zero. Returns -1 if memory is short; it needs probe_timer_fini() anyway. */
int probe_timer_init(struct probe_timer *timer, const struct timing_settings *settings,
		     size_t cpus);
void probe_timer_fini(struct probe_timer *timer);

/* A probe's hit. Here and below, times must come in order. */
struct probe_hit {
	unsigned watch;
	enum site_kind kind;
	int32_t cpu;
	uint64_t time, site, sp;
	const struct thread_stack *stack;
};

void probe_timer_hit(struct probe_timer *timer, const struct probe_hit *hit);

/*
 * Says that the decoder has timed every call until now. The returns of those that are open will be
 * passed on to it, among the late calls.
 */
void probe_timer_inherit(struct probe_timer *timer, uint64_t time);

/* A CPU goes from one thread to another. `is_own` says that the latter is coretap's. */
void probe_timer_switch(struct probe_timer *timer, const struct schedule_event *change, bool is_own,
			uint64_t time);

/* A thread is woken. From now it waits for the CPU that it left, as if it had been preempted. */
void probe_timer_wake(struct probe_timer *timer, int32_t tid, uint64_t time);

/*
 * Nothing more will be seen of the thread's open calls, or with NO_TASK of any. Those that are late
 * are reported as they stand.
 */
void probe_timer_abandon(struct probe_timer *timer, int32_t tid, uint64_t time);

/* Looks at the open calls, once all hits up to `now` have been given. */
struct lateness probe_timer_review(struct probe_timer *timer, uint64_t now);

#endif
