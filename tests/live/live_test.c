#include "tests/live/live_test.h"

#include <stdlib.h>
#include <unistd.h>

#include "decode/base/bytes.h"
#include "tests/generator/random_run.h"

enum { STEP_MS = 2, MAX_STEPS = 30000 };

static void deliver(struct event_consumer *consumer, const struct event *event)
{
	struct live_test *test = CONTAINER_OF(consumer, struct live_test, consumer);

	if (event->type == EVENT_TRACER)
		test->tracers[event->tracer.cpu] = event->tracer;
	else if (event->type == EVENT_LOSS)
		test->loss[event->loss.cause] += event->loss.amount;
	else if (event->type == EVENT_WARNING)
		gen_put_text(&test->warnings, "%s\n", event->warning.text);
	else if (event->type == EVENT_MAPPING)
		test->own_mappings += event->mapping.pid == getpid();
	else if (event->type == EVENT_COVERAGE)
		coverage_add(&test->coverage, &event->coverage);
	if (event->type != EVENT_CHUNK)
		return;
	test->chunks++;
	test->last_begin_time = event->chunk.begin_time;
	test->chunks_after_gaps += event->chunk.follows_gap;
	test->wrapped_chunks += event->chunk.pieces[1] != NULL;
	test->bytes += event->chunk.size;
}

int live_setup(void **state)
{
	struct live_test *test = gen_alloc(sizeof(*test));
	int result = scenario_setup(state);

	test->scenario = *state;
	test->consumer.deliver = deliver;
	test->settings = (struct live_settings){ .traces_user = true,
						 .buffer_size = 64 * KIB,
						 .budget_percent = 100,
						 .tee = "perf.data" };
	*state = test;
	fake_kernel_begin("board");
	return result;
}

int live_teardown(void **state)
{
	struct live_test *test = *state;

	if (test->source)
		live_stop(test);
	fake_kernel_end();
	*state = test->scenario;
	gen_bytes_fini(&test->warnings);
	free(test);
	return scenario_teardown(state);
}

void make_board(struct live_test *test, const char *parts)
{
	assert_int_equal(scenario_shell(test->scenario, "'%s/tests/live/make-board.sh' board %s",
					test->scenario->previous_folder, parts),
			 0);
}

void set_board_file(const char *path, const char *text)
{
	gen_save(&(struct gen_bytes){ (uint8_t *)text, strlen(text), 0 }, "board%s", path);
}

static bool try_to_start(struct live_test *test)
{
	struct source *source = live_open(&test->settings, &test->error);

	if (source && !source->ops->start(source, &test->consumer, &test->error))
		test->source = source;
	else
		source_free(source);
	return test->source;
}

void live_start(struct live_test *test)
{
	if (!try_to_start(test))
		fail_msg("%s", test->error.text);
}

void follow_a_command(struct live_test *test, const char *board)
{
	static char *const command[] = { "sleep", "60", NULL };

	make_board(test, board);
	test->settings.command = command;
	live_start(test);
}

void expect_refusal(struct live_test *test, const char *part_of_error)
{
	assert_false(try_to_start(test));
	expect_text(test->error.text, part_of_error);
}

void live_step(struct live_test *test, unsigned steps_so_far)
{
	assert_true(steps_so_far < MAX_STEPS);
	assert_int_equal(test->source->ops->step(test->source, STEP_MS, &test->error),
			 SOURCE_RUNNING);
}

void live_stop(struct live_test *test)
{
	struct source *source = test->source;

	test->source = NULL;
	assert_int_equal(source->ops->stop(source, &test->error), 0);
	source_free(source);
}

const char *live_warnings(struct live_test *test)
{
	gen_put_zeros(&test->warnings, 1);
	test->warnings.size--;
	return (const char *)test->warnings.data;
}

void run_machine(struct gen_machine *machine, unsigned rounds)
{
	struct gen_thread *threads[FAKE_CPUS];
	struct gen_random random = { 1 };
	size_t count = machine->cpu_count;

	for (unsigned i = 0; i < count; i++) {
		char *path = gen_format("/bin/job%u", i);

		threads[i] = gen_spawn(machine, FIRST_FAKE_PID + i, "shell");
		gen_migrate(threads[i], machine->cpus[i]);
		gen_exec(threads[i], "job");
		gen_map(threads[i], gen_random_image(&random, path, APP_ADDRESS, 20, GEN_A64), 0);
		gen_run(threads[i], "@main");
		free(path);
	}
	while (rounds--) {
		for (size_t i = 0; i < count; i++)
			gen_wander(threads[i], &random, 2000 + gen_random_below(&random, 4000));
		gen_drain(machine, 0);
	}
	gen_finish(machine);
	gen_save_images(machine, "sysroot");
}

void expect_truth(struct live_test *test)
{
	live_stop(test);
	assert_true(scenario_check(test->scenario, CAPTURE) > 0);
	assert_int_equal(member_number(test->scenario->json, "trace_bytes"), test->bytes);
}
