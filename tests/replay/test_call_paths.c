/* Call paths, from both engines and through a recording. */
#include "tests/generator/random_run.h"
#include "tests/support/hot_paths.h"
#include "tests/support/programs.h"

#include <stdlib.h>

static void check_calls(struct scenario *scenario)
{
	scenario_save(scenario, PERF(.switch_records = true));
	check_hot_paths(scenario, CAPTURE);
}

static void check_flow(struct scenario *scenario, const char *source, const char *flow)
{
	gen_run(scenario_start(scenario, TRACE(0), source), flow);
	check_calls(scenario);
}

static void a_function_has_a_path_for_each_caller(void **state)
{
	check_flow(*state, NESTED_PROGRAM, "@_start T*9 N T N +3");
	expect_call(*state, "_start", CALL(.self = 3, .inclusive = 36, .calls = 1));
	expect_call(*state, "_start;left", CALL(.self = 5, .inclusive = 26, .calls = 1));
	expect_call(*state, "_start;left;spin", CALL(.self = 21, .inclusive = 21, .calls = 1));
	expect_call(*state, "_start;right;spin", CALL(.self = 5, .inclusive = 5, .calls = 1));
}

/* The trace of `busy` is the same under both callers, and long enough for every cache. */
static void a_hot_loop_of_calls_is_counted_apart_for_each_caller(void **state)
{
	check_flow(*state,
		   "_start: bl left; bl right; b _start\n"
		   "left: bl busy; ret\n"
		   "right: bl busy; ret\n"
		   "busy: nop; .lap: bl leaf; b.ne .lap; ret\n"
		   "leaf: nop 2; ret",
		   "@_start ( T*2999 N T*999 N )*5");
	expect_call(*state, "_start;left;busy;leaf",
		    CALL(.self = 45000, .inclusive = 45000, .calls = 15000));
	expect_call(*state, "_start;right;busy;leaf",
		    CALL(.self = 15000, .inclusive = 15000, .calls = 5000));
}

static void calls_from_several_sites_and_through_pointers_add_up(void **state)
{
	check_flow(*state,
		   "_start: nop; .again: bl work; bl work; blr; b.ne .again; work: nop; ret",
		   "@_start ( >work T )*100");
	expect_call(*state, "_start;work", CALL(.self = 600, .inclusive = 600, .calls = 300));
}

static void a_tail_call_shows_under_its_caller_and_returns_for_it(void **state)
{
	check_flow(*state,
		   "_start: nop; .again: bl first; b.ne .again; first: nop; b second; second: br; "
		   "third: nop 2; ret",
		   "@_start ( >third T )*10");
	expect_call(*state, "_start", CALL(.self = 21, .inclusive = 81, .calls = 1));
	expect_call(*state, "_start;first;second;third",
		    CALL(.self = 30, .inclusive = 30, .calls = 10));
}

/* As the 32-bit loader's _start does into _dl_start_user. */
static void a_function_that_ends_in_a_call_goes_on_in_the_next(void **state)
{
	gen_run(scenario_start(*state, TRACE(0),
			       "_start: nop; bl first; second: nop; bl leaf; svc; first: nop; ret; "
			       "leaf: nop 2; ret"),
		"@_start +9");
	scenario_save(*state, PERF(.switch_records = true));
	FOR_EACH_ENGINE(engine) {
		scenario_report(*state, CAPTURE " --view calls --engine %s", engine);
		expect_call(*state, "_start;second;leaf",
			    CALL(.self = 3, .inclusive = 3, .calls = 1));
	}
}

static void a_cycle_of_tail_calls_does_not_deepen_the_path(void **state)
{
	check_flow(*state, "_start: bl even; svc; even: cbnz odd; ret; odd: nop; b even",
		   "@_start T*500 N +2");
	expect_call(*state, "_start;even;odd", CALL(.self = 1000, .inclusive = 1000, .calls = 500));
	expect_call(*state, "_start;even", CALL(.self = 502, .inclusive = 1502, .calls = 501));
}

