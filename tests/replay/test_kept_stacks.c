/* Call stacks across breaks in the trace: kept where nothing was lost, and never invented. */
#include "tests/generator/random_run.h"
#include "tests/support/hot_paths.h"
#include "tests/support/programs.h"

#include <stdlib.h>

#define ON_OWN_SINKS TRACE(.timestamps = true, .ete = true, .unformatted = true)

static void a_stack_goes_on_in_the_next_record(void **state)
{
	gen_run(scenario_start(*state, TRACE(0), NESTED_PROGRAM),
		"@_start ( T*10 !irq !drain )*20 N !drain ( T !drain )*3 N +3");
	EXPECT_PATHS(*state, { "_start;left;spin", 403 }, { "_start;right;spin", 9 });
	expect_no_loss(((struct scenario *)*state)->json);
}

/* The trace resumes at the very same address, which by then has another caller. */
static void after_a_gap_only_returns_say_who_the_callers_are(void **state)
{
	static const char *const gaps[] = { "!off", "!overflow", "!drain !off" };

	for (size_t i = 0; i < GEN_LENGTH(gaps); i++) {
		char *flow = gen_format("@_start T*10 %s N T !on T*4", gaps[i]);
		struct gen_thread *app = scenario_start(*state, TRACE(0), NESTED_PROGRAM);

		gen_run(app, flow);
		gen_run(app, "N +2");
		free(flow);
		EXPECT_PATHS(*state, { "_start;left;spin", 20 }, { "[unknown];right;spin", 11 });
	}
	assert_int_equal(member_number(((struct scenario *)*state)->json, "loss.unflagged_gaps"),
			 1);
}

static void a_return_to_the_outermost_function_roots_all_before_it(void **state)
{
	gen_run(scenario_start(*state, TRACE(0), NESTED_PROGRAM),
		"@_start T*10 !off N T !on T*4 N +3");
	EXPECT_PATHS(*state, { "_start;right;spin", 11 }, { "_start;right", 1 });
}

static void a_return_to_goexit_shows_that_a_function_had_no_caller(void **state)
{
	gen_run(scenario_start(*state, TRACE(0),
			       "_start: nop; br\n"
			       "task: bl spin; ret\n"
			       "spin: nop; b.ne spin; ret\n"
			       "runtime.goexit: nop; .ended: nop; b .ended"),
		"@_start +1 !off >task T*2 !on T*3 N +1 <.ended +2");
	EXPECT_PATHS(*state, { "task;spin", 9 }, { "task", 1 }, { "runtime.goexit", 2 });
}

static void a_record_that_starts_elsewhere_shows_a_gap(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), NESTED_PROGRAM),
		"@_start T*10 !irq !drain !off T +1 !on T*4");
	EXPECT_PATHS(scenario, { "_start;left;spin", 20 }, { "[unknown];spin", 7 });
	assert_int_equal(member_number(scenario->json, "loss.unflagged_gaps"), 1);
}

static void a_report_without_call_paths_is_incomplete_after_an_unflagged_gap(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), NESTED_PROGRAM),
		"@_start T*10 !irq !drain !off T +1 !on T*4");
	scenario_save(scenario, PERF(0));

	struct json_object *report = scenario_report(scenario, CAPTURE);

	assert_int_equal(member_number(report, "loss.unflagged_gaps"), 1);
	assert_false(json_object_get_boolean(json_object_object_get(report, "complete")));
}

/* A record ends at the handler's entry and at sigreturn, after which the thread is elsewhere. */
static void a_signal_between_records_is_no_gap_without_call_paths(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), NESTED_PROGRAM),
		"@_start T +1 !signal>handler !drain N +1 <trampoline +2 !sigreturn !drain N N +3");
	scenario_save(scenario, PERF(0));
	expect_no_loss(scenario_report(scenario, CAPTURE));
}

static void a_flagged_record_keeps_no_stack(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0), NESTED_PROGRAM);

	gen_run(app, "@_start T*10");
	gen_drain(app->machine, GEN_AUX_TRUNCATED);
	gen_run(app, "T*4");
	EXPECT_PATHS(*state, { "_start;left;spin", 20 }, { "[unknown];spin", 8 });
}

