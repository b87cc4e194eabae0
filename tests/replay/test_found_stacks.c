/* Call stacks found again from the kernel's samples, in trace that begins in mid-program. */
#include "tests/support/hot_paths.h"

/* `leaf` and `bare` have no frame record. `start` has no name that says it is the outermost. */
#define PROGRAM                                                                          \
	"start: outermost; bl main; .in_start: svc\n"                                    \
	"main: frame; .again: bl left; .from_left: bl right; .from_right: bl bare\n"     \
	"      .from_bare: b .again\n"                                                   \
	"left: frame; bl work; .in_left: unframe; ret\n"                                 \
	"right: frame; bl work; .in_right: unframe; ret\n"                               \
	"bare: nop; bl work; .in_bare: ret\n"                                            \
	"work: nop; frame; .lap: bl leaf; .in_work: b.ne .lap; unframe; .leaving: ret\n" \
	"handler: bl work; ret\n"                                                        \
	"framed: frame; bl work; .in_framed: unframe; ret\n"                             \
	"__kernel_rt_sigreturn: word 0xd2801168; svc\n"                                  \
	"leaf: nop; .in_leaf: nop; ret\n"                                                \
	"down: frame; cbz .bottom; bl down; .in_down: nop; .bottom: unframe; .popped: ret"

#define UNDER_LEFT ".in_left .from_left .in_start"

/* Runs untraced, and then traces from where that ends. */
static struct gen_thread *attach_after(struct scenario *scenario, const char *flow)
{
	struct gen_thread *app = scenario_start(scenario, TRACE(0), PROGRAM);

	gen_run(app, "@start !off");
	gen_run(app, flow);
	gen_run(app, "!on");
	return app;
}

static void one_sample_roots_all_before_and_after_it(void **state)
{
	struct gen_thread *app = attach_after(*state, "T");

	gen_run(app, "T*5 .in_work");
	gen_sample_stack(app, ".in_work", UNDER_LEFT);
	gen_run(app, "T*3 N T");
	EXPECT_PATHS(*state, { "start;main;left;work;leaf", 9 * 3 },
		     { "start;main;right;work;leaf", 3 });
}

/* In a leaf, before a prologue and after an epilogue, the chain lacks the innermost caller. */
static void the_link_register_has_the_caller_that_the_chain_lacks(void **state)
{
	static const struct {
		const char *flow, *link, *chain;
	} places[] = {
		{ "T .in_leaf", ".in_work", UNDER_LEFT },
		{ "N .leaving", ".in_left", ".from_left .in_start" },
		{ "N work +1", ".in_right", ".from_right .in_start" },
	};

	for (size_t i = 0; i < GEN_LENGTH(places); i++) {
		struct gen_thread *app = attach_after(*state, "T");

		gen_run(app, "T*4");
		gen_run(app, places[i].flow);
		gen_sample_stack(app, places[i].link, places[i].chain);
		EXPECT_PATHS(*state, { "start;main;left;work;leaf", i ? 15 : 16 });
	}
}

/* The code has the bits from the kernel's address width up to 54; here all of them are set. */
static void a_signed_link_register_is_read_at_every_address_width(void **state)
{
	static const unsigned widths[] = { 36, 39, 42, 47, 48, 52 };

	for (size_t i = 0; i < GEN_LENGTH(widths); i++) {
		struct gen_thread *app = attach_after(*state, "T");

		app->link_signature = (UINT64_C(1) << 55) - (UINT64_C(1) << widths[i]);
		gen_run(app, "T*4 N .leaving");
		gen_sample_stack(app, ".in_left", ".from_left .in_start");
		EXPECT_PATHS(*state, { "start;main;left;work;leaf", 15 });
	}
}

static void recursion_has_its_true_depth_with_and_without_a_record(void **state)
{
	static const char *const chains[] = { ".in_down .in_down .in_start", ".in_down .in_start" };

	for (size_t is_popped = 0; is_popped < 2; is_popped++) {
		struct gen_thread *app = scenario_start(*state, TRACE(0), PROGRAM);

		gen_run(app,
			is_popped ? "@down !off N N +2 !on T .popped" : "@down !off N N +2 !on T");
		gen_sample_stack(app, ".in_down", chains[is_popped]);
		EXPECT_PATHS(*state, { "start;down;down;down", 1 + is_popped });
	}
}

