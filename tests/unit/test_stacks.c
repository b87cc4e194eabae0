/* The call stacks alone: steps go in, with no trace and no flow, and call rows come out. */
#include "tests/support/tables.h"

#include <stdio.h>
#include <stdlib.h>

#include "decode/stack/cpu_stack.h"

#define WITH_RIG(test) cmocka_unit_test_setup_teardown(test, rig_setup, tables_teardown)

enum { CPUS = 2, MAX_PATHS = 64, PATH_SIZE = 128, OTHER_PID = APP_PID + 1 };

/* Two CPUs, two processes, and the sums of the call rows. */
static struct {
	struct tables *tables;
	struct cpu_stack cpus[CPUS], *cpu;
	struct switches switches;
	struct chunk_facts chunk;
	struct trace_time time;
	struct row_consumer rows;
	struct path_sum {
		char path[PATH_SIZE];
		int32_t cpu;
		uint64_t self, calls, cycles;
	} sums[MAX_PATHS];
	size_t sum_count;
	uint64_t instructions;
} rig;

/* Beyond MAX_PATHS, a row adds only to the total. */
static void take_row(struct row_consumer *consumer, const struct row *row)
{
	struct path_sum *sum = &rig.sums[rig.sum_count];

	(void)consumer;
	if (row->type != ROW_CALL)
		return;
	rig.instructions += row->call.self;
	if (rig.sum_count == MAX_PATHS || row->call.depth > 8)
		return;
	rig.sum_count++;
	*sum = (struct path_sum){ "", row->call.cpu, row->call.self, row->call.calls,
				  row->call.cycles };
	for (size_t i = 0, used = 0; i < row->call.depth; i++, used = strlen(sum->path))
		snprintf(sum->path + used, PATH_SIZE - used, "%s%s", i ? ";" : "",
			 tables_name(rig.tables, row->call.frames[i].index));
}

static void add_cpus(void)
{
	for (int32_t i = 0; i < CPUS; i++)
		cpu_stack_init(&rig.cpus[i], &rig.tables->stacks, i, &rig.switches);
}

static int rig_setup(void **state)
{
	if (tables_setup(state))
		return -1;
	memset(&rig, 0, sizeof(rig));
	rig.tables = *state;
	rig.rows.put = take_row;
	rig.tables->diagnostics.counts = &rig.rows;
	rig.chunk.is_continuous = rig.chunk.has_all_cpus = true;
	tasks_get(&rig.tables->tasks, APP_PID, APP_PID);
	tasks_get(&rig.tables->tasks, OTHER_PID, OTHER_PID);
	add_cpus();
	return 0;
}

static struct stack_thread thread_of(int32_t pid)
{
	return (struct stack_thread){ pid, pid, tasks_find(&rig.tables->tasks, pid) };
}

/* Ends the chunk, if there is one, and begins the next on a CPU. */
static void next_chunk(int32_t cpu, uint64_t end_time)
{
	if (rig.cpu) {
		cpu_stack_end_chunk(rig.cpu);
		stacks_end_chunk(&rig.tables->stacks);
	}
	rig.chunk.number++;
	rig.chunk.end_time = end_time;
	rig.cpu = &rig.cpus[cpu];
	cpu_stack_begin_chunk(rig.cpu, &rig.chunk, thread_of(APP_PID));
}

/* A place is a function's block number `index`, of which 0 is its entry. */
static void resume(const char *function, unsigned index)
{
	cpu_stack_resume(
		rig.cpu,
		&(struct stack_resumption){ .point = tables_point(rig.tables, function, index) },
		&rig.time);
}

/* Stops at an interrupt whose return address is that place. */
static void stop(const char *function, unsigned index)
{
	cpu_stack_stop(rig.cpu,
		       &(struct stack_stop){ .resumption = RESUME_EXCEPTION,
					     .pc = tables_point(rig.tables, function, index).pc },
		       &rig.time);
}

static void step(enum branch_kind kind, const char *function, unsigned index)
{
	cpu_stack_step(rig.cpu, tables_step(rig.tables, kind, function, index), 0);
}

static void call(const char *function)
{
	step(BRANCH_CALL, function, 0);
}

