/* perf-style samples: each rule here is one that perf's cs-etm decoder has broken at some time. */
#include "tests/generator/random_run.h"
#include "tests/support/scenario.h"

#include <stdlib.h>
#include <string.h>

#define LOOP_PROGRAM                                              \
	"_start: nop 2; .again: bl work; b.ne .again; nop; svc\n" \
	"work: nop; cbz .out; nop; .out: ret\n"                   \
	"handler: nop; eret"

/* Runs `coretap samples` and returns its lines as one array. */
static struct json_object *samples_by(struct scenario *scenario, const char *itrace,
				      const char *options)
{
	assert_int_equal(scenario_shell(scenario,
					"$CORETAP samples " CAPTURE
					" --itrace %s %s --format json -o lines && "
					"jq -s . lines",
					itrace, options),
			 0);
	assert_non_null(scenario->json);
	return scenario->json;
}

/* Expects "OFFSET:flag+flag>TARGET " for each sample, with offsets from the program's start. */
static void expect_samples(struct scenario *scenario, const char *itrace, const char *expected)
{
	scenario_save(scenario, PERF(0));
	FOR_EACH_ENGINE(engine) {
		char *option = gen_format("--engine %s", engine);
		struct gen_bytes text = { 0 };

		FOR_EACH_ITEM(sample, samples_by(scenario, itrace, option)) {
			struct json_object *flags = json_object_object_get(sample, "flags");
			const char *separator = ":";

			gen_put_text(&text, "%s%llu", text.size ? " " : "",
				     strtoull(member_text(sample, "ip"), NULL, 16) - APP_ADDRESS);
			for (size_t i = 0; flags && i < json_object_array_length(flags);
			     i++, separator = "+")
				gen_put_text(&text, "%s%s", separator,
					     json_object_get_string(
						     json_object_array_get_idx(flags, i)));
			if (json_object_object_get(sample, "target"))
				gen_put_text(&text, ">%llu",
					     strtoull(member_text(sample, "target"), NULL, 16) -
						     APP_ADDRESS);
		}
		gen_put_zeros(&text, 1);
		assert_string_equal((char *)text.data, expected);
		gen_bytes_fini(&text);
		free(option);
	}
}

static void run_loop(struct scenario *scenario, const char *flow)
{
	gen_run(scenario_start(scenario, TRACE(0), LOOP_PROGRAM), flow);
}

static void only_a_branch_has_branch_flags_and_a_taken_one_its_target(void **state)
{
	run_loop(*state, "@_start N N +2");
	expect_samples(*state, "i1i",
		       "0 4 8:branch+taken+call>24 24 28:branch+conditional 32 "
		       "36:branch+taken+return>12 12:branch+conditional 16 20");
}

static void calls_and_returns_can_be_sampled_alone(void **state)
{
	run_loop(*state, "@_start T N");
	expect_samples(*state, "c", "0:trace_begin 8:branch+taken+call>24 12:trace_end");
	expect_samples(*state, "r", "0:trace_begin 36:branch+taken+return>12 12:trace_end");
}

static void a_gap_is_an_end_and_a_beginning_and_never_a_branch(void **state)
{
	run_loop(*state, "@_start N !off T !on N N");
	expect_samples(*state, "b",
		       "0:trace_begin 8:branch+taken+call>24 28:trace_end 8:trace_begin "
		       "8:branch+taken+call>24 36:branch+taken+return>12 12:trace_end");
}

static void a_gap_empties_the_last_branch_stack(void **state)
{
	struct scenario *scenario = *state;

	run_loop(scenario, "@_start T T !off T T !on T N");
	scenario_save(scenario, PERF(0));
	samples_by(scenario, "i1il2", "");
	scenario_shell(scenario, "jq -j '.last_branches | length' lines");
	assert_string_equal(scenario->out, "0001122"
					   "01122");
}

static void no_sample_is_missed_around_an_untraced_exception(void **state)
{
	run_loop(*state, "@_start +1 !irq N");
	expect_samples(*state, "i1i", "0 4 8:branch+taken+call>24 24 28:branch+conditional");
	expect_samples(*state, "b",
		       "0:trace_begin 0:exception+trace_end 4:trace_begin 8:branch+taken+call>24 "
		       "28:trace_end");
}