static void a_gap_on_one_cpu_leaves_other_threads_alone(void **state)
{
	struct gen_thread *sleeper =
		scenario_start(*state, TRACE(.timestamps = true), NESTED_PROGRAM);
	struct gen_thread *other = scenario_spawn(*state, 200, "/bin/other", "_start: b.ne _start");

	gen_run(sleeper, "@_start T*10");
	gen_deschedule(sleeper);
	gen_migrate(other, gen_add_cpu(sleeper->machine, 1));
	gen_run(other, "@_start T*10 !overflow T*5 !on T*10");
	gen_run(sleeper, "T*10");
	EXPECT_PATHS(*state, { "_start;left;spin", 40 });
}

static void a_thread_that_ran_in_a_gap_is_not_in_a_signal_handler(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(.timestamps = true), NESTED_PROGRAM);
	struct gen_thread *other = scenario_spawn(*state, 200, "/bin/other", "_start: b.ne _start");

	gen_run(app, "@_start T*10 +1");
	gen_run(other, "@_start T*10 !overflow T*5");
	gen_run(app, "N T !on T*4");
	EXPECT_PATHS(*state, { "_start;left;spin", 21 }, { "[unknown];spin", 8 });
}

/* Back on the first CPU the thread is in `spin` again, but from another caller. */
static void make_round_trip(struct scenario *scenario, const struct gen_trace_options *options)
{
	struct gen_thread *app = scenario_start(scenario, options, NESTED_PROGRAM);

	gen_run(app, "@_start T*10");
	gen_migrate(app, gen_add_cpu(scenario->machine, 1));
	gen_run(app, "N T");
	gen_migrate(app, scenario->machine->cpus[0]);
	gen_run(app, "T*100");
}

static void a_migration_needs_no_timestamps_on_one_sink(void **state)
{
	make_round_trip(*state, TRACE(0));
	EXPECT_PATHS(*state, { "_start;left;spin", 23 }, { "_start;right;spin", 202 });
}

static void a_stack_follows_its_thread_between_sinks(void **state)
{
	make_round_trip(*state, ON_OWN_SINKS);
	EXPECT_PATHS(*state, { "_start;left;spin", 23 }, { "_start;right;spin", 202 });
}

static void between_sinks_without_timestamps_no_caller_is_invented(void **state)
{
	struct scenario *scenario = *state;

	make_round_trip(scenario, TRACE(.ete = true, .unformatted = true));
	EXPECT_PATHS(scenario, { "[unknown];spin", 200 });
	assert_in_range(call_path_number(scenario, "_start;left;spin", "self"), 20, 23);
}

static void random_systems_on_several_sinks_give_the_call_paths_that_ran(void **state)
{
	struct scenario *scenario = *state;

	for (uint64_t seed = 1; seed <= 6; seed++) {
		struct gen_random random = { seed };

		gen_run_random_system(scenario_machine(scenario, ON_OWN_SINKS), &random,
				      &(struct gen_random_system){
					      .cpus = 3, .processes = 3, .instructions = 20000 });
		scenario_save(scenario, PERF(.switch_records = true));
		assert_true(matches_call_paths(scenario_report(scenario, CAPTURE " " HOT_PATHS),
					       &scenario->machine->truth));
	}
}

#define FORKING_PROGRAM                       \
	"_start: bl spawn; bl later; svc\n"   \
	"spawn: bl clone; bl work; ret\n"     \
	"clone: svc; cbz thread_start; ret\n" \
	"thread_start: bl work; svc\n"        \
	"later: svc; nop; ret\n"              \
	"work: nop 3; ret"

static void a_forked_child_starts_with_the_stack_that_its_parent_had(void **state)
{
	struct gen_thread *parent = scenario_start(*state, TRACE(0), FORKING_PROGRAM);

	gen_run(parent, "@_start +3");

	struct gen_thread *child = gen_fork(parent, 200);

	gen_run(parent, "N +10");
	gen_run(child, "N +6");
	EXPECT_PATHS(*state, { "_start;spawn;work", 8 });
}

static void so_does_one_whose_fork_began_in_the_record_before(void **state)
{
	struct gen_thread *parent = scenario_start(*state, TRACE(0), FORKING_PROGRAM);

	gen_run(parent, "@_start +3 !drain");

	struct gen_thread *child = gen_fork(parent, 200);

	gen_run(parent, "N +10");
	gen_run(child, "N +6");
	EXPECT_PATHS(*state, { "_start;spawn;work", 8 });
}

