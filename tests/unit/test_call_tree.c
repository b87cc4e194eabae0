/* The call tree and its compaction alone, driven by branches made by hand. */
#include "tests/support/tables.h"

#include "decode/count/call_tree.h"
#include "decode/count/compaction.h"

/* Takes a branch to the function's block number `index`: 0 is its entry. */
static uint32_t branch(struct tables *tables, uint32_t node, enum branch_kind kind,
		       const char *function, unsigned index)
{
	uint32_t to = tables_block(tables, function, index);

	return call_tree_follow(&tables->counters, node, kind, block_at(&tables->counters, to), 1);
}

static uint32_t call(struct tables *tables, uint32_t node, const char *function)
{
	return branch(tables, node, BRANCH_CALL, function, 0);
}

static uint32_t in_main(struct tables *tables)
{
	return call(tables, call_tree_root(&tables->counters, APP_PID, 0), "main");
}

static uint32_t resume(struct tables *tables, uint32_t node, enum pause pause, const char *function,
		       unsigned index)
{
	struct counters *counters = &tables->counters;

	return call_tree_resume(counters, call_tree_root(counters, APP_PID, 0), node, pause,
				block_at(counters, tables_block(tables, function, index)));
}

static void the_same_call_leads_to_the_same_node_and_is_counted(void **state)
{
	uint32_t main = in_main(*state), work = call(*state, main, "work");

	assert_string_equal(tables_stack(*state, work), "main;work");
	assert_int_equal(branch(*state, work, BRANCH_RETURN, "main", 1), main);
	assert_int_equal(call(*state, main, "work"), work);
	assert_int_equal(call_node_at(&((struct tables *)*state)->counters, work)->calls, 2);
}

static void a_tail_call_returns_for_the_function_that_made_it(void **state)
{
	uint32_t main = in_main(*state);
	uint32_t tail = branch(*state, call(*state, main, "first"), BRANCH_JUMP, "second", 0);

	assert_string_equal(tables_stack(*state, tail), "main;first;second");
	assert_int_equal(branch(*state, tail, BRANCH_RETURN, "main", 1), main);
}

static void a_stub_gives_way_to_its_target(void **state)
{
	uint32_t stub = call(*state, in_main(*state), "puts@plt");

	assert_string_equal(
		tables_stack(*state, branch(*state, stub, BRANCH_INDIRECT_JUMP, "puts", 0)),
		"main;puts");
}

static void a_jump_into_a_caller_unwinds_to_it(void **state)
{
	uint32_t guard = call(*state, in_main(*state), "guard");
	uint32_t deep = call(*state, call(*state, guard, "deep"), "longjmp");

	assert_int_equal(branch(*state, deep, BRANCH_INDIRECT_JUMP, "guard", 2), guard);
}

static void a_return_to_no_caller_has_unknown_callers(void **state)
{
	uint32_t node = branch(*state, call(*state, in_main(*state), "a"), BRANCH_RETURN, "b", 1);

	assert_string_equal(tables_stack(*state, node), "[unknown];b");
}

static void a_pause_keeps_the_stack_unless_it_was_a_gap(void **state)
{
	uint32_t work = call(*state, in_main(*state), "work");

	assert_int_equal(resume(*state, work, PAUSE_EXCEPTION, "work", 1), work);
	assert_string_equal(tables_stack(*state, resume(*state, work, PAUSE_GAP, "work", 1)),
			    "[unknown];work");
	assert_string_equal(
		tables_stack(*state, resume(*state, work, PAUSE_EXCEPTION, "handler", 0)),
		"main;work;handler");
}

static void keep_one(void *node, struct compaction *compaction)
{
	compaction_keep_stack(compaction, node);
}

static void compaction_keeps_a_stack_and_nothing_else(void **state)
{
	struct tables *tables = *state;
	uint32_t main = in_main(tables);

	call(tables, call(tables, main, "dead"), "deader");

	uint32_t live = call(tables, call(tables, main, "outer"), "inner");

	assert_true(counters_compact(&tables->counters, keep_one, &live));
	assert_string_equal(tables_stack(tables, live), "main;outer;inner");
	assert_int_equal(tables->counters.call_nodes.count, 1 + 4);
	assert_int_equal(tables->counters.functions.count, FUNCTION_FIRST_REAL + 3);
}

static void compaction_drops_a_stack_that_would_fill_the_table(void **state)
{
	struct tables *tables = *state;
	uint32_t node = in_main(tables);

	while (!tables->counters.needs_compaction)
		node = call(tables, node, "recurse");
	assert_false(counters_compact(&tables->counters, keep_one, &node));
	assert_int_equal(node, 0);
	assert_false(tables->counters.needs_compaction);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_TABLES(the_same_call_leads_to_the_same_node_and_is_counted),
		WITH_TABLES(a_tail_call_returns_for_the_function_that_made_it),
		WITH_TABLES(a_stub_gives_way_to_its_target),
		WITH_TABLES(a_jump_into_a_caller_unwinds_to_it),
		WITH_TABLES(a_return_to_no_caller_has_unknown_callers),
		WITH_TABLES(a_pause_keeps_the_stack_unless_it_was_a_gap),
		WITH_TABLES(compaction_keeps_a_stack_and_nothing_else),
		WITH_TABLES(compaction_drops_a_stack_that_would_fill_the_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