static void a_traced_exception_leads_to_its_handler_and_back(void **state)
{
	run_loop(*state, "@_start +3 !irq>handler N");
	expect_samples(*state, "b",
		       "0:trace_begin 8:branch+taken+call>24 8:exception>40 "
		       "44:branch+taken+return+exception>24 28:trace_end");
}

static void the_remainder_of_a_period_carries_over_ranges_and_records(void **state)
{
	struct scenario *scenario = *state;

	run_loop(scenario, "@_start ( N T !drain T T )*20");
	scenario_save(scenario, PERF(0));
	samples_by(scenario, "i1i", "");
	scenario_shell(scenario, "jq -r .ip lines | awk 'NR %% 7 == 0' >wanted");
	samples_by(scenario, "i7i", "--read-size 16");
	assert_int_equal(json_object_array_length(scenario->json),
			 scenario->machine->truth.instructions / 7);
	assert_int_equal(scenario_shell(scenario, "jq -r .ip lines | cmp - wanted"), 0);
}

static void a_call_chain_lists_the_calls_that_led_there(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(0),
			       "_start: nop; bl outer; outer: bl inner; inner: nop; b.ne inner"),
		"@_start N");
	scenario_save(scenario, PERF(0));
	samples_by(scenario, "i5ig", "");
	scenario_shell(scenario,
		       "jq -j '.function, (.callers[] | \" \", .function, \"@\", .ip)' lines");
	assert_string_equal(scenario->out, "inner outer@0x400008 _start@0x400004");
}

static void save_system(struct scenario *scenario, uint64_t seed, bool is_timed)
{
	struct gen_random random = { seed };

	gen_run_random_system(
		scenario_machine(scenario, TRACE(.timestamps = is_timed, .sync_period = 256)),
		&random,
		&(struct gen_random_system){
			.cpus = 3, .processes = 3, .instructions = 6000, .gaps = true });
	scenario_save(scenario, PERF(.metadata = GEN_METADATA_V2, .hw_id = GEN_HW_ID_GLOBAL));
}

static void time_is_on_perfs_clock_and_never_goes_back(void **state)
{
	struct scenario *scenario = *state;

	for (uint64_t seed = 1; seed <= 3; seed++) {
		uint64_t last = GEN_TIME_ZERO_NS;

		save_system(scenario, seed, true);
		FOR_EACH_ITEM(sample, samples_by(scenario, "i3ib", "")) {
			assert_in_range(member_number(sample, "time_ns"), last,
					GEN_TIME_ZERO_NS +
						scenario->machine->ticks * GEN_NS_PER_TICK);
			last = member_number(sample, "time_ns");
		}
		assert_true(last > GEN_TIME_ZERO_NS);
	}
}

static void cpus_merge_the_same_way_on_every_run(void **state)
{
	struct scenario *scenario = *state;

	save_system(scenario, 4, true);
	samples_by(scenario, "i1i", "");
	scenario_shell(scenario, "mv lines first");
	samples_by(scenario, "i1i", "--read-size 48 --engine opencsd --packet-ring 1");
	assert_int_equal(scenario_shell(scenario, "cmp first lines"), 0);
	assert_int_equal(
		scenario_shell(scenario, "jq -se 'map([.time_ns, .cpu]) | . == sort' lines"), 0);
}

static void each_sample_has_the_thread_that_ran_it(void **state)
{
	struct scenario *scenario = *state;

	save_system(scenario, 5, true);
	samples_by(scenario, "i1i", "");
	assert_int_equal(
		scenario_shell(
			scenario,
			"$CORETAP report " CAPTURE " --format json | "
			"jq -c '.processes | sort_by(.pid) | map({pid, comm, instructions})' "
			">wanted && "
			"jq -sc 'group_by(.tid) | map({pid: .[0].pid, comm: .[0].comm, "
			"instructions: length})' lines | cmp - wanted"),
		0);
	scenario_check(scenario, CAPTURE);
}

static void a_period_in_time_gives_one_sample_for_each(void **state)
{
	struct scenario *scenario = *state;

	gen_run(scenario_start(scenario, TRACE(.timestamps = true), LOOP_PROGRAM),
		"@_start ( ( N T )*50 !irq )*10");
	scenario_save(scenario, PERF(.metadata = GEN_METADATA_V2));
	assert_true(json_object_array_length(samples_by(scenario, "i100ns", "")) >= 55);
	assert_int_equal(scenario_shell(scenario,
					"jq -se 'map(.time_ns / 100 | floor) | . == unique' lines"),
			 0);
}

