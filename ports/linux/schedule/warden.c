/*
 * Threads' events follow the target, and stay enabled. Whole CPUs are traced only while they are
 * not held, because they would also trace the decoding.
 */
#include "ports/linux/schedule/warden.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decode/base/clock.h"
#include "ports/linux/hold/agent_threads.h"
#include "ports/linux/hold/duty.h"
#include "ports/linux/hold/guards.h"
#include "ports/linux/schedule/turns.h"
#include "ports/linux/tracing/sink_space.h"

/*
 * Looks at a hold come less often while all is well. Each leaves two context switches in a ring
 * that nobody empties until the hold ends.
 */
#define FIRST_LOOK_NS UINT64_C(100000)
#define USUAL_LOOK_NS (2 * NS_PER_MS)
#define LONGEST_LOOK_NS (8 * NS_PER_MS)

#define LONGEST_LOAN_NS UINT64_C(500000)

#define LONGEST_OVERLAP_NS (50 * NS_PER_MS)

enum request { REQUEST_SLICE, REQUEST_OVERLAP, REQUEST_STAND_ASIDE, REQUEST_QUIT };

enum phase {
	PHASE_ASIDE,   /* the target is free, and tracing is the decoding thread's business */
	PHASE_HELD,    /* the decoding thread has been given every slice */
	PHASE_OVERLAP, /* a slice is under way, on all CPUs but the decoding thread's */
	PHASE_BACKLOG, /* that slice has ended, and waits for the decoding thread */
};

struct warden {
	struct tracing *tracing;
	struct poller *poller;
	struct guards guards;
	struct agent_threads agent;
	struct idle_guard awake; /* a core that is slow to wake would make the warden late */
	const cpu_set_t *own_cpus;
	int32_t decoding_tid;
	clockid_t decoding_clock;
	pthread_t thread;
	bool has_thread;
	atomic_bool has_lent;

	/* The decoding thread's, from an answer until its next request. */
	struct bell call, answer;
	enum request request;
	uint64_t wait_ns;
	int32_t decoding_cpu;
	struct slice result;

	/* The warden's own. */
	enum phase phase;
	bool is_holding;  /* some CPU, at a real-time priority */
	bool is_free;     /* the target, on some CPU */
	int32_t kept_cpu; /* to which the decoding thread is pinned, or NO_CPU */
	uint64_t slice_began_ns;
	struct duty duty;
	uint64_t own_ns; /* the thread's CPU time, when time was last counted */
	struct slice pending;
	uint64_t loan_ns, look_ns;
	struct turns turns;
};

/* The warden's own work is real-time work, also while the target is free to run. */
static void count_time(struct warden *warden)
{
	uint64_t now = monotonic_ns(), own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct duty *duty = &warden->duty;

	if (!warden->is_holding)
		duty_count(duty, true, min64(now, duty->counted_ns + own_ns - warden->own_ns));
	if (warden->is_free)
		warden->pending.length_ns += now - duty->counted_ns;
	duty_count(duty, warden->is_holding, now);
	warden->own_ns = own_ns;
}

static void take_cpus(struct warden *warden)
{
	count_time(warden);
	warden->is_holding = true;
	warden->is_free = false;

	bool has_all = guards_take(&warden->guards);

	warden->pending.has_escaped |= !has_all && !warden->tracing->plan->follows_threads;
}

/* A guard has to run in order to rest, and a turn may be too short for that. */
static void yield_to_guard(const struct warden *warden)
{
	policy_set(0, (struct policy){ SCHED_FIFO, warden->guards.priority });
	sched_yield();
	policy_set(0, (struct policy){ SCHED_FIFO, warden->tracing->plan->hold_priority });
}

static void give_cpus(struct warden *warden, void (*give)(struct guards *))
{
	give(&warden->guards);
	if (warden->tracing->plan->takes_turns)
		yield_to_guard(warden);
	count_time(warden);
	warden->is_holding = false;
	warden->is_free = true;
}

