/* Trace that repeats, as most does, goes through the sequence cache. That must change no count. */
#include "tests/generator/random_run.h"
#include "tests/support/hot_paths.h"

#include <stdlib.h>

/* Without sync packets, long trace goes to OpenCSD. */
#define SYNCED TRACE(.sync_period = 4096)

/* Takes the same way from `main` whenever the seed is the same. */
static void run_lap(struct gen_thread *thread, uint64_t seed, unsigned instructions)
{
	gen_run(thread, "@main");
	gen_wander(thread, &(struct gen_random){ seed }, instructions);
}

static struct gen_thread *spawn_random(struct scenario *scenario, uint32_t pid, uint64_t seed,
				       unsigned functions)
{
	char *path = gen_format("/bin/job%u", pid);
	struct gen_thread *thread = gen_spawn(scenario->machine, pid, path + sizeof("/bin"));

	gen_map(thread,
		gen_random_image(&(struct gen_random){ seed }, path, APP_ADDRESS, functions,
				 GEN_A64),
		0);
	free(path);
	return thread;
}

static void laps_that_differ_now_and_then_keep_their_paths(void **state)
{
	for (unsigned round = 0; round < 6; round++) {
		uint64_t seed = round % 3 + 1;

		scenario_machine(*state, TRACE(.sync_period = 4096, .ete = seed % 2,
					       .return_stack = round >= 3));

		struct gen_thread *app = spawn_random(*state, APP_PID, seed, 20);

		for (unsigned lap = 0; lap < 40; lap++)
			run_lap(app, lap % 7 ? lap % 3 : lap, 3000);
		scenario_save(*state, PERF(0));
		check_hot_paths(*state, CAPTURE);
	}
}

static void the_same_bytes_from_another_program_count_for_that_one(void **state)
{
	struct scenario *scenario = *state;

	scenario_machine(scenario, SYNCED);

	struct gen_thread *one =
		scenario_spawn(scenario, 1, "/bin/one", "main: nop 2; b.ne main; b main");
	struct gen_thread *other =
		scenario_spawn(scenario, 2, "/bin/other", "main: nop 5; b.ne main; b main");

	gen_run(one, "@main ( T*2 N )*3000");
	gen_run(other, "@main ( T*2 N )*3000");
	gen_run(one, "( T*2 N )*3000");
	scenario_save(scenario, PERF(0));
	check_hot_paths(scenario, CAPTURE);
}

/* Such a packet names the last address but one, or but two, whatever that was. */
static void the_same_bytes_after_other_addresses_lead_elsewhere(void **state)
{
	gen_run(scenario_start(
			*state, SYNCED,
			"main: br; left: nop; b main; right: nop 2; b main; mid: nop 3; b main"),
		"@main ( ( >left >mid )*200 ( >right >mid )*200 )*4");
	scenario_save(*state, PERF(0));
	check_hot_paths(*state, CAPTURE);
}

static void a_run_may_run_more_often_than_its_own_counter_holds(void **state)
{
	gen_run(scenario_start(*state, SYNCED, "main: nop; br"), "@main >main*200000");
	scenario_save(*state, PERF(0));
	assert_int_equal(scenario_check(*state, CAPTURE), 400000);
	/* Reads this short hold no sequence, so every hit is the run's own. */
	assert_int_equal(scenario_check(*state, CAPTURE " --read-size 32"), 400000);
}

/* The instructions before an interrupt are found from where the last image was loaded. */
static void an_interrupt_after_a_repeated_call_is_in_the_right_image(void **state)
{
	struct gen_thread *app =
		scenario_start(*state, SYNCED, "main: nop 2; b.ne main; blr; b main");

	gen_map(app, gen_assemble("/lib/spin.so", 0x1000, "spin: nop 3; b.ne spin; ret"),
		0x70000000);
	gen_run(app, "@main ( T*2000 N >spin T*2000 +1 !irq T*2000 N T*2000 +1 !irq )*20");
	scenario_save(*state, PERF(0));
	scenario_check(*state, CAPTURE);
}