static void a_period_in_time_is_refused_without_time(void **state)
{
	struct scenario *scenario = *state;

	run_loop(scenario, "@_start N N");
	scenario_save(scenario, PERF(0));
	assert_int_equal(scenario_shell(scenario, "$CORETAP samples " CAPTURE " --itrace i10us"),
			 1);
	expect_text(scenario->err, "needs timestamps");
	assert_int_equal(scenario_shell(scenario, "$CORETAP samples " CAPTURE " --itrace i5iq"), 2);
	expect_text(scenario->err, "'q'");
}

/* The processes share their addresses, so a record out of order gives perf a wrong name. */
static void expect_perf_to_agree(struct scenario *scenario)
{
	samples_by(scenario, "i5il4", "");
	assert_int_equal(
		scenario_shell(
			scenario,
			"$CORETAP samples " CAPTURE " --itrace i5il4 --format perf -o out.data && "
			"jq -r '[.comm, .tid, .function, \"(\" + .image + \")\", "
			"(.last_branches | length)] | join(\" \")' lines >wanted && "
			"perf script -i out.data --symfs sysroot -F comm,tid,ip,sym,dso,brstack | "
			"awk '{ sub(/\\(.*sysroot\\/*/, \"(/\", $5); print $1, $2, $4, $5, NF - 5 "
			"}' >got && "
			"test -s got && diff got wanted >&2"),
		0);
	assert_int_equal(
		scenario_shell(scenario, "perf report -i out.data --symfs sysroot --stdio"), 0);
	expect_text(scenario->out, "job1");
	expect_lines_with(scenario->out, "unknown", 0);
}

static void perf_names_every_exported_sample_of_a_timed_capture(void **state)
{
	save_system(*state, 6, true);
	expect_perf_to_agree(*state);
}

static void perf_names_every_exported_sample_of_a_capture_without_time(void **state)
{
	save_system(*state, 7, false);
	expect_perf_to_agree(*state);
}

static void samples_before_and_after_an_exec_have_their_own_command(void **state)
{
	struct scenario *scenario = *state;
	struct gen_thread *app = scenario_start(scenario, TRACE(.timestamps = true),
						"_start: bl old; old: nop; svc");

	gen_run(app, "@_start +3");
	gen_exec(app, "second");
	gen_map(app, gen_assemble("/bin/second", APP_ADDRESS, "_start: b new; new: b.ne new"), 0);
	gen_run(app, "@_start N");
	scenario_save(scenario, PERF(.metadata = GEN_METADATA_V2));
	scenario_shell(scenario,
		       "$CORETAP samples " CAPTURE " --itrace i1i --format perf -o out.data && "
		       "perf script -i out.data --symfs sysroot -F comm,ip,sym | "
		       "awk '{ printf \"%%s:%%s \", $1, $3 }'");
	assert_string_equal(scenario->out, "app:_start app:old app:old second:_start second:new ");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(only_a_branch_has_branch_flags_and_a_taken_one_its_target),
		SCENARIO(calls_and_returns_can_be_sampled_alone),
		SCENARIO(a_gap_is_an_end_and_a_beginning_and_never_a_branch),
		SCENARIO(a_gap_empties_the_last_branch_stack),
		SCENARIO(no_sample_is_missed_around_an_untraced_exception),
		SCENARIO(a_traced_exception_leads_to_its_handler_and_back),
		SCENARIO(the_remainder_of_a_period_carries_over_ranges_and_records),
		SCENARIO(a_call_chain_lists_the_calls_that_led_there),
		SCENARIO(time_is_on_perfs_clock_and_never_goes_back),
		SCENARIO(cpus_merge_the_same_way_on_every_run),
		SCENARIO(each_sample_has_the_thread_that_ran_it),
		SCENARIO(a_period_in_time_gives_one_sample_for_each),
		SCENARIO(a_period_in_time_is_refused_without_time),
		SCENARIO(perf_names_every_exported_sample_of_a_timed_capture),
		SCENARIO(perf_names_every_exported_sample_of_a_capture_without_time),
		SCENARIO(samples_before_and_after_an_exec_have_their_own_command),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