static bool has_news(const struct warden *warden)
{
	return warden->poller->has_child_news || warden->poller->is_nudged;
}

/* For how long, between them, the CPUs may have been making this slice's trace. */
static uint64_t busy_ns(const struct warden *warden)
{
	return (monotonic_ns() - warden->slice_began_ns) *
	       (uint64_t)CPU_COUNT(&warden->tracing->plan->cpus);
}

static void give_turn(struct warden *warden)
{
	struct tracing *tracing = warden->tracing;
	uint64_t safe_ns = sink_space_safe_ns(tracing);
	uint32_t position = tracing_position(tracing, false);
	enum turn_outcome outcome =
		turn_give(tracing->mode->ring(&tracing->hardware, tracing->plan->lone_cpu),
			  turns_next_ns(&warden->turns, safe_ns), safe_ns);

	if (outcome == TURN_TAKEN)
		turns_learn(&warden->turns, safe_ns, tracing_position(tracing, false) - position);
	else if (outcome == TURN_TOO_SHORT)
		turns_learn_too_short(&warden->turns, safe_ns);
}

/* Returns whether a ring has records. */
static bool let_target_run(struct warden *warden)
{
	if (!warden->tracing->plan->takes_turns)
		return poller_wait(warden->poller, sink_space_safe_ns(warden->tracing));
	give_turn(warden);
	return poller_wait(warden->poller, 0);
}

/* Returns whether it is room that has run out. */
static bool await_full_sink(struct warden *warden)
{
	const struct tracing *tracing = warden->tracing;
	uint64_t deadline = monotonic_ns() + warden->wait_ns;

	while (monotonic_ns() < deadline && !has_news(warden))
		if (let_target_run(warden) || sink_space_is_running_out(tracing, busy_ns(warden)))
			return true;
	return false;
}

/* Threads' events are off at first, on a CPU that has just come, and once the kernel stops them. */
static void begin_slice(struct warden *warden)
{
	struct tracing *tracing = warden->tracing;
	bool must_restart = tracing->plan->follows_threads && tracing_must_restart(tracing);

	if (must_restart)
		tracing_pause(tracing);
	if (must_restart || warden->phase == PHASE_ASIDE || !tracing->plan->follows_threads)
		tracing_resume_aside(tracing);
	/* A ring still polls as ready after its records have been read. */
	poller_wait(warden->poller, 0);
	warden->slice_began_ns = monotonic_ns();
}

static void end_slice(struct warden *warden)
{
	struct tracing *tracing = warden->tracing;

	if (warden->is_free)
		take_cpus(warden);
	if (!tracing->plan->follows_threads)
		tracing_pause(tracing);
	warden->loan_ns = min64(LONGEST_LOAN_NS, sink_space_safe_ns(tracing) / 2);
	warden->look_ns = USUAL_LOOK_NS;
}

static void unpin_decoding(struct warden *warden)
{
	if (warden->kept_cpu != NO_CPU)
		sched_setaffinity(warden->decoding_tid, sizeof(cpu_set_t), warden->own_cpus);
	warden->kept_cpu = NO_CPU;
}

/* Returns whether the target may run. What a hold has left in a ring must be collected first. */
static bool prepare_slice(struct warden *warden)
{
	struct tracing *tracing = warden->tracing;

	if (warden->phase == PHASE_OVERLAP) {
		tracing_switch_cpu_aside(tracing, warden->kept_cpu, true);
		return !sink_space_is_running_out(tracing, busy_ns(warden));
	}
	if (warden->phase == PHASE_ASIDE && tracing->plan->takes_turns)
		cpus_pin(0, tracing->plan->lone_cpu);
	if (warden->phase == PHASE_ASIDE)
		take_cpus(warden);
	if (tracing_must_rewind(tracing) && !tracing_has_unread(tracing))
		tracing_rewind(tracing);
	begin_slice(warden);
	return !sink_space_has_full_ring(tracing) && !tracing_must_rewind(tracing) &&
	       sink_space_allows_loan(tracing);
}