static void return_to(const char *function)
{
	step(BRANCH_RETURN, function, 1);
}

static void run(uint32_t instructions)
{
	cpu_stack_run(rig.cpu, instructions);
}

/* Leaves the first process running in _start;main;work on CPU 0, in a chunk that ends at 100. */
static void start_in_work(void)
{
	next_chunk(0, 100);
	resume("main", 1);
	return_to("_start");
	call("main");
	call("work");
}

/* The sums of a path's rows on one CPU, or with NO_CPU on all. */
static struct path_sum sum_of(const char *path, int32_t cpu)
{
	struct path_sum total = { .cpu = cpu };

	functions_begin_batch(&rig.tables->functions);
	stacks_flush(&rig.tables->stacks);
	for (const struct path_sum *sum = rig.sums; sum < rig.sums + rig.sum_count; sum++) {
		if (strcmp(sum->path, path) != 0 || (cpu != NO_CPU && cpu != sum->cpu))
			continue;
		total.self += sum->self;
		total.calls += sum->calls;
		total.cycles += sum->cycles;
	}
	return total;
}

#define EXPECT_SELF(path, instructions) assert_int_equal(sum_of(path, NO_CPU).self, instructions)
#define EXPECT_LOSS(cause, count) \
	assert_int_equal(rig.tables->diagnostics.totals.loss[cause], count)

static void calls_and_returns_become_rows_and_a_flush_sends_them_once(void **state)
{
	(void)state;
	start_in_work();
	run(5);
	return_to("main");
	run(2);
	call("work");
	run(6);
	EXPECT_SELF("_start;main;work", 11);
	EXPECT_SELF("_start;main", 2);
	assert_int_equal(sum_of("_start;main;work", 0).calls, 2);
	assert_int_equal(rig.instructions, 13);
}

static void a_queue_counts_as_its_steps_do_singly(void **state)
{
	struct step_queue *queue = calloc(1, sizeof(*queue));
	struct call_step steps[STEP_GROUP] = { tables_step(*state, BRANCH_CALL, "leaf", 0),
					       tables_step(*state, BRANCH_RETURN, "work", 1) };

	assert_non_null(queue);
	steps[0].offset = 2;
	steps[1].offset = 9;
	start_in_work();
	/* The second lap takes the shortcuts that the first has made. */
	for (uint32_t lap = 0; lap < 2; lap++, queue->count += 2)
		step_queue_put(queue, queue->count, steps, 10 * lap);

	struct step_list list = step_queue_list(queue);

	cpu_stack_take_steps(rig.cpu, &list, 25);
	free(queue);
	EXPECT_SELF("_start;main;work;leaf", 14);
	EXPECT_SELF("_start;main;work", 11);
	assert_int_equal(sum_of("_start;main;work;leaf", 0).calls, 2);
}

static void a_cycle_count_after_a_stop_goes_to_the_call_that_ran_last(void **state)
{
	(void)state;
	start_in_work();
	stop("work", 1);
	assert_int_equal(cpu_stack_cycles(rig.cpu, 300, true), 300);
	cpu_stack_cycles(rig.cpu, 50, false);
	assert_int_equal(sum_of("_start;main;work", 0).cycles, 300);
}

static void after_a_gap_only_returns_show_the_callers(void **state)
{
	(void)state;
	start_in_work();
	run(1);
	cpu_stack_gap(rig.cpu, &rig.time);
	resume("work", 1);
	run(7);
	return_to("other");
	EXPECT_SELF("_start;main;work", 1);
	EXPECT_SELF("[unknown];other;work", 7);
}

static void a_gap_between_chunks_voids_a_parked_stack(void **state)
{
	(void)state;
	start_in_work();
	stop("work", 1);
	stacks_gap(&rig.tables->stacks);
	next_chunk(0, 200);
	resume("work", 1);
	run(7);
	EXPECT_SELF("[unknown];work", 7);
	EXPECT_LOSS(LOSS_UNFLAGGED_GAPS, 0);
}