static void a_new_thread_starts_at_its_own_root(void **state)
{
	struct gen_thread *parent = scenario_start(*state, TRACE(0), FORKING_PROGRAM);

	gen_run(parent, "@_start +3");

	struct gen_thread *child = gen_clone(parent, APP_PID + 1);

	gen_run(parent, "N +6");
	gen_run(child, "T +5");
	EXPECT_PATHS(*state, { "thread_start;work", 4 }, { "_start;spawn;work", 4 });
}

/* All three are suspended in `yield`, so only their returns tell them apart. */
static void coroutines_keep_their_own_stacks(void **state)
{
	gen_run(scenario_start(*state, TRACE(0),
			       "_start: bl schedule\n"
			       "schedule: bl yield; .scheduled: b schedule\n"
			       "producer: bl yield; .produced: bl make; b producer\n"
			       "consumer: bl yield; .consumed: bl use; b consumer\n"
			       "yield: bl swapcontext; .back: nop; ret\n"
			       "swapcontext: nop; br\n"
			       "make: nop; ret; use: nop 2; ret"),
		"@_start >producer >consumer "
		"( >.back <.scheduled >.back <.produced >.back <.consumed )*10 +4");
	EXPECT_PATHS(*state, { "producer;make", 20 }, { "consumer;use", 30 },
		     { "_start;schedule;yield", 31 }, { "producer;yield", 31 });
}

/* The second thread has resumed the producer, and suspended the consumer, before it is seen. */
static void a_thread_that_ran_unseen_may_have_switched_any_coroutine(void **state)
{
	struct gen_thread *first = scenario_start(*state, TRACE(0),
						  "_start: bl producer\n"
						  "producer: bl yield\n"
						  "yield: bl swapcontext; .back: nop 3; ret\n"
						  "swapcontext: nop; .loading: br\n"
						  "schedule: nop 5");
	struct gen_thread *second = gen_clone(first, APP_PID + 1);

	gen_run(first, "@_start >schedule +2");
	gen_run(second, "@.loading >.back +3 !irq");
	EXPECT_PATHS(*state, { "[unknown];yield", 3 });
}

/* As in glibc: swapcontext calls setcontext, and is itself where a saved context goes on. */
static void a_context_that_is_saved_around_a_call_of_setcontext_is_kept(void **state)
{
	gen_run(scenario_start(*state, TRACE(0),
			       "_start: bl home\n"
			       "home: bl swapcontext; .at_home: bl use; b home\n"
			       "away: bl make; bl swapcontext; .at_away: b away\n"
			       "swapcontext: bl setcontext; .restored: ret\n"
			       "setcontext: nop; br\n"
			       "make: nop; ret; use: nop 2; ret"),
		"@_start >away ( >.restored <.at_home >.restored <.at_away )*10 +1");
	EXPECT_PATHS(*state, { "away;make", 20 }, { "_start;home;use", 30 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_stack_goes_on_in_the_next_record),
		SCENARIO(after_a_gap_only_returns_say_who_the_callers_are),
		SCENARIO(a_return_to_the_outermost_function_roots_all_before_it),
		SCENARIO(a_return_to_goexit_shows_that_a_function_had_no_caller),
		SCENARIO(a_record_that_starts_elsewhere_shows_a_gap),
		SCENARIO(a_report_without_call_paths_is_incomplete_after_an_unflagged_gap),
		SCENARIO(a_signal_between_records_is_no_gap_without_call_paths),
		SCENARIO(a_flagged_record_keeps_no_stack),
		SCENARIO(a_gap_on_one_cpu_leaves_other_threads_alone),
		SCENARIO(a_thread_that_ran_in_a_gap_is_not_in_a_signal_handler),
		SCENARIO(a_migration_needs_no_timestamps_on_one_sink),
		SCENARIO(a_stack_follows_its_thread_between_sinks),
		SCENARIO(between_sinks_without_timestamps_no_caller_is_invented),
		SCENARIO(random_systems_on_several_sinks_give_the_call_paths_that_ran),
		SCENARIO(a_forked_child_starts_with_the_stack_that_its_parent_had),
		SCENARIO(so_does_one_whose_fork_began_in_the_record_before),
		SCENARIO(a_new_thread_starts_at_its_own_root),
		SCENARIO(coroutines_keep_their_own_stacks),
		SCENARIO(a_thread_that_ran_unseen_may_have_switched_any_coroutine),
		SCENARIO(a_context_that_is_saved_around_a_call_of_setcontext_is_kept),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