/* Turns are mostly the warden's own work, so an ordinary slice of them may repay nothing. */
static bool owes_for_turns(const struct warden *warden)
{
	return warden->tracing->plan->takes_turns && duty_is_owed(&warden->duty);
}

static void run_slice(struct warden *warden)
{
	bool is_full = true;

	if (warden->phase != PHASE_BACKLOG) {
		agent_threads_lower(&warden->agent);
		if (prepare_slice(warden) && warden->wait_ns && !has_news(warden)) {
			give_cpus(warden, owes_for_turns(warden) ? guards_ease : guards_rest);
			is_full = await_full_sink(warden);
		}
		end_slice(warden);
		agent_threads_raise(&warden->agent, warden->guards.priority + 1);
	}
	unpin_decoding(warden);
	warden->phase = PHASE_HELD;
	warden->has_lent = false;
	warden->result = warden->pending;
	warden->result.is_full = is_full && warden->wait_ns && !has_news(warden);
	warden->pending = (struct slice){ 0 };
	warden->poller->has_child_news = warden->poller->is_nudged = false;
}

static void begin_overlap(struct warden *warden)
{
	int32_t cpu = warden->decoding_cpu;

	count_time(warden);
	if (warden->has_lent || !duty_has_room(&warden->duty) ||
	    !cpus_pin(warden->decoding_tid, cpu))
		return;
	warden->kept_cpu = cpu;
	begin_slice(warden);
	tracing_switch_cpu_aside(warden->tracing, cpu, false);
	guards_rest_except(&warden->guards, cpu);
	count_time(warden);
	warden->is_free = true;
	warden->phase = PHASE_OVERLAP;
}

/*
 * Returns true when the decoding thread has a request, or false once it has ended the slice. The
 * rings still have the slice before, so the sinks get half the usual time between looks.
 */
static bool watch_overlap(struct warden *warden)
{
	const struct tracing *tracing = warden->tracing;

	while (!poller_wait_for_bell(warden->poller, sink_space_safe_ns(tracing) / 2,
				     &warden->call) &&
	       !sink_space_has_full_sink(tracing, busy_ns(warden))) {
		if (bell_await(&warden->call, 0))
			return true;
		if (monotonic_ns() - warden->slice_began_ns >= LONGEST_OVERLAP_NS)
			break;
	}
	end_slice(warden);
	warden->phase = PHASE_BACKLOG;
	return false;
}

/* One long loan repays a debt with far fewer context switches than many short ones. */
static bool should_extend_loan(struct warden *warden)
{
	struct tracing *tracing = warden->tracing;

	count_time(warden);
	return !duty_has_room(&warden->duty) && sink_space_allows_loan(tracing) &&
	       sink_space_allows_overlap(tracing) &&
	       !sink_space_has_full_sink(tracing, busy_ns(warden));
}

static void lend_cpus(struct warden *warden, void (*give)(struct guards *))
{
	struct tracing *tracing = warden->tracing;

	warden->has_lent = true;
	agent_threads_lower(&warden->agent);
	if (!tracing->plan->follows_threads)
		tracing_switch_aside(tracing, true);
	warden->slice_began_ns = monotonic_ns();
	give_cpus(warden, give);
	do {
		if (tracing->plan->takes_turns)
			give_turn(warden);
		else
			kernel.wait(NULL, 0, warden->loan_ns);
	} while (give == guards_ease && should_extend_loan(warden));
	take_cpus(warden);
	if (!tracing->plan->follows_threads)
		tracing_switch_aside(tracing, false);
	agent_threads_raise(&warden->agent, warden->guards.priority + 1);
}

/* Returns when the decoding thread has a request. */
static void watch_hold(struct warden *warden)
{
	for (;;) {
		uint64_t decoded_ns = clock_ns(warden->decoding_clock);

		if (bell_await(&warden->call, warden->look_ns))
			return;

		bool is_stalled = clock_ns(warden->decoding_clock) == decoded_ns;

		count_time(warden);
		warden->look_ns = min64(2 * warden->look_ns, LONGEST_LOOK_NS);
		if ((is_stalled || duty_is_owed(&warden->duty)) &&
		    sink_space_allows_loan(warden->tracing)) {
			lend_cpus(warden, is_stalled ? guards_rest : guards_ease);
			warden->look_ns = FIRST_LOOK_NS;
		}
	}
}