static void expect_only_the_second_of_two_breaks_to_be_a_gap(void)
{
	rig.chunk.is_continuous = false;
	next_chunk(0, 100);
	resume("work", 1);
	stop("work", 2);
	next_chunk(0, 200);
	resume("work", 2);
	stop("work", 3);
	EXPECT_LOSS(LOSS_UNFLAGGED_GAPS, 0);
	next_chunk(0, 300);
	resume("work", 1);
	EXPECT_LOSS(LOSS_UNFLAGGED_GAPS, 1);
}

static void a_thread_that_goes_on_elsewhere_shows_an_unflagged_gap(void **state)
{
	(void)state;
	expect_only_the_second_of_two_breaks_to_be_a_gap();
}

static void an_unflagged_gap_shows_without_call_paths_too(void **state)
{
	struct tables *tables = *state;

	stacks_fini(&tables->stacks);
	assert_int_equal(stacks_init(&tables->stacks, TABLES_STACKS_BUDGET, false,
				     &tables->functions, &tables->tasks),
			 0);
	add_cpus();
	expect_only_the_second_of_two_breaks_to_be_a_gap();
	run(5);
	EXPECT_SELF("[unknown];work", 0);
	assert_int_equal(rig.instructions, 0);
}

static void a_return_that_refutes_a_trusted_stack_shows_an_unflagged_gap(void **state)
{
	(void)state;
	rig.chunk.is_continuous = false;
	start_in_work();
	stop("work", 1);
	next_chunk(0, 200);
	resume("work", 1);
	run(7);
	return_to("other");
	EXPECT_SELF("[unknown];other;work", 7);
	EXPECT_LOSS(LOSS_UNFLAGGED_GAPS, 1);
}

static void each_thread_on_a_cpu_has_its_own_stack(void **state)
{
	(void)state;
	start_in_work();
	stop("work", 1);
	cpu_stack_change_thread(rig.cpu, thread_of(OTHER_PID));
	resume("work", 1);
	run(3);
	stop("work", 1);
	cpu_stack_change_thread(rig.cpu, thread_of(APP_PID));
	resume("work", 1);
	run(4);
	EXPECT_SELF("[unknown];work", 3);
	EXPECT_SELF("_start;main;work", 4);
}

static void a_stack_migrates_with_its_thread(void **state)
{
	(void)state;
	start_in_work();
	run(3);
	stop("work", 1);
	next_chunk(1, 200);
	resume("work", 1);
	run(4);
	assert_int_equal(sum_of("_start;main;work", 0).self, 3);
	assert_int_equal(sum_of("_start;main;work", 1).self, 4);
}

static void trace_that_comes_late_from_another_sink_gives_callers_afterwards(void **state)
{
	const struct task_event next = { .pid = APP_PID, .tid = APP_PID, .is_cpu_wide = true };

	(void)state;
	rig.chunk.has_all_cpus = false;
	cpu_stack_note_switch(&rig.cpus[0], &next, 10, 1);
	cpu_stack_note_switch(&rig.cpus[1], &next, 50, 2);
	next_chunk(1, 100);
	resume("work", 1);
	run(4);
	stop("work", 2);
	start_in_work();
	run(3);
	stop("work", 1);
	next_chunk(0, 200);
	assert_int_equal(sum_of("_start;main;work", 0).self, 3);
	assert_int_equal(sum_of("_start;main;work", 1).self, 4);
}

static void a_signal_handler_runs_under_the_function_that_it_interrupted(void **state)
{
	(void)state;
	start_in_work();
	stop("work", 2);
	resume("handler", 0);
	run(5);
	step(BRANCH_RETURN, "__kernel_rt_sigreturn", 0);
	run(2);
	stop("__kernel_rt_sigreturn", 1);
	resume("work", 2);
	run(9);
	EXPECT_SELF("_start;main;work;handler", 5);
	EXPECT_SELF("_start;main;work;__kernel_rt_sigreturn", 2);
	EXPECT_SELF("_start;main;work", 9);
}

static void longjmp_unwinds_to_the_function_where_it_lands(void **state)
{
	(void)state;
	start_in_work();
	call("deeper");
	call("longjmp");
	step(BRANCH_INDIRECT_JUMP, "main", 2);
	run(6);
	call("next");
	run(1);
	EXPECT_SELF("_start;main", 6);
	EXPECT_SELF("_start;main;next", 1);
}