static void a_plt_stub_is_not_the_caller_of_its_target(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0),
						"_start: nop; .again: bl puts@plt; bl finish; b.ne "
						".again; finish: b puts@plt; plt puts");

	gen_map(app, gen_assemble("/lib/libc.so.6", 0x1000, "puts: nop 4; ret"), 0xffff90000000);
	gen_run(app, "@_start ( >puts >puts T )*10");
	check_calls(*state);
	expect_call(*state, "_start;puts@plt", CALL(.self = 40, .inclusive = 40, .calls = 10));
	expect_call(*state, "_start;puts", CALL(.self = 50, .inclusive = 50, .calls = 10));
	expect_call(*state, "_start;finish;puts", CALL(.self = 50, .inclusive = 50, .calls = 10));
}

#define RECURSIVE_PROGRAM \
	"_start: bl down; bl leaf; svc; down: cbz .out; bl down; .out: ret; leaf: ret"

static void each_level_of_recursion_is_a_frame(void **state)
{
	check_flow(*state, RECURSIVE_PROGRAM, "@_start N N T leaf +2");
	expect_call(*state, "_start;down", CALL(.self = 3, .inclusive = 8, .calls = 1));
	expect_call(*state, "_start;down;down;down", CALL(.self = 2, .inclusive = 2, .calls = 1));
}

/* The middle of so deep a path may be left out of the report, but not out of the stack. */
static void the_stack_is_right_after_very_deep_recursion(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0), RECURSIVE_PROGRAM), "@_start N*2000 T leaf +2");
	scenario_save(scenario, PERF(0));
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " " HOT_PATHS " --engine %s", engine);
		expect_call(scenario, "_start", CALL(.self = 3, .inclusive = 6006, .calls = 1));
		expect_call(scenario, "_start;leaf", CALL(.self = 1, .inclusive = 1, .calls = 1));
	}
}

#define JUMPING_PROGRAM(jump)                                  \
	"_start: nop; .again: bl guard; b.ne .again\n"         \
	"guard: bl deep; .caught: bl recover; ret\n"           \
	"deep: cbz .throw; bl deep; .throw: bl longjmp; nop\n" \
	"longjmp: nop; " jump "\n"                             \
	"recover: nop; ret"

static void longjmp_drops_the_frames_that_it_skips(void **state)
{
	check_flow(*state, JUMPING_PROGRAM("br"), "@_start ( N N T >.caught T )*10");
	expect_call(*state, "_start;guard;recover", CALL(.self = 20, .inclusive = 20, .calls = 10));
	check_flow(*state, JUMPING_PROGRAM("ret"), "@_start ( N N T <.caught T )*10");
	expect_call(*state, "_start;guard;recover", CALL(.self = 20, .inclusive = 20, .calls = 10));
}

/* Each of three calls of `deep` cleans up, and then hands the exception on to its caller. */
static void an_exception_leaves_a_recursion_one_call_at_a_time(void **state)
{
	struct gen_thread *app =
		scenario_start(*state, TRACE(0),
			       "_start: bl deep; .caught: svc\n"
			       "deep: cbz .pad; bl deep; nop; .pad: bl release; bl _Unwind_Resume\n"
			       "release: nop; ret\n"
			       "_Unwind_Resume: nop; ret");

	gen_run(app, "@_start N N T ( _Unwind_Resume <.pad )*2 _Unwind_Resume <.caught +1");
	EXPECT_PATHS(*state, { "_start;deep;deep;deep;release", 2 },
		     { "_start;deep;deep;release", 2 }, { "_start;deep;release", 2 });
}

static void a_jump_to_a_stack_that_was_never_seen_has_unknown_callers(void **state)
{
	check_flow(*state,
		   "_start: bl yield; svc; yield: ret; coroutine: nop; .resume: bl leaf; svc; "
		   "leaf: ret",
		   "@_start <.resume +3");
	expect_call(*state, "[unknown];coroutine;leaf",
		    CALL(.self = 1, .inclusive = 1, .calls = 1));
}

