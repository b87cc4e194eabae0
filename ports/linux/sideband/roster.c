#include "ports/linux/sideband/roster.h"

#include <stdlib.h>

struct roster_member {
	int32_t pid;
	bool is_in_exec; /* it has yet to map its new program */
	bool is_detached;
	bool has_lost_thread, has_gone;
};

/* The newest are the likeliest. */
static struct roster_member *find(const struct roster *roster, int32_t pid)
{
	for (size_t i = roster->count; i--;)
		if (roster->members[i].pid == pid)
			return &roster->members[i];
	return NULL;
}

bool roster_has(const struct roster *roster, int32_t pid)
{
	return find(roster, pid);
}

static void add(struct roster *roster, int32_t pid, bool is_detached)
{
	struct roster_member *members =
		realloc(roster->members, (roster->count + 1) * sizeof(*members));

	roster->is_short_of_memory |= !members;
	if (!members)
		return;
	roster->members = members;
	members[roster->count++] = (struct roster_member){ pid, .is_detached = is_detached };
}

static void drop(struct roster *roster, struct roster_member *member)
{
	*member = roster->members[--roster->count];
}

void roster_add_running(struct roster *roster, const struct process_set *set)
{
	struct thread_walk walk;

	for (thread_walk_begin(&walk, set); thread_walk_next(&walk);)
		if (walk.tid == walk.pid && !find(roster, walk.pid))
			add(roster, walk.pid, false);
	thread_walk_end(&walk);
}

void roster_fini(struct roster *roster)
{
	free(roster->members);
	*roster = (struct roster){ 0 };
}

/* A new process may have the number of a member that has gone. */
static bool admit_process(struct roster *roster, const struct task_event *fork)
{
	struct roster_member *namesake = find(roster, fork->pid);

	if (namesake)
		drop(roster, namesake);

	const struct roster_member *parent = find(roster, fork->parent_pid);

	if (!parent)
		return false;
	add(roster, fork->pid, parent->is_detached);
	return true;
}

static bool admit_exit(struct roster_member *member, const struct task_event *task)
{
	bool only_detaches = member->is_in_exec && task->tid == task->pid;

	member->has_lost_thread = true;
	member->is_detached |= only_detaches;
	member->is_in_exec &= !only_detaches;
	return !only_detaches;
}

bool roster_admit(struct roster *roster, const struct event *event)
{
	bool is_mapping = event->type == EVENT_MAPPING;

	if (!is_mapping && event->type != EVENT_FORK && event->type != EVENT_COMM &&
	    event->type != EVENT_EXIT)
		return true;

	int32_t pid = is_mapping ? event->mapping.pid : event->task.pid;

	if (event->type == EVENT_FORK && pid == event->task.tid)
		return admit_process(roster, &event->task);

	struct roster_member *member = find(roster, pid);

	if (!member)
		return pid == NO_TASK;
	if (event->type == EVENT_EXIT)
		return admit_exit(member, &event->task);
	member->is_in_exec = event->type == EVENT_COMM && event->task.is_exec;
	return true;
}

void roster_prune(struct roster *roster)
{
	for (size_t i = roster->count; i--;) {
		struct roster_member *member = &roster->members[i];

		if (member->has_gone && !member->is_detached)
			drop(roster, member);
		else if (member->has_lost_thread)
			member->has_gone = !process_is_running(member->pid);
	}
}

bool roster_take_detached(struct roster *roster)
{
	bool has_any = false;

	for (size_t i = 0; i < roster->count; i++) {
		struct roster_member *member = &roster->members[i];

		has_any |= member->is_detached;
		member->is_detached = member->is_detached && process_is_running(member->pid);
	}
	return has_any;
}

bool roster_has_running(const struct roster *roster)
{
	for (size_t i = 0; i < roster->count; i++)
		if (!roster->members[i].has_gone && process_is_running(roster->members[i].pid))
			return true;
	return false;
}