static void longjmp_lands_in_the_call_of_a_recursion_that_called_setjmp(void **state)
{
	(void)state;
	start_in_work();
	call("work");
	call("_setjmp");
	return_to("work");
	for (unsigned round = 0; round < 3; round++) {
		call("work");
		call("work");
		call("longjmp");
		step(BRANCH_INDIRECT_JUMP, "work", 2);
		run(6);
	}
	EXPECT_SELF("_start;main;work;work", 3 * 6);
}

static void each_of_many_jumps_to_an_inner_setjmp_keeps_its_callers(void **state)
{
	(void)state;
	start_in_work();
	call("_setjmp");
	return_to("work");
	call("parse");
	for (unsigned round = 0; round < 4; round++) {
		call("work");
		call("_setjmp");
		return_to("work");
		/* A fortified longjmp has the shape of swapcontext. */
		call(round % 2 ? "swapcontext" : "longjmp");
		step(BRANCH_INDIRECT_JUMP, "work", 2);
		return_to("parse");
		run(6);
	}
	EXPECT_SELF("_start;main;work;parse", 4 * 6);
}

static void what_ran_before_a_longjmp_does_not_get_the_callers_of_where_it_lands(void **state)
{
	(void)state;
	start_in_work();
	call("_setjmp");
	cpu_stack_gap(rig.cpu, &rig.time);
	resume("work", 1);
	run(5);
	call("longjmp");
	step(BRANCH_INDIRECT_JUMP, "work", 2);
	run(6);
	return_to("_start");
	EXPECT_SELF("[unknown];work", 5);
	EXPECT_SELF("_start;work", 6);
}

static void returns_show_which_call_of_a_recursion_caught_an_exception(void **state)
{
	(void)state;
	start_in_work();
	for (unsigned depth = 0; depth < 2; depth++) {
		call("parse");
		call("work");
	}
	call("__cxa_throw");
	call("_Unwind_RaiseException");
	step(BRANCH_RETURN, "work", 2);
	run(6);
	return_to("parse");
	run(2);
	return_to("work");
	return_to("main");
	run(1);
	EXPECT_SELF("_start;main;work;parse;work", 6);
	EXPECT_SELF("_start;main;work;parse", 2);
	EXPECT_SELF("_start;main", 1);
}

static void a_floating_stack_goes_on_through_a_caller_that_cannot_be_read(void **state)
{
	(void)state;
	next_chunk(0, 100);
	resume("callback", 1);
	run(4);
	cpu_stack_stop(
		rig.cpu,
		&(struct stack_stop){ .resumption = RESUME_NO_IMAGE, .pending = BRANCH_RETURN },
		&rig.time);
	resume("main", 1);
	return_to("_start");
	EXPECT_SELF("_start;main;[unknown];callback", 4);
}

/* Suspends the running coroutine in `yield`, and goes on in another. */
static void switch_to(const char *function, unsigned index)
{
	call("yield");
	call("swapcontext");
	step(BRANCH_INDIRECT_JUMP, function, index);
}

static void of_several_suspended_coroutines_a_return_tells_which_goes_on(void **state)
{
	(void)state;
	start_in_work();
	switch_to("producer", 0);
	switch_to("consumer", 0);
	run(2);
	switch_to("yield", 1);
	run(3);
	return_to("work");
	run(4);
	switch_to("yield", 1);
	return_to("producer");
	run(5);
	EXPECT_SELF("consumer", 2);
	EXPECT_SELF("_start;main;work;yield", 3);
	EXPECT_SELF("_start;main;work", 4);
	EXPECT_SELF("producer", 5);
}

/* Runs one instruction under each of far more paths than the tree has room for. */
static uint64_t fill_the_tree_from(const char *caller)
{
	enum { WIDTH = 128 };
	char outer[24], inner[24];

	for (int i = 0; i < WIDTH; i++) {
		snprintf(outer, sizeof(outer), "outer%d", i);
		call(outer);
		for (int j = 0; j < WIDTH; j++) {
			snprintf(inner, sizeof(inner), "inner%d", j);
			call(inner);
			run(1);
			return_to(outer);
		}
		return_to(caller);
	}
	return (uint64_t)WIDTH * WIDTH;
}

