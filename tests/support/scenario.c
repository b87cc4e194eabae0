#include "tests/support/scenario.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TIME_LIMIT_SECONDS "60"
#define FIRST_ABNORMAL_STATUS 124 /* from timeout and the shell: hung, missing or killed */

int scenario_setup(void **state)
{
	struct scenario *scenario = gen_alloc(sizeof(*scenario));
	const char *parent = getenv("TMPDIR");

	*state = scenario;
	scenario->previous_folder = getcwd(NULL, 0);
	scenario->folder = gen_format("%s/coretap-test-XXXXXX", parent ? parent : "/tmp");
	return mkdtemp(scenario->folder) ? chdir(scenario->folder) : -1;
}

static void forget_command(struct scenario *scenario)
{
	free(scenario->out);
	free(scenario->err);
	json_object_put(scenario->json);
	scenario->out = scenario->err = NULL;
	scenario->json = NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status;
	(void)type;
	(void)walk;
	return remove(path);
}

int scenario_teardown(void **state)
{
	struct scenario *scenario = *state;
	int result = chdir(scenario->previous_folder);

	if (getenv("KEEP_TEST_FILES"))
		print_message("files are in %s\n", scenario->folder);
	else
		result |= nftw(scenario->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	forget_command(scenario);
	gen_machine_free(scenario->machine);
	free(scenario->folder);
	free(scenario->previous_folder);
	free(scenario);
	return result;
}

struct gen_machine *scenario_machine(struct scenario *scenario,
				     const struct gen_trace_options *options)
{
	gen_machine_free(scenario->machine);
	scenario->machine = gen_machine_new(options);
	return scenario->machine;
}

struct gen_thread *scenario_spawn(struct scenario *scenario, uint32_t pid, const char *path,
				  const char *source)
{
	struct gen_thread *thread = gen_spawn(scenario->machine, pid, basename(path));

	gen_map(thread, gen_assemble(path, APP_ADDRESS, source), 0);
	return thread;
}

struct gen_thread *scenario_start(struct scenario *scenario,
				  const struct gen_trace_options *options, const char *source)
{
	scenario_machine(scenario, options);
	return scenario_spawn(scenario, APP_PID, APP_PATH, source);
}

void scenario_save(struct scenario *scenario, const struct gen_perf_options *options)
{
	gen_finish(scenario->machine);
	gen_save_images(scenario->machine, "sysroot");
	gen_save_perf_data(scenario->machine, options, "perf.data");
}

static char *read_text(const char *path)
{
	struct gen_bytes text = { 0 };

	gen_load(&text, path);
	gen_put_zeros(&text, 1);
	return (char *)text.data;
}

/* HOME is the test's folder, so that the user's own ~/.debug plays no part. */
static _Noreturn void become_command(const struct scenario *scenario, const char *command)
{
	if (freopen("/dev/null", "r", stdin) && freopen(".stdout", "w", stdout) &&
	    freopen(".stderr", "w", stderr) && !setenv("HOME", scenario->folder, 1))
		execlp("timeout", "timeout", TIME_LIMIT_SECONDS, "sh", "-c", command, NULL);
	_exit(127);
}

static void run_command(struct scenario *scenario, const char *command)
{
	int status;

	if (!getenv("CORETAP"))
		fail_msg("set CORETAP to the absolute path of coretap, or use `make test`");
	fflush(NULL);

	pid_t child = fork();

	if (!child)
		become_command(scenario, command);
	assert_int_equal(waitpid(child, &status, 0), child);
	forget_command(scenario);
	scenario->status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	scenario->out = read_text(".stdout");
	scenario->err = read_text(".stderr");
	scenario->json = json_tokener_parse(scenario->out);
	if (scenario->status >= FIRST_ABNORMAL_STATUS)
		fail_msg("`%s` ended with status %d: %s", command, scenario->status, scenario->err);
}

int scenario_shell(struct scenario *scenario, const char *format, ...)
{
	GEN_FORMAT_ARGUMENTS(command, format);
	run_command(scenario, command);
	free(command);
	return scenario->status;
}

struct json_object *scenario_report(struct scenario *scenario, const char *format, ...)
{
	GEN_FORMAT_ARGUMENTS(arguments, format);
	if (scenario_shell(scenario, "\"$CORETAP\" report %s --format json --top 0", arguments) ||
	    !scenario->json)
		fail_msg("report %s gave status %d: %s", arguments, scenario->status,
			 scenario->err);
	free(arguments);
	return scenario->json;
}

uint64_t scenario_check(struct scenario *scenario, const char *arguments)
{
	const struct gen_truth *truth = &scenario->machine->truth;

	assert_true(truth->instructions > 0);
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, "%s --engine %s", arguments, engine);
		if (!matches_truth(scenario->json, truth))
			fail_msg("report %s --engine %s is wrong. It said: %s", arguments, engine,
				 scenario->err);
	}
	return truth->instructions;
}
