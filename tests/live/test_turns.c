/* The length of --lossless's turns, against a board whose costs the test chooses. */
#include "decode/base/bytes.h"
#include "ports/linux/schedule/turns.h"
#include "tests/support/scenario.h"

enum { SAFE_NS = 4000, TO_SLEEP_NS = 3000, EMPTY_BYTES = 32 };

struct board {
	struct turns turns;
	uint64_t switch_ns; /* of each sleep, before the target runs */
	uint64_t kernel_ns; /* that the target has yet to spend in a system call */
	uint64_t ran_ns, longest_ns;
};

static void take_turns(struct board *board, unsigned count)
{
	board->ran_ns = board->longest_ns = 0;
	while (count--) {
		uint64_t sleep_ns = turns_next_ns(&board->turns, SAFE_NS);
		uint64_t own_ns = sleep_ns - min64(sleep_ns, board->switch_ns);
		uint64_t kernel_ns = min64(own_ns, board->kernel_ns);

		board->kernel_ns -= kernel_ns;
		own_ns -= kernel_ns;
		board->ran_ns += own_ns;
		board->longest_ns = max64(board->longest_ns, own_ns);
		if (sleep_ns < TO_SLEEP_NS)
			turns_learn_too_short(&board->turns, SAFE_NS);
		else
			turns_learn(&board->turns, SAFE_NS, EMPTY_BYTES + (uint32_t)own_ns);
	}
}

static void expect_safe_progress(struct board *board)
{
	take_turns(board, 1000);
	assert_in_range(board->longest_ns, SAFE_NS / 2, SAFE_NS * 3 / 2);
	assert_true(board->ran_ns > 900 * SAFE_NS / 2);
}

static void the_target_runs_for_a_safe_time_whatever_a_switch_costs(void **state)
{
	(void)state;
	for (uint64_t switch_ns = 5000; switch_ns < 200000; switch_ns += 7300) {
		struct board board = { turns_begin(), .switch_ns = switch_ns };

		take_turns(&board, 5000);
		assert_true(board.longest_ns <= SAFE_NS * 3 / 2);
		expect_safe_progress(&board);
	}
}

static void a_system_call_of_milliseconds_lengthens_no_turn(void **state)
{
	struct board board = { turns_begin(), .switch_ns = 20500 };

	(void)state;
	take_turns(&board, 5000);
	board.kernel_ns = 3000000;
	take_turns(&board, 5000);
	assert_int_equal(board.kernel_ns, 0);
	assert_true(board.longest_ns <= SAFE_NS * 3 / 2);
}

static void turns_follow_a_cpu_that_changes_its_speed(void **state)
{
	struct board board = { turns_begin(), .switch_ns = 20500 };

	(void)state;
	take_turns(&board, 5000);
	board.switch_ns = 41000;
	take_turns(&board, 20000);
	assert_true(board.ran_ns > 0);
	board.switch_ns = 20500;
	take_turns(&board, 50);
	expect_safe_progress(&board);
}

static void hasty_turns_reach_the_target_within_dozens(void **state)
{
	(void)state;
	for (uint64_t switch_ns = 5000; switch_ns < 150000; switch_ns += 7300) {
		struct board board = { turns_begin_in_haste(), .switch_ns = switch_ns };

		take_turns(&board, 40);
		expect_safe_progress(&board);
		board.switch_ns += switch_ns / 4;
		take_turns(&board, 40);
		take_turns(&board, 100);
		assert_in_range(board.longest_ns, 1, SAFE_NS * 3 / 2);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_target_runs_for_a_safe_time_whatever_a_switch_costs),
		cmocka_unit_test(a_system_call_of_milliseconds_lengthens_no_turn),
		cmocka_unit_test(turns_follow_a_cpu_that_changes_its_speed),
		cmocka_unit_test(hasty_turns_reach_the_target_within_dozens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