static void compaction_loses_no_count_and_keeps_every_kind_of_stack(void **state)
{
	const struct call_nodes *nodes = &((struct tables *)*state)->stacks.tree.nodes;

	start_in_work();
	switch_to("producer", 0);
	call("parked");
	stop("parked", 1);
	cpu_stack_change_thread(rig.cpu, thread_of(OTHER_PID));
	resume("busy", 1);

	uint64_t filling = fill_the_tree_from("busy");

	assert_true(nodes->generation > 3);
	EXPECT_SELF("none", 0);
	assert_int_equal(rig.instructions, filling);
	rig.sum_count = 0;
	run(1);
	stop("busy", 1);
	cpu_stack_change_thread(rig.cpu, thread_of(APP_PID));
	resume("parked", 1);
	run(2);
	switch_to("yield", 1);
	run(3);
	EXPECT_SELF("[unknown];busy", 1);
	EXPECT_SELF("producer;parked", 2);
	EXPECT_SELF("_start;main;work;yield", 3);
	EXPECT_LOSS(LOSS_EVICTED_STACKS, 0);
}

static void a_stack_keeps_its_functions_when_the_others_go(void **state)
{
	struct tables *tables = *state;

	tables_block(tables, "dead", 0);
	start_in_work();
	call("returned");
	return_to("work");
	EXPECT_SELF("_start;main;work", 0);
	stacks_sweep(&tables->stacks);
	compaction_sweep_functions(&tables->counters, stacks_keep_functions, &tables->stacks);
	assert_int_equal(tables->functions.table.count, FUNCTION_FIRST_REAL + 3);
	return_to("main");
	run(8);
	EXPECT_SELF("_start;main", 8);
}

static void a_stack_that_would_fill_the_tree_is_evicted_and_counted(void **state)
{
	uint32_t depth = ((struct tables *)*state)->stacks.tree.nodes.capacity;

	start_in_work();
	for (uint32_t i = 0; i < depth; i++) {
		call("work");
		run(1);
	}
	EXPECT_LOSS(LOSS_EVICTED_STACKS, 1);
	EXPECT_SELF("[unknown];work;work", 1);
	assert_int_equal(rig.instructions, depth);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_RIG(calls_and_returns_become_rows_and_a_flush_sends_them_once),
		WITH_RIG(a_queue_counts_as_its_steps_do_singly),
		WITH_RIG(a_cycle_count_after_a_stop_goes_to_the_call_that_ran_last),
		WITH_RIG(after_a_gap_only_returns_show_the_callers),
		WITH_RIG(a_gap_between_chunks_voids_a_parked_stack),
		WITH_RIG(a_thread_that_goes_on_elsewhere_shows_an_unflagged_gap),
		WITH_RIG(an_unflagged_gap_shows_without_call_paths_too),
		WITH_RIG(a_return_that_refutes_a_trusted_stack_shows_an_unflagged_gap),
		WITH_RIG(each_thread_on_a_cpu_has_its_own_stack),
		WITH_RIG(a_stack_migrates_with_its_thread),
		WITH_RIG(trace_that_comes_late_from_another_sink_gives_callers_afterwards),
		WITH_RIG(a_signal_handler_runs_under_the_function_that_it_interrupted),
		WITH_RIG(longjmp_unwinds_to_the_function_where_it_lands),
		WITH_RIG(longjmp_lands_in_the_call_of_a_recursion_that_called_setjmp),
		WITH_RIG(each_of_many_jumps_to_an_inner_setjmp_keeps_its_callers),
		WITH_RIG(what_ran_before_a_longjmp_does_not_get_the_callers_of_where_it_lands),
		WITH_RIG(returns_show_which_call_of_a_recursion_caught_an_exception),
		WITH_RIG(a_floating_stack_goes_on_through_a_caller_that_cannot_be_read),
		WITH_RIG(of_several_suspended_coroutines_a_return_tells_which_goes_on),
		WITH_RIG(compaction_loses_no_count_and_keeps_every_kind_of_stack),
		WITH_RIG(a_stack_keeps_its_functions_when_the_others_go),
		WITH_RIG(a_stack_that_would_fill_the_tree_is_evicted_and_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