static void the_stack_survives_an_untraced_exception_anywhere(void **state)
{
	check_flow(*state, NESTED_PROGRAM,
		   "@_start ( +1 !irq )*4 T !fault N ( +1 !irq )*7 N ( +1 !irq )*2 +1");
	expect_call(*state, "_start;left;spin", CALL(.self = 5, .inclusive = 5, .calls = 1));
	expect_call(*state, "_start;right;spin", CALL(.self = 3, .inclusive = 3, .calls = 1));
}

static void a_traced_exception_shows_under_what_it_interrupted(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(0), NESTED_PROGRAM);

	gen_map_kernel(scenario->machine,
		       gen_assemble(GEN_KERNEL_PATH, KERNEL_ADDRESS, KERNEL_PROGRAM), 0);
	gen_run(app, "@_start T +1 !irq>vector T !irq>vector +4 !fault>vector N N +2 !irq");
	check_calls(scenario);
	expect_call(scenario, "_start;left;spin;vector",
		    CALL(.self = 8, .inclusive = 18, .calls = 2));
	expect_call(scenario, "_start;left;spin;vector;handle;vector",
		    CALL(.self = 4, .inclusive = 6, .calls = 1));
}

static void a_signal_handler_shows_under_what_it_interrupted(void **state)
{
	check_flow(*state, NESTED_PROGRAM,
		   "@_start T +1 !signal>handler N +1 <trampoline +2 !sigreturn N N +3");
	expect_call(*state, "_start;left;spin;handler;spin",
		    CALL(.self = 3, .inclusive = 3, .calls = 1));
	expect_call(*state, "_start;left", CALL(.self = 5, .inclusive = 19, .calls = 1));
	expect_call(*state, "_start;right;spin", CALL(.self = 3, .inclusive = 3, .calls = 1));
}

/* Two threads are in `spin`, from different callers, and take turns on the machine's CPUs. */
static void check_two_threads(struct scenario *scenario, const struct gen_trace_options *options,
			      unsigned cpus)
{
	struct gen_machine *machine = scenario_machine(scenario, options);

	for (unsigned number = 0; number < cpus; number++)
		gen_add_cpu(machine, number);

	struct gen_thread *first = scenario_spawn(scenario, APP_PID, APP_PATH, NESTED_PROGRAM);
	struct gen_thread *second = gen_clone(first, APP_PID + 1);

	second->pc = first->pc = gen_address_of(first, "_start");
	gen_run(first, "T");
	gen_run(second, "N T");
	for (unsigned turn = 0; turn < 10; turn++) {
		gen_migrate(first, machine->cpus[(turn + 1) % cpus]);
		gen_run(first, "T*10");
		gen_migrate(second, machine->cpus[turn % cpus]);
		gen_run(second, "T*30 +1");
	}
	gen_run(first, "N +4");
	gen_run(second, "N +2");
	check_calls(scenario);
	expect_call(scenario, "_start;left;spin", CALL(.self = 208, .inclusive = 208, .calls = 2));
	expect_call(scenario, "_start;right;spin", CALL(.self = 605, .inclusive = 605, .calls = 1));
}

static void each_thread_keeps_its_stack_across_context_switches(void **state)
{
	check_two_threads(*state, TRACE(0), 1);
	check_two_threads(*state, TRACE(.thread_id = GEN_TID_NOT_TRACED, .timestamps = true), 1);
}

static void a_stack_follows_its_thread_to_a_cpu_on_the_same_sink(void **state)
{
	check_two_threads(*state, TRACE(.timestamps = true), 3);
}

static void exec_starts_a_new_stack(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0), NESTED_PROGRAM);

	gen_run(app, "@_start T*10");
	gen_exec(app, "next");
	gen_map(app, gen_assemble("/bin/next", 0x1000, "_start: bl work; svc; work: nop; ret"),
		0x70000000);
	gen_run(app, "@_start +4");
	check_calls(*state);
	expect_call(*state, "_start;work", CALL(.self = 2, .inclusive = 2, .calls = 1));
}

