/* A live source on a fake board. Its events are counted here, and saved for `coretap report`. */
#ifndef TESTS_LIVE_LIVE_TEST_H
#define TESTS_LIVE_LIVE_TEST_H

#include "ports/linux/live.h"
#include "tests/live/fake_kernel.h"
#include "tests/support/scenario.h"

#define LIVE_TEST(test) cmocka_unit_test_setup_teardown(test, live_setup, live_teardown)

/* Above any real process, since the source also describes those of this machine. */
enum { FIRST_FAKE_PID = 5000000 };

struct live_test {
	struct scenario *scenario;
	struct live_settings settings;
	struct source *source;
	struct error error;

	struct event_consumer consumer;
	struct tracer tracers[FAKE_CPUS];
	uint64_t loss[LOSS_CAUSES];
	uint64_t chunks, wrapped_chunks, bytes, own_mappings;
	uint64_t chunks_after_gaps, last_begin_time;
	struct coverage coverage;
	struct gen_bytes warnings;
};

int live_setup(void **state);
int live_teardown(void **state);

/* `parts` are make-board.sh's. */
void make_board(struct live_test *test, const char *parts);
void set_board_file(const char *path, const char *text);

/* Opens and starts the source. */
void live_start(struct live_test *test);
void expect_refusal(struct live_test *test, const char *part_of_error);

/* Makes the board, and starts the source on a command that sleeps. */
void follow_a_command(struct live_test *test, const char *board);

/* Steps the source until the condition holds; fails after a minute. */
#define STEP_UNTIL(test, condition)                     \
	for (unsigned steps = 0; !(condition); steps++) \
	live_step(test, steps)
void live_step(struct live_test *test, unsigned steps_so_far);

void live_stop(struct live_test *test);
const char *live_warnings(struct live_test *test);

/* A machine with a random program running on each of its CPUs, in `rounds` trace records a sink. */
void run_machine(struct gen_machine *machine, unsigned rounds);

/* Stops the source, and compares what it saved with the machine's truth. */
void expect_truth(struct live_test *test);

#endif
