/* The command that `run` starts. It is forked early, and waits until tracing is ready. */
#ifndef PORTS_LINUX_TARGET_CHILD_H
#define PORTS_LINUX_TARGET_CHILD_H

#include <stdbool.h>
#include <stdint.h>

#include "decode/base/error.h"

struct child {
	int32_t pid; /* zero if there is no child, or no longer */
	int socket;  /* until the child is released */
	const char *name;
	int status;               /* in the shell's form */
	int signal;               /* that killed the child, or zero */
	bool is_reaped_elsewhere; /* a ptracer waits for the child, and sets the status */
};

/*
 * Forks the command, with `output` as its standard output. Call it before any thread starts or any
 * signal is blocked, since the command inherits the process as it is now.
 */
int child_fork(struct child *child, char *const *argv, int output, struct error *error);

/* Tells the child to execute the command, and does not wait. child_confirm_exec() must follow. */
void child_release(const struct child *child);

/* Returns once the command is running. If it cannot run, the status is 126 or 127. */
int child_confirm_exec(struct child *child, struct error *error);

/* Whether the child has exited, or there is none. Sets `status` if so, and does not wait. */
bool child_has_ended(struct child *child);

/* Whether there was a child, and its end is already known. Asks the kernel nothing. */
bool child_has_exited(const struct child *child);

/* Takes what waitpid() said of a process that has ended. Ignores any but the child. */
void child_take_status(struct child *child, int32_t pid, int status);

/* Ends a child that still runs, with SIGTERM and later SIGKILL. Dying of either gives status 0. */
void child_end(struct child *child);

#endif
