/* What the ledger makes of one CPU's records, which each test states. */
#include <unistd.h>

#include "ports/linux/sideband/ledger.h"
#include "tests/support/scenario.h"

enum { STRANGER = 1, GONE = -1, TURN_NS = 10 };

struct books {
	struct topology topology;
	struct plan plan;
	struct roster roster;
	struct ledger ledger;
	uint64_t time, group[4];
	int32_t target;
};

static void put(struct books *books, enum record_type type, uint16_t misc, int32_t pid)
{
	struct record record = { type,
				 misc,
				 (const uint8_t *)books->group,
				 sizeof(books->group),
				 .pid = pid,
				 .time = books->time };

	ledger_take_record(&books->ledger, &record, &books->roster);
}

enum tracing { OFF, ON_AT_START = 1, ON_AT_END = 2, ON = ON_AT_START | ON_AT_END };

/* The kernel runs twice as many instructions as user space. */
static void take_turn(struct books *books, int32_t pid, uint64_t instructions, enum tracing tracing)
{
	if (tracing & ON_AT_START)
		put(books, RECORD_SWITCH_CPU_WIDE, 0, pid);
	books->time += TURN_NS;
	books->group[2] += instructions;
	books->group[3] += 2 * instructions;
	put(books, RECORD_READ, 0, pid);
	if (tracing & ON_AT_END)
		put(books, RECORD_SWITCH_CPU_WIDE, MISC_SWITCH_OUT, pid);
}

static int setup(void **state)
{
	static struct books books;

	books = (struct books){ .topology.cpu_count = 1, .target = getpid() };
	books.plan.topology = &books.topology;
	CPU_SET(0, &books.plan.cpus);
	roster_add_running(&books.roster,
			   &(struct process_set){ &books.target, 1, .is_lone = true });
	*state = &books;
	if (ledger_init(&books.ledger, &books.plan))
		return -1;
	take_turn(&books, STRANGER, 1000000, OFF);
	return 0;
}

static int teardown(void **state)
{
	struct books *books = *state;

	ledger_fini(&books->ledger);
	roster_fini(&books->roster);
	return 0;
}

static void only_the_targets_turns_count(void **state)
{
	struct books *books = *state;
	struct retired retired;

	take_turn(books, books->target, 5, ON);
	take_turn(books, STRANGER, 70, ON_AT_START);
	take_turn(books, GONE, 900, ON_AT_END);
	put(books, RECORD_EXIT, 0, books->target);
	take_turn(books, GONE, 300, ON);
	assert_true(ledger_take_counts(&books->ledger, &retired));
	assert_int_equal(retired.user, 305);
	assert_int_equal(retired.kernel, 610);
	assert_int_equal(books->ledger.ran_ns, 2 * TURN_NS);
	assert_false(ledger_take_escape(&books->ledger, true));
}

static void a_turn_that_is_not_all_traced_is_an_escape(void **state)
{
	struct books *books = *state;

	for (enum tracing tracing = OFF; tracing < ON; tracing++) {
		take_turn(books, books->target, 5, tracing);
		assert_true(ledger_take_escape(&books->ledger, true));
		take_turn(books, books->target, 0, tracing);
		assert_false(ledger_take_escape(&books->ledger, true));
	}
}

static void a_record_that_may_be_on_its_way_is_waited_for(void **state)
{
	struct books *books = *state;

	take_turn(books, books->target, 5, ON_AT_START);
	assert_false(ledger_take_escape(&books->ledger, false));
	take_turn(books, STRANGER, 5, OFF);
	assert_true(ledger_take_escape(&books->ledger, false));
}

static void a_switch_without_counts_leaves_the_figures_unknown(void **state)
{
	struct books *books = *state;
	struct retired retired;

	take_turn(books, books->target, 5, ON);
	put(books, RECORD_SWITCH_CPU_WIDE, MISC_SWITCH_OUT, books->target);
	assert_false(ledger_take_counts(&books->ledger, &retired));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(only_the_targets_turns_count, setup, teardown),
		cmocka_unit_test_setup_teardown(a_turn_that_is_not_all_traced_is_an_escape, setup,
						teardown),
		cmocka_unit_test_setup_teardown(a_record_that_may_be_on_its_way_is_waited_for,
						setup, teardown),
		cmocka_unit_test_setup_teardown(a_switch_without_counts_leaves_the_figures_unknown,
						setup, teardown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
