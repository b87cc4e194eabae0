/* Which of a whole CPU's records are the target's. */
#include <unistd.h>

#include "ports/linux/sideband/roster.h"
#include "tests/live/live_test.h"

enum { CHILD = FIRST_FAKE_PID, GRANDCHILD, STRANGER };

static struct roster roster;
static int32_t root;

/* The test's parent is the target, since the agent is never part of one. */
static int begin(void **state)
{
	(void)state;
	root = getppid();
	roster_add_running(&roster, &(struct process_set){ .roots = &root, .count = 1 });
	return 0;
}

static int end(void **state)
{
	(void)state;
	roster_fini(&roster);
	return 0;
}

static bool admits(enum event_type type, int32_t pid, int32_t parent)
{
	struct event event = { .type = type };

	if (type == EVENT_MAPPING)
		event.mapping.pid = pid;
	else
		event.task = (struct task_event){ pid, pid, parent, parent, .is_exec = true };
	return roster_admit(&roster, &event);
}

static void descendants_are_admitted_until_a_stranger_gets_their_number(void **state)
{
	(void)state;
	assert_true(admits(EVENT_FORK, CHILD, root));
	assert_true(admits(EVENT_FORK, GRANDCHILD, CHILD));
	assert_true(admits(EVENT_MAPPING, GRANDCHILD, 0));
	assert_false(admits(EVENT_MAPPING, STRANGER, 0));
	assert_false(admits(EVENT_FORK, GRANDCHILD, STRANGER));
	assert_false(admits(EVENT_MAPPING, GRANDCHILD, 0));
}

static void an_exit_within_an_exec_only_detaches(void **state)
{
	(void)state;
	admits(EVENT_FORK, CHILD, root);
	admits(EVENT_COMM, CHILD, 0);
	admits(EVENT_MAPPING, CHILD, 0);
	assert_true(admits(EVENT_EXIT, CHILD, root));
	assert_false(roster_take_detached(&roster));

	admits(EVENT_FORK, GRANDCHILD, root);
	admits(EVENT_COMM, GRANDCHILD, 0);
	assert_false(admits(EVENT_EXIT, GRANDCHILD, root));
	assert_true(admits(EVENT_MAPPING, GRANDCHILD, 0));
	assert_true(roster_take_detached(&roster));
	assert_false(roster_take_detached(&roster));
}

static void a_process_that_has_gone_is_kept_for_its_last_records(void **state)
{
	(void)state;
	admits(EVENT_FORK, CHILD, root);
	admits(EVENT_EXIT, CHILD, root);
	roster_prune(&roster);
	assert_true(admits(EVENT_MAPPING, CHILD, 0));
	roster_prune(&roster);
	assert_false(admits(EVENT_MAPPING, CHILD, 0));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			descendants_are_admitted_until_a_stranger_gets_their_number, begin, end),
		cmocka_unit_test_setup_teardown(an_exit_within_an_exec_only_detaches, begin, end),
		cmocka_unit_test_setup_teardown(
			a_process_that_has_gone_is_kept_for_its_last_records, begin, end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
