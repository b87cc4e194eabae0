/*
 * Keeps every CPU busy for one burst: the agent on its own CPU, and a child on each of the others.
 */
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/probe/known_loop.h"
#include "agent/probe/measure.h"
#include "decode/base/bytes.h"
#include "decode/base/clock.h"
#include "ports/linux/os/kernel.h"

enum { CALLS_BETWEEN_LOOKS = 200 };

/* In memory that the children share. */
struct crew {
	atomic_uint running;
	atomic_bool must_stop;
	unsigned count;
	pid_t pids[CPU_SETSIZE];
};

static _Noreturn void keep_busy(struct crew *crew)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	known_loop_run_dense(1);
	crew->running++;
	while (!crew->must_stop)
		known_loop_run_dense(CALLS_BETWEEN_LOOKS);
	_exit(0);
}

/* Returns once every child runs. dismiss() follows, even on failure. */
static int hire(struct crew *crew, const struct bench *bench, struct error *error)
{
	enum { PATIENCE_MS = 2000 };

	for (int32_t cpu = 0; cpu < bench->topology->cpu_count; cpu++) {
		if (cpu == bench->first_cpu || !cpus_has(&bench->cpus, cpu))
			continue;

		pid_t pid = fork();

		if (!pid)
			keep_busy(crew);
		if (pid > 0)
			crew->pids[crew->count++] = pid;
		if (pid < 0 || !trial_pin(pid, cpu))
			return fail(error, "cannot start a process on CPU %d: %m", cpu);
	}
	for (unsigned waited = 0; crew->running < crew->count; waited++) {
		if (waited == PATIENCE_MS)
			return fail(error, "some CPU is too busy to run the loop");
		poll(NULL, 0, 1);
	}
	return 0;
}

static void dismiss(struct crew *crew)
{
	for (unsigned i = 0; i < crew->count; i++)
		kill(crew->pids[i], SIGKILL);
	for (unsigned i = 0; i < crew->count; i++)
		waitpid(crew->pids[i], NULL, 0);
}

/* At a byte a nanosecond from each CPU, a burst of this length half fills the smallest sink. */
static uint64_t burst_ns(const struct bench *bench)
{
	uint64_t room = (uint64_t)CONFIG_AUX_RING_KIB * KIB;

	for (int32_t cpu = 0; cpu < bench->topology->cpu_count; cpu++)
		if (cpus_has(&bench->cpus, cpu) && bench_sink(bench, cpu)->capacity)
			room = min64(room, bench_sink(bench, cpu)->capacity);
	return min64(room / 2 / (uint64_t)CPU_COUNT(&bench->cpus), NS_PER_MS);
}

/* Returns the burst's length. The tracers start in turn, so half of their start counts. */
static uint64_t trace_burst(struct trial *trial, struct crew *crew, uint64_t wanted_ns)
{
	uint64_t starting_ns = trial_resume(trial), began_ns = monotonic_ns(), length;

	do {
		known_loop_run_dense(CALLS_BETWEEN_LOOKS);
		length = monotonic_ns() - began_ns;
	} while (length < wanted_ns);
	crew->must_stop = true;
	trial_pause(trial);
	return starting_ns / 2 + length;
}

/* Returns the bytes a nanosecond. */
static double run_trial(const struct bench *bench, struct trial *trial, struct crew *crew)
{
	double rate = 0;

	if (!trial_begin(trial, &bench->cpus, (struct live_settings){ .mode = bench->mode }))
		return 0;
	trial_pause(trial);

	uint64_t bytes_before = trial->source->bytes_read;

	trial->has_failed |= hire(crew, bench, &trial->error) != 0;
	if (!trial->has_failed) {
		uint64_t length = trace_burst(trial, crew, burst_ns(bench));

		rate = (double)(trial->source->bytes_read - bytes_before) / (double)length;
	}
	dismiss(crew);
	trial_end(trial);
	return rate;
}

void measure_load(const struct bench *bench, struct trial *trial, struct finding *line)
{
	const uint64_t *loss = trial->totals.loss;
	struct crew *crew = mmap(NULL, sizeof(*crew), PROT_READ | PROT_WRITE,
				 MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (crew == MAP_FAILED) {
		trial_fail(trial, "out of memory");
		return;
	}

	double rate = run_trial(bench, trial, crew);

	munmap(crew, sizeof(*crew));
	finding_add(line, "%" PRIu64 " overflows, %s%.2f bytes a nanosecond from %d CPUs together",
		    loss[LOSS_OVERFLOWS],
		    loss[LOSS_WRAPS] || loss[LOSS_TRUNCATED] ? "a full sink, at least " : "", rate,
		    CPU_COUNT(&bench->cpus));
}
