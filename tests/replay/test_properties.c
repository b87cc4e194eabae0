/*
 * What must hold for any program, flow and set of trace features. Seeds are fixed; FIRST_SEED,
 * SEEDS and INSTRUCTIONS in the environment make a longer search.
 */
#include "tests/generator/random_run.h"
#include "tests/support/scenario.h"

#include <inttypes.h>
#include <stdlib.h>

#define SEEDS_PER_PROPERTY 12
#define INSTRUCTIONS_PER_SEED 20000

enum cores { A64_ONLY, WITH_AARCH32, ARMV7_WITHOUT_CYCLES, ARMV7 };

static uint64_t setting(const char *name, uint64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : otherwise;
}

static void save_random_capture(struct scenario *scenario, uint64_t seed, enum cores cores)
{
	struct gen_random random = { seed };
	struct gen_trace_options options = gen_random_options(&random);
	uint64_t bits = gen_random_next(&random);
	struct gen_random_system system = { .cpus = 1 + bits % 4,
					    .processes = 2 + (bits >> 2) % 2,
					    .instructions = (unsigned)setting(
						    "INSTRUCTIONS", INSTRUCTIONS_PER_SEED),
					    .gaps = bits & 8,
					    .aarch32 = cores == WITH_AARCH32 };

	if (cores >= ARMV7_WITHOUT_CYCLES) {
		options.cycle_counts &= cores == ARMV7;
		options.ete = options.unformatted = false;
		options.thread_id = GEN_TID_IN_CONTEXT_ID;
		options.variety = seed % 4 < 2 ? bits : 0;
	}

	struct gen_machine *machine = scenario_machine(scenario, &options);

	if (cores >= ARMV7_WITHOUT_CYCLES)
		machine->armv7_protocol = seed % 2 ? GEN_ETM3 : GEN_PTM;
	gen_run_random_system(machine, &random, &system);
	scenario_save(scenario, PERF(.pipe = bits & 16, .switch_records = bits & 32,
				     .join_payloads = bits & 64));
}

static void for_each_seed(struct scenario *scenario, enum cores cores,
			  bool (*holds)(struct scenario *scenario))
{
	uint64_t first = setting("FIRST_SEED", 1), count = setting("SEEDS", SEEDS_PER_PROPERTY);

	for (uint64_t seed = first; seed < first + count; seed++) {
		save_random_capture(scenario, seed, cores);
		if (!holds(scenario))
			fail_msg("with FIRST_SEED=%" PRIu64 " SEEDS=1: %s", seed, scenario->err);
	}
}

static bool engines_match_truth(struct scenario *scenario)
{
	FOR_EACH_ENGINE(engine) {
		if (!matches_truth(scenario_report(scenario, CAPTURE " --engine %s", engine),
				   &scenario->machine->truth)) {
			print_error("from --engine %s\n", engine);
			return false;
		}
	}
	return true;
}

static void both_engines_give_the_truth(void **state)
{
	for_each_seed(*state, A64_ONLY, engines_match_truth);
}

static void both_engines_give_the_truth_across_hand_overs(void **state)
{
	for_each_seed(*state, WITH_AARCH32, engines_match_truth);
}

static void both_engines_give_the_truth_of_etm3_and_ptm(void **state)
{
	for_each_seed(*state, ARMV7, engines_match_truth);
}

/* Compares these members of the report that `options` give with those of `want`. */
static bool gives_the_same(struct scenario *scenario, struct json_object *want, const char *engine,
			   const char *options)
{
	static const char *const members[] = { "instructions", "trace_bytes", "cpus",  "processes",
					       "functions",    "blocks",      "edges", "loss" };

	scenario_report(scenario, CAPTURE " --engine %s %s", engine, options);
	for (size_t i = 0; i < GEN_LENGTH(members); i++) {
		if (!json_object_equal(member(scenario->json, members[i]),
				       member(want, members[i]))) {
			print_error("%s differ with --engine %s %s\n", members[i], engine, options);
			return false;
		}
	}
	return true;
}

static bool engines_agree(struct scenario *scenario)
{
	struct json_object *want = json_object_get(scenario_report(scenario, CAPTURE));
	bool same = gives_the_same(scenario, want, "opencsd", "");

	json_object_put(want);
	return same;
}

/* The truth leaves a choice about edges before a gap, and says nothing of blocks or loss. OpenCSD
 * drops some cycles of ETMv3 and PTM, such as those of a cancelled instruction. */
static void the_engines_agree_where_the_truth_leaves_a_choice(void **state)
{
	for (enum cores cores = A64_ONLY; cores <= ARMV7_WITHOUT_CYCLES; cores++)
		for_each_seed(*state, cores, engines_agree);
}

static bool sizes_do_not_matter(struct scenario *scenario)
{
	static const char *const sizes[] = { "--read-size 16", "--read-size 208 --packet-ring 7",
					     "--packet-ring 1" };
	bool same = true;

	FOR_EACH_ENGINE(engine) {
		struct json_object *want =
			json_object_get(scenario_report(scenario, CAPTURE " --engine %s", engine));

		for (size_t i = 0; i < GEN_LENGTH(sizes); i++)
			same = same && gives_the_same(scenario, want, engine, sizes[i]);
		json_object_put(want);
	}
	return same;
}

static void no_result_depends_on_chunk_size_or_ring_size(void **state)
{
	for_each_seed(*state, A64_ONLY, sizes_do_not_matter);
}

static void no_hand_over_depends_on_chunk_size_or_ring_size(void **state)
{
	for_each_seed(*state, WITH_AARCH32, sizes_do_not_matter);
}

static bool read_size_does_not_matter(struct scenario *scenario)
{
	struct json_object *want = json_object_get(scenario_report(scenario, CAPTURE));
	bool same = gives_the_same(scenario, want, "auto", "--read-size 16");

	json_object_put(want);
	return same;
}

static void nor_does_one_of_etm3_or_ptm(void **state)
{
	for_each_seed(*state, ARMV7, read_size_does_not_matter);
}

static bool recording_matches_truth(struct scenario *scenario)
{
	return !scenario_shell(scenario, "\"$CORETAP\" replay " CAPTURE " -o run.ctap") &&
	       matches_truth(scenario_report(scenario, "run.ctap"), &scenario->machine->truth);
}

static void a_recording_keeps_the_truth(void **state)
{
	for_each_seed(*state, WITH_AARCH32, recording_matches_truth);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(both_engines_give_the_truth),
		SCENARIO(both_engines_give_the_truth_across_hand_overs),
		SCENARIO(both_engines_give_the_truth_of_etm3_and_ptm),
		SCENARIO(the_engines_agree_where_the_truth_leaves_a_choice),
		SCENARIO(no_result_depends_on_chunk_size_or_ring_size),
		SCENARIO(no_hand_over_depends_on_chunk_size_or_ring_size),
		SCENARIO(nor_does_one_of_etm3_or_ptm),
		SCENARIO(a_recording_keeps_the_truth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
