#include "ports/linux/target/target.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "decode/base/file.h"

static sigset_t mask_child_signal(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	pthread_sigmask(how, &set, NULL);
	return set;
}

/* Threads inherit the mask, so the signal stays pending until it is read. */
static int watch_children(void)
{
	sigset_t set = mask_child_signal(SIG_BLOCK);

	signal(SIGCHLD, SIG_DFL);
	return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

int target_init(struct live_target *target, const struct plan *plan, struct error *error)
{
	const struct live_settings *settings = &plan->settings;

	*target = (struct live_target){ .processes = settings->processes, .child_signals = -1 };
	if (settings->command &&
	    child_fork(&target->child, settings->command,
		       settings->reserves_stdout ? STDERR_FILENO : STDOUT_FILENO, error))
		return -1;
	target->command_pid = target->child.pid;
	target->is_command = plan->has_processes && !settings->processes.count;
	if (target->is_command && plan->lone_cpu != NO_CPU)
		cpus_pin(target->command_pid, plan->lone_cpu);
	else if (target->is_command && settings->cpus)
		sched_setaffinity(target->command_pid, sizeof(plan->cpus), &plan->cpus);
	if (target->is_command)
		target->processes =
			(struct process_set){ &target->command_pid, 1, .is_lone = true };
	/* After the fork, so that the command inherits none of these. */
	target->includes_agent =
		!plan->has_processes && (settings->counts_agent || !cpus_avoid(&plan->cpus));
	target->child_signals = watch_children();
	/* A process with many threads needs an event for each of them on each CPU. */
	file_allow_all_descriptors();
	/* Tables take memory only as they are used, which huge pages would undo. */
	prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	return 0;
}

int target_release(struct live_target *target, struct error *error)
{
	if (!target->command_pid)
		return 0;
	child_release(&target->child);
	return child_confirm_exec(&target->child, error);
}

bool target_has_ended(struct live_target *target)
{
	if (target->command_pid)
		return child_has_ended(&target->child);
	for (size_t i = 0; i < target->processes.count; i++)
		if (process_is_running(target->processes.roots[i]))
			return false;
	return target->processes.count;
}

int target_end(struct live_target *target)
{
	child_end(&target->child);
	return target->child.status;
}

void target_fini(struct live_target *target)
{
	target_end(target);
	if (target->child_signals > 0)
		close(target->child_signals);
	mask_child_signal(SIG_UNBLOCK);
}
