/* The call tree and its compaction alone, driven by branches made by hand. */
#include "tests/support/tables.h"

#include "decode/count/compaction.h"
#include "decode/count/graft.h"

/* Takes a branch to the function's block number `index`: 0 is its entry. */
static uint32_t branch(struct tables *tables, uint32_t node, enum branch_kind kind,
		       const char *function, unsigned index)
{
	uint32_t to = tables_block(tables, function, index);

	return call_tree_follow(
		&tables->counters, node,
		call_step_to(&tables->counters, kind, block_at(&tables->counters, to)));
}

static uint32_t call(struct tables *tables, uint32_t node, const char *function)
{
	return branch(tables, node, BRANCH_CALL, function, 0);
}

static uint32_t root_on(struct tables *tables, int32_t cpu)
{
	return call_nodes_root(&tables->counters.call_nodes,
			       &(struct stack_owner){ APP_PID, APP_PID, cpu });
}

static uint32_t in_main(struct tables *tables)
{
	return call(tables, root_on(tables, 0), "main");
}

static uint32_t floating_in(struct tables *tables, const char *function)
{
	struct counters *counters = &tables->counters;

	return call_tree_float(counters, root_on(tables, 0),
			       block_at(counters, tables_entry(tables, function))->function);
}

static uint32_t resume(struct tables *tables, uint32_t node, const char *function, unsigned index)
{
	struct counters *counters = &tables->counters;

	return call_tree_resume(counters, node, PAUSE_EXCEPTION,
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

static void an_exception_returns_or_leads_to_a_handler(void **state)
{
	uint32_t work = call(*state, in_main(*state), "work");

	assert_int_equal(resume(*state, work, "work", 1), work);
	assert_int_equal(resume(*state, work, "elsewhere", 1), 0);
	assert_string_equal(tables_stack(*state, resume(*state, work, "handler", 0)),
			    "main;work;handler");
}

static void a_return_reveals_the_caller_of_what_ran_before_it(void **state)
{
	uint32_t base = floating_in(*state, "inner"), leaf = call(*state, base, "leaf");

	branch(*state, base, BRANCH_RETURN, "outer", 1);
	assert_string_equal(tables_stack(*state, leaf), "[unknown];outer;inner;leaf");
}

static void an_unwinder_reveals_no_caller(void **state)
{
	uint32_t base = floating_in(*state, "_Unwind_RaiseException");

	branch(*state, base, BRANCH_RETURN, "catcher", 1);
	assert_string_equal(tables_stack(*state, base), "[unknown];_Unwind_RaiseException");
}

static void a_witness_roots_a_stack_on_every_cpu_that_it_has_been_on(void **state)
{
	struct counters *counters = &((struct tables *)*state)->counters;
	uint32_t first = call(*state, floating_in(*state, "work"), "leaf");
	uint32_t moved = graft_copy(counters, first, root_on(*state, 1), GRAFT_MOVES);
	uint32_t witness = call(*state, call(*state, in_main(*state), "work"), "leaf");

	assert_int_equal(graft_compare(counters, moved, in_main(*state)), WITNESS_DIFFERS);
	assert_int_equal(graft_compare(counters, moved, witness), WITNESS_EXTENDS);
	graft_extend(counters, moved, witness, GRAFT_GUESS);
	assert_string_equal(tables_stack(*state, moved), "main;work;leaf");
	assert_string_equal(tables_stack(*state, first), "main;work;leaf");
	assert_int_equal(call_node_at(counters, first)->root, root_on(*state, 0));
}

static void a_return_or_a_witness_refutes_a_guess(void **state)
{
	struct counters *counters = &((struct tables *)*state)->counters;
	uint32_t parked = call(*state, call(*state, in_main(*state), "left"), "spin");
	uint32_t other = call(*state, call(*state, in_main(*state), "right"), "spin");
	uint32_t guess = graft_copy(counters, parked, root_on(*state, 0), GRAFT_GUESS);

	assert_string_equal(tables_stack(*state, guess), "main;left;spin");
	branch(*state, guess, BRANCH_RETURN, "right", 1);
	assert_string_equal(tables_stack(*state, guess), "[unknown];right;spin");

	guess = graft_copy(counters, parked, root_on(*state, 0), GRAFT_GUESS);
	assert_int_equal(graft_compare(counters, guess, other), WITNESS_REFUTES);
	graft_drop_guess(counters, guess);
	assert_string_equal(tables_stack(*state, guess), "[unknown];spin");
	assert_string_equal(tables_stack(*state, parked), "main;left;spin");
}

struct one_root {
	struct compaction_roots roots;
	uint32_t node;
};

static void keep_one(struct compaction_roots *roots, struct compaction *compaction)
{
	compaction_keep_stack(compaction, &CONTAINER_OF(roots, struct one_root, roots)->node);
}

static void a_merge_adds_up_loose_nodes_that_are_out_of_use(void **state)
{
	struct counters *counters = &((struct tables *)*state)->counters;
	struct one_root live = { { keep_one }, call(*state, in_main(*state), "work") };

	for (int i = 0; i < 10; i++)
		call_node_at(counters,
			     graft_copy(counters, live.node, root_on(*state, 0), GRAFT_GUESS))
			->self = 7;
	compaction_merge_stacks(counters, &live.roots);
	assert_string_equal(tables_stack(*state, live.node), "main;work");
	assert_int_equal(call_node_at(counters, live.node)->self, 70);
	assert_int_equal(counters->call_nodes.count, 1 + 3);
}

static void a_sweep_keeps_a_stack_and_nothing_else(void **state)
{
	struct counters *counters = &((struct tables *)*state)->counters;
	uint32_t main = in_main(*state);

	call(*state, call(*state, main, "dead"), "deader");

	struct one_root live = { { keep_one }, call(*state, call(*state, main, "outer"), "inner") };

	assert_true(compaction_sweep_stacks(counters, &live.roots));
	compaction_sweep_blocks(counters, &live.roots);
	compaction_sweep_functions(counters);
	assert_string_equal(tables_stack(*state, live.node), "main;outer;inner");
	assert_int_equal(counters->call_nodes.count, 1 + 4);
	assert_int_equal(counters->functions.count, FUNCTION_FIRST_REAL + 3);
}

static void a_sweep_drops_a_stack_that_would_fill_the_table(void **state)
{
	struct counters *counters = &((struct tables *)*state)->counters;
	struct one_root live = { { keep_one }, in_main(*state) };

	while (call_nodes_room(&counters->call_nodes))
		live.node = call(*state, live.node, "recurse");
	assert_false(compaction_sweep_stacks(counters, &live.roots));
	assert_int_equal(live.node, 0);
	assert_int_equal(counters->call_nodes.count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_TABLES(the_same_call_leads_to_the_same_node_and_is_counted),
		WITH_TABLES(a_tail_call_returns_for_the_function_that_made_it),
		WITH_TABLES(a_stub_gives_way_to_its_target),
		WITH_TABLES(a_jump_into_a_caller_unwinds_to_it),
		WITH_TABLES(a_return_to_no_caller_has_unknown_callers),
		WITH_TABLES(an_exception_returns_or_leads_to_a_handler),
		WITH_TABLES(a_return_reveals_the_caller_of_what_ran_before_it),
		WITH_TABLES(an_unwinder_reveals_no_caller),
		WITH_TABLES(a_witness_roots_a_stack_on_every_cpu_that_it_has_been_on),
		WITH_TABLES(a_return_or_a_witness_refutes_a_guess),
		WITH_TABLES(a_merge_adds_up_loose_nodes_that_are_out_of_use),
		WITH_TABLES(a_sweep_keeps_a_stack_and_nothing_else),
		WITH_TABLES(a_sweep_drops_a_stack_that_would_fill_the_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
