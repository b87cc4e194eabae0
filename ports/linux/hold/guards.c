#include "ports/linux/hold/guards.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decode/base/clock.h"
#include "ports/linux/os/realtime.h"

#define PATIENCE_NS (100 * NS_PER_MS)

enum { HEAVIEST_NICE = -20 };

enum order { ORDER_REST, ORDER_HOLD, ORDER_EASE, ORDER_QUIT };

struct guard {
	struct guards *guards;
	pthread_t thread;
	int32_t cpu, tid;
	struct bell call;
	atomic_int order;
	atomic_uint round; /* the latest in which the guard has had its CPU */
	bool is_awaited;   /* it did not have its CPU before this round */
};

/* A core that waits for an event draws little power and makes no trace, yet stays taken. */
#if defined(__ARM_ARCH) && __ARM_ARCH >= 7
#define WAIT_FOR_EVENT() __asm__ volatile("wfe" ::: "memory")
#define SEND_EVENT() __asm__ volatile("dsb ishst\n\tsev" ::: "memory")
#else
#define WAIT_FOR_EVENT() ((void)0)
#define SEND_EVENT() ((void)0)
#endif

static void hold_cpu(struct guard *guard)
{
	unsigned round = guard->guards->round;

	if (guard->round != round && guard->order == ORDER_HOLD) {
		guard->round = round;
		bell_ring(&guard->guards->report);
	}
	WAIT_FOR_EVENT();
}

/* Tracing is on meanwhile, so the time is spent in the kernel, which makes no user trace. */
static void pass_time(void)
{
	uint8_t unused[1024];

	syscall(SYS_getrandom, unused, sizeof(unused), GRND_NONBLOCK);
}

static void *stand_guard(void *argument)
{
	struct guard *guard = argument;

	guard->tid = (int32_t)syscall(SYS_gettid);
	setpriority(PRIO_PROCESS, (id_t)guard->tid, HEAVIEST_NICE);
	bell_ring(&guard->guards->report);
	for (int order; (order = guard->order) != ORDER_QUIT;) {
		if (order == ORDER_HOLD)
			hold_cpu(guard);
		else if (order == ORDER_EASE)
			pass_time();
		else
			bell_await(&guard->call, BELL_FOREVER);
	}
	return NULL;
}

static void give_order(struct guard *guard, enum order order)
{
	if (atomic_exchange(&guard->order, (int)order) == ORDER_REST)
		bell_ring(&guard->call);
	SEND_EVENT();
}

static int add_guard(struct guards *guards, int32_t cpu)
{
	struct guard *guard = &guards->each[guards->count];

	guard->guards = guards;
	guard->cpu = cpu;

	int cause =
		bell_open(&guard->call) ? errno : thread_start(&guard->thread, stand_guard, guard);

	if (cause) {
		bell_close(&guard->call);
		return cause;
	}
	guards->count++;
	bell_await(&guards->report, BELL_FOREVER);
	return 0;
}

int guards_init(struct guards *guards, const struct plan *plan, int priority, struct error *error)
{
	guards->priority = priority;
	guards->each = calloc((size_t)plan->topology->cpu_count, sizeof(*guards->each));

	int cause = !guards->each || bell_open(&guards->report) ? errno : 0;

	FOR_EACH_CPU(cpu, plan)
		if (!cause && guards->each && cpus_has(&plan->cpus, cpu))
			cause = add_guard(guards, cpu);
	return cause ? fail(error, "--lossless cannot start a thread for each CPU: %s",
			    strerror(cause))
		     : 0;
}

void guards_fini(struct guards *guards)
{
	for (size_t i = 0; i < guards->count; i++)
		give_order(&guards->each[i], ORDER_QUIT);
	for (size_t i = 0; i < guards->count; i++) {
		pthread_join(guards->each[i].thread, NULL);
		bell_close(&guards->each[i].call);
	}
	bell_close(&guards->report);
	free(guards->each);
}

static bool have_all_arrived(const struct guards *guards)
{
	for (struct guard *guard = guards->each; guard < guards->each + guards->count; guard++)
		if (guard->is_awaited && guard->order == ORDER_HOLD &&
		    guard->round != guards->round)
			return false;
	return true;
}

/*
 * Guards are pinned for every hold, since the kernel unpins a thread when its CPU goes offline. One
 * that has kept its CPU cannot report while the decoding thread runs there, and need not.
 */
bool guards_take(struct guards *guards)
{
	struct policy holding = { SCHED_FIFO, guards->priority };
	uint64_t deadline = monotonic_ns() + PATIENCE_NS;

	guards->round++;
	for (struct guard *guard = guards->each; guard < guards->each + guards->count; guard++) {
		guard->is_awaited = guard->order != ORDER_HOLD;
		give_order(guard,
			   policy_set(guard->tid, holding) && cpus_pin(guard->tid, guard->cpu)
				   ? ORDER_HOLD
				   : ORDER_REST);
	}
	while (!have_all_arrived(guards)) {
		if (monotonic_ns() >= deadline)
			return false;
		bell_await(&guards->report, PATIENCE_NS);
	}
	return true;
}

void guards_rest(struct guards *guards)
{
	guards_rest_except(guards, NO_CPU);
}

void guards_rest_except(struct guards *guards, int32_t cpu)
{
	for (size_t i = 0; i < guards->count; i++)
		if (guards->each[i].order != ORDER_REST && guards->each[i].cpu != cpu)
			give_order(&guards->each[i], ORDER_REST);
}

void guards_ease(struct guards *guards)
{
	for (struct guard *guard = guards->each; guard < guards->each + guards->count; guard++) {
		if (guard->order != ORDER_HOLD)
			continue;
		give_order(guard, ORDER_EASE);
		policy_set(guard->tid, (struct policy){ SCHED_OTHER, 0 });
	}
}