static void code_without_an_image_is_an_unknown_frame_between_known_ones(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(
		scenario, TRACE(0),
		"_start: bl engine; svc; engine: blr; bl leaf; ret; callback: nop; ret; leaf: ret");

	gen_map(app, gen_assemble("//anon", 0x1000, "jitted: nop; blr; ret"), 0x70000000)
		->unreadable = true;
	gen_run(app, "@_start >jitted >callback leaf +3");
	scenario_save(scenario, PERF(0));
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " " HOT_PATHS " --engine %s", engine);
		expect_call(scenario, "_start;engine;[unknown];callback",
			    CALL(.self = 2, .inclusive = 2, .calls = 1));
		expect_call(scenario, "_start;engine;leaf",
			    CALL(.self = 1, .inclusive = 1, .calls = 1));
	}
}

static void a_stack_survives_a_hand_over(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *wide = scenario_start(scenario, TRACE(0), NESTED_PROGRAM);
	struct gen_thread *narrow = scenario_spawn(
		scenario, 200, "/bin/narrow",
		"t32; _start: bl inner; svc; inner: nop; b.ne inner; ret; .end: nop 2");

	gen_run(wide, "@_start T*10");
	narrow->pc = gen_address_of(narrow, "_start");
	gen_run(narrow, "T*5 N +2");
	gen_run(wide, "T*9 N +4");
	check_calls(scenario);
	expect_call(scenario, "_start;left;spin", CALL(.self = 41, .inclusive = 41, .calls = 1));
	expect_call(scenario, "_start;inner", CALL(.self = 13, .inclusive = 13, .calls = 1));
}

static void random_systems_give_the_call_paths_and_block_paths_that_ran(void **state)
{
	for (uint64_t seed = 1; seed <= 12; seed++) {
		struct gen_random random = { seed };
		struct gen_trace_options options = gen_random_options(&random);
		struct gen_random_system system = {
			.cpus = options.timestamps && !options.unformatted ? 3 : 1,
			.processes = 3,
			.instructions = 20000,
			.aarch32 = seed % 4 == 0
		};

		gen_run_random_system(scenario_machine(*state, &options), &random, &system);
		check_calls(*state);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_function_has_a_path_for_each_caller),
		SCENARIO(a_hot_loop_of_calls_is_counted_apart_for_each_caller),
		SCENARIO(calls_from_several_sites_and_through_pointers_add_up),
		SCENARIO(a_tail_call_shows_under_its_caller_and_returns_for_it),
		SCENARIO(a_function_that_ends_in_a_call_goes_on_in_the_next),
		SCENARIO(a_cycle_of_tail_calls_does_not_deepen_the_path),
		SCENARIO(a_plt_stub_is_not_the_caller_of_its_target),
		SCENARIO(each_level_of_recursion_is_a_frame),
		SCENARIO(the_stack_is_right_after_very_deep_recursion),
		SCENARIO(longjmp_drops_the_frames_that_it_skips),
		SCENARIO(an_exception_leaves_a_recursion_one_call_at_a_time),
		SCENARIO(a_jump_to_a_stack_that_was_never_seen_has_unknown_callers),
		SCENARIO(the_stack_survives_an_untraced_exception_anywhere),
		SCENARIO(a_traced_exception_shows_under_what_it_interrupted),
		SCENARIO(a_signal_handler_shows_under_what_it_interrupted),
		SCENARIO(each_thread_keeps_its_stack_across_context_switches),
		SCENARIO(a_stack_follows_its_thread_to_a_cpu_on_the_same_sink),
		SCENARIO(exec_starts_a_new_stack),
		SCENARIO(code_without_an_image_is_an_unknown_frame_between_known_ones),
		SCENARIO(a_stack_survives_a_hand_over),
		SCENARIO(random_systems_give_the_call_paths_and_block_paths_that_ran),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