/* The chain goes from `bare` straight to `start`, and nothing says who is between. */
static void callers_beyond_a_function_without_a_record_stay_unknown(void **state)
{
	struct gen_thread *app = attach_after(*state, "N N T");

	gen_run(app, "T*5 .in_work");
	gen_sample_stack(app, ".in_work", ".in_bare .in_start");
	EXPECT_PATHS(*state, { "[unknown];bare;work;leaf", 6 * 3 });
}

static void an_address_that_follows_no_call_ends_the_chain(void **state)
{
	struct gen_thread *app = attach_after(*state, "T");

	gen_run(app, "T .in_work");
	gen_sample_stack(app, ".in_work", ".in_left .again .in_start");
	EXPECT_PATHS(*state, { "[unknown];left;work;leaf", 2 * 3 });
}

static void a_chain_that_ends_at_the_start_of_a_function_is_a_whole_coroutine(void **state)
{
	struct gen_thread *app = attach_after(*state, "T");

	gen_run(app, "T .in_work");
	gen_sample_stack(app, ".in_work", ".in_left down");
	EXPECT_PATHS(*state, { "left;work;leaf", 2 * 3 });
}

/* An ordinary interrupt comes first, at the same address under another caller. */
static void a_sample_that_fits_two_interrupts_gives_no_wrong_stack(void **state)
{
	struct gen_thread *app = attach_after(*state, "T");

	gen_run(app, "T .in_work !irq N .in_work");
	gen_sample_stack(app, ".in_work", ".in_right .from_right .in_start");
	gen_run(app, "T .in_work");
	gen_sample_stack(app, ".in_work", ".in_right .from_right .in_start");
	EXPECT_PATHS(*state, { "start;main;left;work;leaf", 2 * 3 },
		     { "start;main;right;work;leaf", 2 * 3 });
}

/* Two ordinary interrupts in a row, of which one is at the address of a much later sample. */
static void ordinary_interrupts_do_not_use_up_the_samples_after_them(void **state)
{
	struct gen_thread *app = attach_after(*state, "T");

	gen_run(app, "T .lap !irq .in_leaf !irq .in_work");
	gen_sample_stack(app, ".in_work", UNDER_LEFT);
	gen_run(app, "T .in_work");
	gen_sample_stack(app, ".in_work", UNDER_LEFT);
	gen_run(app, "N N .in_leaf");
	gen_sample_stack(app, ".in_work", ".in_bare .in_start");
	EXPECT_PATHS(*state, { "start;main;left;work;leaf", 3 * 3 });
}

/* The first sample was taken just before the trace began. */
static void a_sample_whose_interrupt_is_not_in_the_trace_is_passed_over(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0), PROGRAM);

	gen_run(app, "@start !off .in_work");
	gen_sample_stack(app, ".in_work", UNDER_LEFT);
	gen_run(app, "!on N .in_work");
	gen_sample_stack(app, ".in_work", ".in_right .from_right .in_start");
	EXPECT_PATHS(*state, { "start;main;right;work;leaf", 3 });
}

/* No sample from within a handler has the function that was interrupted. */
static void a_signal_handler_gets_its_callers_when_it_returns(void **state)
{
	struct gen_thread *app = attach_after(*state, "T .in_leaf !signal>handler T");

	gen_run(app, "T N .leaving +1 <__kernel_rt_sigreturn +2 !sigreturn .in_work");
	gen_sample_stack(app, ".in_work", UNDER_LEFT);
	EXPECT_PATHS(*state, { "start;main;left;work;leaf;handler;work;leaf", 2 * 3 });
}

static void a_sample_leads_through_a_signal_that_the_trace_has(void **state)
{
	static const struct {
		const char *flow, *path;
	} signals[] = {
		{ "T .in_leaf", "start;main;left;work;leaf;framed;work;leaf" },
		{ "T T .lap", "start;main;left;work;framed;work;leaf" },
	};

	for (size_t i = 0; i < GEN_LENGTH(signals); i++) {
		struct gen_thread *app = attach_after(*state, "T");

		gen_run(app, signals[i].flow);
		gen_run(app, "!signal>framed T .in_work");
		gen_sample_stack(app, ".in_work",
				 ".in_framed __kernel_rt_sigreturn .in_work " UNDER_LEFT);
		EXPECT_PATHS(*state, { signals[i].path, 2 * 3 });
	}
}

static void a_signal_from_before_the_trace_hides_only_what_it_interrupted(void **state)
{
	struct gen_thread *app = attach_after(*state, "T .in_leaf !signal>framed +2");

	gen_run(app, "T .in_work");
	gen_sample_stack(app, ".in_work", ".in_framed __kernel_rt_sigreturn .in_work " UNDER_LEFT);
	EXPECT_PATHS(*state, { "start;main;left;[unknown];framed;work;leaf", 2 * 3 });
}

