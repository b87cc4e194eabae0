#include "ports/linux/schedule/rounds.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decode/base/clock.h"

#define STUCK_NS (20 * NS_PER_MS)
#define STAY_NS (10 * NS_PER_SECOND)

static void open_log(struct rounds *rounds, int32_t cpu)
{
	switch_log_open(&rounds->logs[cpu], cpu, rounds->tracing->sideband->tracepoints.signal);
}

void rounds_init(struct rounds *rounds, struct tracing *tracing, pthread_mutex_t *lock)
{
	*rounds = (struct rounds){ tracing, lock, .turns = turns_begin_in_haste() };
	sched_getaffinity(0, sizeof(rounds->own_cpus), &rounds->own_cpus);
	if (!tracing->plan->follows_threads || tracing->recorder ||
	    !plan_is_budgeted(tracing->plan))
		return;
	tracing->fairness.lacks_log = !perf_permits(true, true);
	if (tracing->fairness.lacks_log)
		return;
	rounds->logs = calloc((size_t)tracing->plan->topology->cpu_count, sizeof(*rounds->logs));
	FOR_EACH_CPU(cpu, tracing->plan)
		if (rounds->logs)
			open_log(rounds, cpu);
}

void rounds_fini(struct rounds *rounds)
{
	FOR_EACH_CPU(cpu, rounds->tracing->plan)
		if (rounds->logs)
			switch_log_close(&rounds->logs[cpu]);
	free(rounds->logs);
}

void rounds_mark(struct rounds *rounds)
{
	int32_t cpu = sched_getcpu();

	rounds->log = NULL;
	if (!rounds->logs || (uint32_t)cpu >= (uint32_t)rounds->tracing->plan->topology->cpu_count)
		return;

	struct switch_log *log = &rounds->logs[cpu];

	if (switch_log_mark(log, (int32_t)syscall(SYS_gettid))) {
		rounds->log = log;
		return;
	}
	if (rounds->tracing->fairness.lacks_log)
		return;
	/* The CPU has been offline, or its log could not be mapped. */
	switch_log_close(log);
	open_log(rounds, cpu);
	rounds->tracing->fairness.lacks_log = !log->page;
}

bool rounds_take_upset(struct rounds *rounds, struct upset *upset)
{
	if (!rounds->log)
		return false;
	*upset = switch_log_upset(rounds->log);
	if (upset->waiter_pid || upset->pid)
		rounds->log = NULL;
	return !rounds->log;
}

static void unlock(struct rounds *rounds)
{
	rounds->left_ns = monotonic_ns();
	pthread_mutex_unlock(rounds->lock);
}

static void lock(struct rounds *rounds)
{
	pthread_mutex_lock(rounds->lock);
	rounds->left_ns = 0;
}

static bool stays(const struct rounds *rounds)
{
	return monotonic_ns() < rounds->stays_until_ns;
}

void rounds_move_on(struct rounds *rounds)
{
	if (stays(rounds))
		return;
	unlock(rounds);
	cpus_move_on();
	lock(rounds);
}

void rounds_visit(struct rounds *rounds)
{
	int32_t count = rounds->tracing->plan->topology->cpu_count;

	for (int32_t tried = 0; tried < count; tried++) {
		rounds->cpu = (rounds->cpu + 1) % count;
		if (rounds->tracing->hardware.cpus[rounds->cpu].sink)
			break;
	}
	if (stays(rounds))
		return;
	unlock(rounds);
	cpus_pin(0, rounds->cpu);
	lock(rounds);
}

void rounds_leave(struct rounds *rounds)
{
	unlock(rounds);
	sched_setaffinity(0, sizeof(rounds->own_cpus), &rounds->own_cpus);
	lock(rounds);
}

void rounds_give_turn(struct rounds *rounds, uint64_t length_ns, uint64_t safe_ns)
{
	struct tracing *tracing = rounds->tracing;
	uint64_t sleep_ns = turns_next_ns(&rounds->turns, safe_ns);

	if (sleep_ns > rounds->turns.reach_ns)
		sleep_ns = rounds->turns.reach_ns + length_ns;
	unlock(rounds);
	rounds->outcome =
		turn_give(tracing->mode->ring(&tracing->hardware, rounds->cpu), sleep_ns, safe_ns);
	lock(rounds);
}

bool rounds_learn(struct rounds *rounds, uint64_t safe_ns, uint32_t bytes, bool has_wrapped)
{
	if (rounds->outcome == TURN_TAKEN)
		turns_learn(&rounds->turns, safe_ns, bytes);
	else if (rounds->outcome == TURN_TOO_SHORT)
		turns_learn_too_short(&rounds->turns, safe_ns);

	bool was_settled = rounds->turns.until_probe;

	if (has_wrapped)
		turns_learn_too_long(&rounds->turns, safe_ns);
	return was_settled;
}

void rounds_rescue(struct rounds *rounds, pthread_t thread)
{
	cpu_set_t here;

	if (!rounds->left_ns || monotonic_ns() < rounds->left_ns + STUCK_NS)
		return;
	CPU_ZERO(&here);
	cpus_add(&here, sched_getcpu());
	pthread_setaffinity_np(thread, sizeof(here), &here);
	rounds->stays_until_ns = monotonic_ns() + STAY_NS;
}
