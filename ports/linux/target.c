#include "ports/linux/target.h"

#include <sys/resource.h>

#include "ports/linux/tracing.h"

/* A process with many threads needs an event for each of them on each CPU. */
static void raise_file_limit(void)
{
	struct rlimit files;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return;
	files.rlim_cur = files.rlim_max;
	setrlimit(RLIMIT_NOFILE, &files);
}

int target_init(struct target *target, const struct plan *plan, struct error *error)
{
	const struct live_settings *settings = &plan->settings;

	*target = (struct target){ .processes = settings->processes };
	if (settings->command && child_fork(&target->child, settings->command, error))
		return -1;
	target->command_pid = target->child.pid;
	target->is_command = settings->command && !settings->processes.count &&
			     !settings->is_cpu_wide && plan->mode->follows_threads;
	if (target->is_command)
		target->processes = (struct process_set){ &target->command_pid, 1 };
	/* After the fork, so that the command inherits neither of these. */
	target->includes_agent = !target->processes.count && !cpus_avoid(&plan->cpus);
	raise_file_limit();
	return 0;
}

int target_release(struct target *target, struct error *error)
{
	return target->command_pid ? child_release(&target->child, error) : 0;
}

bool target_has_ended(struct target *target)
{
	if (target->command_pid)
		return child_has_ended(&target->child);
	for (size_t i = 0; i < target->processes.count; i++)
		if (process_is_running(target->processes.roots[i]))
			return false;
	return target->processes.count;
}

int target_end(struct target *target)
{
	child_end(&target->child);
	return target->child.status;
}