#define THROWING_PROGRAM                                                     \
	"start: outermost; bl main; .in_start: svc\n"                        \
	"main: frame; bl parse; .in_main: nop; .caught: nop; svc\n"          \
	"parse: frame; bl _Unwind_Resume; .in_parse: nop\n"                  \
	"_Unwind_Resume: frame; bl install; .in_resume: nop; unframe; ret\n" \
	"install: frame; .lap: nop 99; b.ne .lap; .installed: unframe; ret"

/* The unwinder has written the frame pointer of `main` over that of `parse` in its own record. */
static void a_sample_from_just_before_an_exception_lands_is_not_believed(void **state)
{
	static const struct {
		const char *flow, *path;
	} endings[] = {
		{ "<.in_resume <.caught +1", "[unknown];_Unwind_Resume;install" },
		{ "+2", "[unknown];install" },
		{ "+2 !overflow", "[unknown];install" },
	};

	for (size_t i = 0; i < GEN_LENGTH(endings); i++) {
		struct gen_thread *app = scenario_start(*state, TRACE(0), THROWING_PROGRAM);

		gen_run(app, "@start !off .lap !on N .installed");
		gen_sample_stack(app, ".in_resume", ".in_resume .in_parse .in_start");
		gen_run(app, endings[i].flow);
		EXPECT_PATHS(*state, { endings[i].path, 102 });
	}
}

static void a_sample_from_earlier_in_an_unwinder_is_believed(void **state)
{
	struct gen_thread *app = scenario_start(*state, TRACE(0), THROWING_PROGRAM);

	gen_run(app, "@start !off .lap !on T .lap");
	gen_sample_stack(app, ".in_resume", ".in_resume .in_parse .in_main .in_start");
	gen_run(app, "T*50 N <.in_resume <.caught +1");
	EXPECT_PATHS(*state, { "start;main;parse;_Unwind_Resume;install", 5202 });
}

static void a_sample_does_not_reach_across_a_gap(void **state)
{
	struct gen_thread *app = attach_after(*state, "T");

	gen_run(app, "T*4 !overflow N T !on T .in_work");
	gen_sample_stack(app, ".in_work", ".in_right .from_right .in_start");
	EXPECT_PATHS(*state, { "[unknown];work;leaf", 4 * 3 },
		     { "start;main;right;work;leaf", 2 * 3 });
}

static void a_sample_roots_what_ran_on_other_cpus_and_in_earlier_records(void **state)
{
	struct gen_thread *app = attach_after(*state, "T");

	gen_run(app, "T*4 !irq !drain T*4");
	gen_migrate(app, gen_add_cpu(app->machine, 1));
	gen_run(app, "T .in_work");
	gen_sample_stack(app, ".in_work", UNDER_LEFT);
	EXPECT_PATHS(*state, { "start;main;left;work;leaf", 10 * 3 });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(one_sample_roots_all_before_and_after_it),
		SCENARIO(the_link_register_has_the_caller_that_the_chain_lacks),
		SCENARIO(a_signed_link_register_is_read_at_every_address_width),
		SCENARIO(recursion_has_its_true_depth_with_and_without_a_record),
		SCENARIO(callers_beyond_a_function_without_a_record_stay_unknown),
		SCENARIO(an_address_that_follows_no_call_ends_the_chain),
		SCENARIO(a_chain_that_ends_at_the_start_of_a_function_is_a_whole_coroutine),
		SCENARIO(a_sample_that_fits_two_interrupts_gives_no_wrong_stack),
		SCENARIO(ordinary_interrupts_do_not_use_up_the_samples_after_them),
		SCENARIO(a_sample_whose_interrupt_is_not_in_the_trace_is_passed_over),
		SCENARIO(a_signal_handler_gets_its_callers_when_it_returns),
		SCENARIO(a_sample_leads_through_a_signal_that_the_trace_has),
		SCENARIO(a_signal_from_before_the_trace_hides_only_what_it_interrupted),
		SCENARIO(a_sample_from_just_before_an_exception_lands_is_not_believed),
		SCENARIO(a_sample_from_earlier_in_an_unwinder_is_believed),
		SCENARIO(a_sample_does_not_reach_across_a_gap),
		SCENARIO(a_sample_roots_what_ran_on_other_cpus_and_in_earlier_records),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