static void stand_aside(struct warden *warden)
{
	agent_threads_lower(&warden->agent);
	unpin_decoding(warden);
	give_cpus(warden, guards_rest);
	warden->phase = PHASE_ASIDE;
}

static void await_request(struct warden *warden)
{
	if (warden->phase == PHASE_ASIDE)
		bell_await(&warden->call, BELL_FOREVER);
	else if (warden->phase != PHASE_OVERLAP || !watch_overlap(warden))
		watch_hold(warden);
}

static void *keep_watch(void *argument)
{
	struct warden *warden = argument;

	policy_set(0, (struct policy){ SCHED_FIFO, warden->tracing->plan->hold_priority });
	for (enum request request = REQUEST_STAND_ASIDE; request != REQUEST_QUIT;) {
		await_request(warden);
		request = warden->request;
		if (request == REQUEST_SLICE)
			run_slice(warden);
		else if (request == REQUEST_OVERLAP)
			begin_overlap(warden);
		else
			stand_aside(warden);
		bell_ring(&warden->answer);
	}
	return NULL;
}

static void ask(struct warden *warden, enum request request)
{
	warden->request = request;
	bell_ring(&warden->call);
	bell_await(&warden->answer, BELL_FOREVER);
}

struct slice warden_run_slice(struct warden *warden, uint64_t wait_ns)
{
	warden->wait_ns = wait_ns;
	ask(warden, REQUEST_SLICE);
	return warden->result;
}

void warden_overlap(struct warden *warden, int32_t cpu)
{
	warden->decoding_cpu = cpu;
	ask(warden, REQUEST_OVERLAP);
}

bool warden_has_lent(const struct warden *warden)
{
	return warden->has_lent;
}

void warden_stand_aside(struct warden *warden)
{
	ask(warden, REQUEST_STAND_ASIDE);
}

static int start_threads(struct warden *warden, struct error *error)
{
	const struct plan *plan = warden->tracing->plan;

	warden->decoding_tid = (int32_t)syscall(SYS_gettid);
	pthread_getcpuclockid(pthread_self(), &warden->decoding_clock);
	agent_threads_list(&warden->agent);
	if (guards_init(&warden->guards, plan, plan->hold_priority - HOLD_PRIORITIES + 1, error))
		return -1;

	int cause = bell_open(&warden->call) || bell_open(&warden->answer)
			    ? errno
			    : thread_start(&warden->thread, keep_watch, warden);

	warden->has_thread = !cause;
	return cause ? fail(error, "--lossless cannot start a thread: %s", strerror(cause)) : 0;
}

struct warden *warden_new(const struct schedule *parts, const cpu_set_t *own_cpus,
			  struct error *error)
{
	struct warden *warden = calloc(1, sizeof(*warden));

	if (!warden) {
		error_set(error, "out of memory");
		return NULL;
	}
	warden->tracing = parts->tracing;
	warden->poller = parts->poller;
	warden->own_cpus = own_cpus;
	warden->kept_cpu = NO_CPU;
	warden->turns = turns_begin();
	warden->duty = duty_begin(realtime_percent(), monotonic_ns());
	idle_guard_wake_all(&warden->awake);
	if (!start_threads(warden, error))
		return warden;
	warden_free(warden);
	return NULL;
}

void warden_free(struct warden *warden)
{
	if (!warden)
		return;
	if (warden->has_thread) {
		ask(warden, REQUEST_QUIT);
		pthread_join(warden->thread, NULL);
	}
	guards_fini(&warden->guards);
	idle_guard_release(&warden->awake);
	bell_close(&warden->call);
	bell_close(&warden->answer);
	free(warden);
}
