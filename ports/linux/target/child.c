#include "ports/linux/target/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CANNOT_EXECUTE = 126, NOT_FOUND = 127, SIGNALLED = 128 };
enum { GRACE_MS = 2000, GRACE_STEP_MS = 10 };

/* If the agent goes away without a word, the command never runs. */
static _Noreturn void wait_and_execute(int socket, char *const *argv)
{
	char word;

	if (read(socket, &word, 1) != 1)
		_exit(0);
	execvp(argv[0], argv);

	int cause = errno;

	send(socket, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(cause == ENOENT ? NOT_FOUND : CANNOT_EXECUTE);
}

int child_fork(struct child *child, char *const *argv, int output, struct error *error)
{
	int ends[2];

	/* With SIGCHLD ignored, the kernel would throw the exit status away. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return fail(error, "cannot start %s: %m", argv[0]);

	pid_t pid = fork();

	if (!pid) {
		signal(SIGCHLD, inherited);
		dup2(output, STDOUT_FILENO);
		close(ends[0]);
		wait_and_execute(ends[1], argv);
	}
	if (pid < 0) {
		error_set(error, "cannot start %s: %m", argv[0]);
		close(ends[0]);
	} else {
		*child = (struct child){ .pid = pid, .socket = ends[0], .name = argv[0] };
	}
	close(ends[1]);
	return pid < 0 ? -1 : 0;
}

void child_take_status(struct child *child, int32_t pid, int status)
{
	if (pid != child->pid)
		return;
	child->pid = 0;
	child->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
	child->status = WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}

/* A child that is being traced reports its stops too. */
static bool reap(struct child *child, int flags)
{
	int status = 0;
	pid_t ended;

	do
		ended = waitpid(child->pid, &status, flags);
	while ((ended < 0 && errno == EINTR) || (ended > 0 && WIFSTOPPED(status)));
	if (!ended)
		return false;
	child_take_status(child, child->pid, status);
	return true;
}

static void hang_up(struct child *child)
{
	if (child->socket >= 0)
		close(child->socket);
	child->socket = -1;
}

void child_release(const struct child *child)
{
	send(child->socket, "", 1, MSG_NOSIGNAL);
}

int child_confirm_exec(struct child *child, struct error *error)
{
	int cause;
	ssize_t size;

	/* A successful exec closes the other end. */
	do
		size = read(child->socket, &cause, sizeof(cause));
	while (size < 0 && errno == EINTR);

	hang_up(child);
	if (size != sizeof(cause))
		return 0;
	if (child->pid)
		reap(child, 0);
	return fail(error, "cannot run %s: %s", child->name, strerror(cause));
}

bool child_has_ended(struct child *child)
{
	return !child->pid || (!child->is_reaped_elsewhere && reap(child, WNOHANG));
}

bool child_has_exited(const struct child *child)
{
	return child->name && !child->pid;
}

void child_end(struct child *child)
{
	if (child_has_ended(child))
		return;
	hang_up(child);
	kill(child->pid, SIGTERM);
	for (int waited = 0; waited < GRACE_MS && !child_has_ended(child); waited += GRACE_STEP_MS)
		poll(NULL, 0, GRACE_STEP_MS);
	if (child->pid) {
		kill(child->pid, SIGKILL);
		reap(child, 0);
	}
	if (child->status == SIGNALLED + SIGTERM || child->status == SIGNALLED + SIGKILL)
		child->status = 0;
}
