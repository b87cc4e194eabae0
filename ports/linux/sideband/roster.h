/*
 * The processes of a target, by the sideband's records. It tells them from the strangers that a
 * whole CPU's records also describe, and finds those that outlive the command or lose their events.
 *
 * The kernel drops a process's own perf events when it executes a set-ID program, or a file that it
 * may not read. The only sign is an exit record between the exec's and the program's first mapping.
 * Such a process is detached, and so are the children that it makes from then on.
 */
#ifndef PORTS_LINUX_SIDEBAND_ROSTER_H
#define PORTS_LINUX_SIDEBAND_ROSTER_H

#include "ports/linux/os/procfs.h"

/* All zero is empty. It grows with the processes that are alive at once. */
struct roster {
	struct roster_member *members;
	size_t count;
	bool is_short_of_memory; /* so some process is missing */
};

/* Adds the set's processes that are running now. */
void roster_add_running(struct roster *roster, const struct process_set *set);

/* Frees the members, and leaves the roster empty. */
void roster_fini(struct roster *roster);

/*
 * Takes the sideband's events in time order. Returns false for a stranger's fork, name, mapping or
 * exit, and for an exit that only detaches.
 */
bool roster_admit(struct roster *roster, const struct event *event);

/* Whether the process is the target's. */
bool roster_has(const struct roster *roster, int32_t pid);

/* Forgets processes that had gone by the last call. Records must be collected between two calls. */
void roster_prune(struct roster *roster);

/* Whether a detached process may have run since the last call. */
bool roster_take_detached(struct roster *roster);

/* Whether any of the processes is still running. */
bool roster_has_running(const struct roster *roster);

#endif
