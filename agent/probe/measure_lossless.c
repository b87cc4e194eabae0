/* Counts a forked child's known loop as `run --lossless -p` would. */
#include <inttypes.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/probe/known_loop.h"
#include "agent/probe/measure.h"
#include "decode/base/bytes.h"

/* Enough trace for the child to be held several times. */
enum { LOSSLESS_CALLS = 200003 };

/* If the agent hangs up without a word, the loop never runs. */
static _Noreturn void await_word_and_run(int socket)
{
	char word;

	if (read(socket, &word, 1) == 1)
		known_loop_run_ordinary(LOSSLESS_CALLS);
	_exit(0);
}

static void count_child(const struct bench *bench, struct trial *trial, int32_t pid, int socket)
{
	struct live_settings settings = { .mode = bench->mode,
					  .processes = { .roots = &pid, .count = 1 },
					  .is_lossless = true };

	sched_setaffinity(pid, sizeof(bench->cpus), &bench->cpus);
	if (!trial_begin(trial, &bench->cpus, settings))
		return;
	send(socket, "", 1, MSG_NOSIGNAL);
	trial_await_target(trial);
	trial_end(trial);
}

/* Returns false if there can be no child. */
static bool run_trial(const struct bench *bench, struct trial *trial)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return false;

	pid_t pid = fork();

	if (!pid) {
		close(ends[0]);
		await_word_and_run(ends[1]);
	}
	close(ends[1]);
	if (pid > 0)
		count_child(bench, trial, pid, ends[0]);
	close(ends[0]);
	/* The source has already waited for a child that ran to its end. */
	if (pid > 0)
		waitpid(pid, NULL, 0);
	return pid > 0;
}

enum lossless_verdict lossless_verdict_of(const struct trial *trial)
{
	if (trial->has_failed)
		return LOSSLESS_UNTRIED;
	if (!totals_are_complete(&trial->totals))
		return LOSSLESS_INCOMPLETE;
	return trial->calls == LOSSLESS_CALLS ? LOSSLESS_RIGHT : LOSSLESS_WRONG;
}

void measure_lossless(const struct bench *bench, struct trial *trial, struct finding *line)
{
	static const char *const words[] = { [LOSSLESS_RIGHT] = "ok",
					     [LOSSLESS_INCOMPLETE] = "incomplete",
					     [LOSSLESS_WRONG] = "FAILED" };

	if (bench->mode != LIVE_PERF)
		trial_fail(trial, "it needs perf mode");
	else if (!run_trial(bench, trial))
		trial_fail(trial, "cannot start a process");
	if (trial->has_failed)
		return;
	finding_add(line, "%s: %" PRIu64 " of %d calls, %" PRIu64 " bytes",
		    words[lossless_verdict_of(trial)], trial->calls, LOSSLESS_CALLS,
		    trial->totals.trace_bytes);
	finding_add_loss(line, &trial->totals);
}