enum { HANDLERS = 40 };

/* Every second handler of an interpreter, from `first`. Each loops, then jumps to any other. */
static struct gen_image *assemble_handlers(const char *path, unsigned first)
{
	struct gen_bytes source = { 0 };

	gen_put_text(&source, "handlers%u: nop;", first);
	for (unsigned i = first; i < HANDLERS; i += 2)
		gen_put_text(&source, ".h%u: nop %u; b.ne .h%u; br;", i, 1 + i % 5, i);
	gen_put(&source, "", 1);

	struct gen_image *image = gen_assemble(path, 0x1000, (const char *)source.data);

	gen_bytes_fini(&source);
	return image;
}

static void interpret(struct gen_thread *thread, uint64_t seed, unsigned handlers)
{
	struct gen_random random = { seed };

	/* Laps that start alike are cut into the same sequences. */
	gen_run(thread, "!sync");
	while (handlers--) {
		unsigned spins = gen_random_below(&random, 40) ? 1 : gen_random_below(&random, 200);
		char *flow =
			gen_format("T*%u N >.h%u", spins + 1, gen_random_below(&random, HANDLERS));

		gen_run(thread, flow);
		free(flow);
	}
}

/* Sequences cross images here, outlive their runs, and fill their cache, which also rests. */
static void repeats_that_outgrow_the_caches_lose_no_count(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = gen_spawn(scenario_machine(scenario, SYNCED), APP_PID, "app");

	gen_map(app, assemble_handlers(APP_PATH, 0), APP_ADDRESS);
	gen_map(app, assemble_handlers("/lib/more.so", 1), 0x70000000);
	gen_run(app, "@.h0");
	for (uint64_t seed = 1; seed <= 60; seed++)
		for (unsigned lap = 0; lap < 20; lap++)
			interpret(app, seed, 150);
	interpret(app, 100, 8000);
	scenario_save(scenario, PERF(0));
	scenario_check(scenario, CAPTURE);
	assert_int_equal(
		scenario_shell(scenario, "$CORETAP replay " CAPTURE " --memory 2M -o run.ctap"), 0);
	assert_true(
		matches_truth(scenario_report(scenario, "run.ctap"), &scenario->machine->truth));
	assert_int_equal(member_number(scenario->json, "loss.disagreements"), 0);
}

/* The same bytes lead through one leaf from callers at any depth, and must return to each. */
static void a_repeat_with_a_return_stack_goes_back_to_its_own_caller(void **state)
{
	struct scenario *scenario = *state;
	struct gen_random random = { 1 };
	struct gen_thread *app =
		scenario_start(scenario, TRACE(.sync_period = 4096, .return_stack = true),
			       "main: bl one; nop; bl other; nop; nop; b main\n"
			       "one: bl deep; ret; other: nop; bl deep; nop; ret\n"
			       "deep: cbz .leave; bl deep; .leave: bl spin; ret; spin: bl leaf; "
			       "cbnz spin; ret; leaf: ret");

	gen_run(app, "@main");
	for (unsigned lap = 0; lap < 400; lap++) {
		unsigned depth = lap % 5 ? 1 : gen_random_below(&random, 24);
		char *flow = gen_format("N*%u T ( T*40 N )*%u", depth + 1, depth + 2);

		gen_run(app, flow);
		free(flow);
	}
	scenario_save(scenario, PERF(0));
	check_hot_paths(scenario, CAPTURE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(laps_that_differ_now_and_then_keep_their_paths),
		SCENARIO(the_same_bytes_from_another_program_count_for_that_one),
		SCENARIO(the_same_bytes_after_other_addresses_lead_elsewhere),
		SCENARIO(a_run_may_run_more_often_than_its_own_counter_holds),
		SCENARIO(an_interrupt_after_a_repeated_call_is_in_the_right_image),
		SCENARIO(a_repeat_with_a_return_stack_goes_back_to_its_own_caller),
		SCENARIO(repeats_that_outgrow_the_caches_lose_no_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
