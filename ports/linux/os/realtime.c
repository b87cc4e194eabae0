#include "ports/linux/os/realtime.h"

#include <sched.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "ports/linux/os/kernel.h"

enum { HIGHEST_PRIORITY = 99, USUAL_PERCENT = 95 };

#define STACK_BYTES (256 * KIB)

struct policy policy_of(int32_t tid)
{
	struct sched_param parameters = { 0 };

	syscall(SYS_sched_getparam, tid, &parameters);
	return (struct policy){ (int)syscall(SYS_sched_getscheduler, tid) & ~SCHED_RESET_ON_FORK,
				parameters.sched_priority };
}

bool policy_set(int32_t tid, struct policy policy)
{
	return !kernel.set_policy(tid, policy.kind | SCHED_RESET_ON_FORK, policy.priority);
}

static void *try_priorities(void *result)
{
	struct rlimit limit = { 0 };
	int *top = result;

	getrlimit(RLIMIT_RTPRIO, &limit);
	if (policy_set(0, (struct policy){ SCHED_FIFO, HIGHEST_PRIORITY }))
		*top = HIGHEST_PRIORITY;
	else if (limit.rlim_cur < HIGHEST_PRIORITY &&
		 policy_set(0, (struct policy){ SCHED_FIFO, (int)limit.rlim_cur }))
		*top = (int)limit.rlim_cur;
	return NULL;
}

/* The trial has a thread of its own, since a command would inherit what it did to the caller. */
int realtime_top_priority(void)
{
	pthread_t thread;
	int top = 0;

	if (!thread_start(&thread, try_priorities, &top))
		pthread_join(thread, NULL);
	return top;
}

/* From Linux 6.12 the other threads get their 5% whatever the settings here say. */
unsigned realtime_percent(void)
{
	struct path path;
	uint64_t period = read_number(board_path(&path, "/proc/sys/kernel/sched_rt_period_us"), 1);
	uint64_t runtime =
		read_number(board_path(&path, "/proc/sys/kernel/sched_rt_runtime_us"), period);

	return (unsigned)min64(USUAL_PERCENT, 100 * min64(runtime, period) / max64(period, 1));
}

bool timers_are_fine(void)
{
	struct timespec resolution;

	return !clock_getres(CLOCK_MONOTONIC, &resolution) && resolution.tv_nsec == 1;
}

int thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	pthread_attr_t attributes;
	sigset_t all, before;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int result = pthread_create(thread, &attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return result;
}
