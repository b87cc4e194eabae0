/*
 * End-to-end tests in cmocka: a simulated machine, a temporary folder, and $CORETAP run there.
 *
 *	static void a_loop_is_counted(void **state)
 *	{
 *		struct scenario *scenario = *state;
 *
 *		gen_run(scenario_start(scenario, TRACE(0), "main: nop 3; b.ne main"), "@main T*9
 *N"); scenario_save(scenario, PERF(0)); assert_int_equal(scenario_check(scenario, CAPTURE), 40);
 *	}
 */
#ifndef TESTS_SUPPORT_SCENARIO_H
#define TESTS_SUPPORT_SCENARIO_H

#include "tests/generator/flow.h"
#include "tests/generator/perf_data.h"
#include "tests/support/expect.h"

#define SCENARIO(test) cmocka_unit_test_setup_teardown(test, scenario_setup, scenario_teardown)

#define TRACE(...) (&(struct gen_trace_options){ __VA_ARGS__ })
#define PERF(...) (&(struct gen_perf_options){ __VA_ARGS__ })

/* Loops over the values of --engine, the default one last. */
#define FOR_EACH_ENGINE(engine) \
	for (const char *(engine) = "opencsd"; engine; (engine) = *(engine) == 'o' ? "auto" : NULL)

/* The arguments that name what scenario_save() writes. */
#define CAPTURE "perf.data --sysroot sysroot"

/* What scenario_start() runs. */
#define APP_PATH "/bin/app"
#define APP_ADDRESS 0x400000
#define APP_PID 100

struct scenario {
	char *folder; /* the current directory while the test runs */
	char *previous_folder;
	struct gen_machine *machine;

	/* From the last command. */
	int status;
	char *out, *err;
	struct json_object *json; /* NULL unless `out` is JSON */
};

int scenario_setup(void **state);
int scenario_teardown(void **state);

/* Replaces the machine with an empty one. */
struct gen_machine *scenario_machine(struct scenario *scenario,
				     const struct gen_trace_options *options);

/* A process named after `path`, with that program mapped at APP_ADDRESS. */
struct gen_thread *scenario_spawn(struct scenario *scenario, uint32_t pid, const char *path,
				  const char *source);

/* Both of those, for one program on one CPU. */
struct gen_thread *scenario_start(struct scenario *scenario,
				  const struct gen_trace_options *options, const char *source);

/* Finishes the machine, and writes perf.data and sysroot/. May be repeated for other dialects. */
void scenario_save(struct scenario *scenario, const struct gen_perf_options *options);

/* Runs a shell command and returns its exit status. A crash or a hang fails the test. */
int scenario_shell(struct scenario *scenario, const char *format, ...) GEN_PRINTF(2);

/* Runs `coretap report ARGUMENTS --format json --top 0`, which must succeed. */
struct json_object *scenario_report(struct scenario *scenario, const char *format, ...)
	GEN_PRINTF(2);

/*
 * Reports with each engine and compares with the truth; returns the number of instructions. The
 * last command is then the report by the default engine.
 */
uint64_t scenario_check(struct scenario *scenario, const char *arguments);

#endif
