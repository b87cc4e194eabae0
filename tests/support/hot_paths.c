#include "tests/support/hot_paths.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static char *call_path_of(struct json_object *call)
{
	struct gen_bytes path = { 0 };

	FOR_EACH_ITEM(name, member(call, "stack")) {
		gen_put_text(&path, "%s%s", path.size ? ";" : "", json_object_get_string(name));
	}
	gen_put_zeros(&path, 1);
	return (char *)path.data;
}

static void read_calls(struct gen_counts *counts, struct json_object *report, const char *field)
{
	FOR_EACH_ITEM(call, member(report, "calls")) {
		gen_counts_add_new(counts, call_path_of(call), member_number(call, field));
	}
}

/* A path's own instructions count for it and for each path that it starts with. */
static void add_up_inclusive(struct gen_counts *inclusive, const struct gen_counts *self)
{
	for (const struct gen_count *entry = self->first; entry; entry = entry->next)
		for (size_t length = 1; length <= entry->key_size; length++)
			if (length == entry->key_size || entry->key[length] == ';')
				gen_counts_entry(inclusive, entry->key, length)->value +=
					entry->value;
}

static bool same_calls(struct json_object *report, const char *field, const struct gen_counts *want)
{
	struct gen_counts got = { 0 };

	read_calls(&got, report, field);

	bool same = same_counts(field, &got, want);

	gen_counts_fini(&got);
	return same;
}

bool matches_call_paths(struct json_object *report, const struct gen_truth *truth)
{
	struct gen_counts inclusive = { 0 };

	add_up_inclusive(&inclusive, &truth->call_paths.self);

	bool same = same_calls(report, "self", &truth->call_paths.self) &&
		    same_calls(report, "calls", &truth->call_paths.calls) &&
		    same_calls(report, "inclusive", &inclusive);

	gen_counts_fini(&inclusive);
	return same;
}

/* Blocks that adjoin are joined, since the truth does not say where one ends. */
static char *block_path_of(struct json_object *path)
{
	struct gen_bytes key = { 0 };
	const char *end = NULL;

	gen_put_text(&key, "%s", member_text(path, "image"));
	FOR_EACH_ITEM(block, member(path, "blocks")) {
		const char *start = json_object_get_string(json_object_array_get_idx(block, 0));

		if (!end || strcmp(end, start) != 0)
			gen_put_text(&key, "%s %s-", end ? end : "", start);
		end = json_object_get_string(json_object_array_get_idx(block, 1));
	}
	gen_put_string(&key, end ? end : "");
	return (char *)key.data;
}

static void read_block_paths(struct gen_counts *counts, struct json_object *report)
{
	FOR_EACH_ITEM(path, member(report, "paths")) {
		gen_counts_add_new(counts, block_path_of(path), member_number(path, "count"));
	}
}

bool matches_block_paths(struct json_object *report, const struct gen_truth *truth)
{
	struct gen_counts got = { 0 };
	uint64_t instructions = 0;

	read_block_paths(&got, report);

	bool same = same_counts("block path", &got, &truth->block_paths);

	gen_counts_fini(&got);
	FOR_EACH_ITEM(path, member(report, "paths")) {
		instructions += member_number(path, "instructions");
	}
	if (instructions != truth->instructions)
		print_error("block paths hold %" PRIu64 " instructions, not %" PRIu64 "\n",
			    instructions, truth->instructions);
	return same && instructions == truth->instructions;
}

static bool same_branches(struct json_object *report, const char *field,
			  const struct gen_counts *want)
{
	struct gen_counts got = { 0 };

	FOR_EACH_ITEM(branch, member(report, "branches")) {
		gen_counts_add_new(&got,
				   gen_format("%s %s", member_text(branch, "image"),
					      member_text(branch, "address")),
				   member_number(branch, field));
	}

	bool same = same_counts(field, &got, want);

	gen_counts_fini(&got);
	return same;
}

bool matches_branches(struct json_object *report, const struct gen_truth *truth)
{
	return same_branches(report, "count", &truth->decisions) &&
	       same_branches(report, "taken", &truth->taken);
}

static void check_report(struct scenario *scenario, const char *input, const char *engine)
{
	const struct gen_truth *truth = &scenario->machine->truth;
	struct json_object *report =
		scenario_report(scenario, "%s " HOT_PATHS " --engine %s", input, engine);

	if (!matches_truth(report, truth) || !matches_call_paths(report, truth) ||
	    !matches_block_paths(report, truth) || !matches_branches(report, truth))
		fail_msg("report %s --engine %s is wrong. It said: %s", input, engine,
			 scenario->err);
}

void check_hot_paths(struct scenario *scenario, const char *arguments)
{
	FOR_EACH_ENGINE(engine) {
		check_report(scenario, arguments, engine);
	}
	assert_int_equal(
		scenario_shell(scenario, "\"$CORETAP\" replay %s -o paths.ctap", arguments), 0);
	check_report(scenario, "paths.ctap", "auto");
}

uint64_t call_path_number(const struct scenario *scenario, const char *path, const char *field)
{
	struct gen_counts counts = { 0 };

	read_calls(&counts, scenario->json, field);

	uint64_t number = gen_counts_get(&counts, path);

	gen_counts_fini(&counts);
	return number;
}

static void expect_field(const struct scenario *scenario, const char *path, const char *field,
			 uint64_t want)
{
	uint64_t got = call_path_number(scenario, path, field);

	if (got != want)
		fail_msg("%s of %s is %" PRIu64 ", not %" PRIu64, field, path, got, want);
}

void expect_call(const struct scenario *scenario, const char *path, struct call_counts want)
{
	expect_field(scenario, path, "self", want.self);
	expect_field(scenario, path, "inclusive", want.inclusive);
	expect_field(scenario, path, "calls", want.calls);
}

uint64_t block_path_count(const struct scenario *scenario, const char *key)
{
	struct gen_counts counts = { 0 };

	read_block_paths(&counts, scenario->json);

	uint64_t count = gen_counts_get(&counts, key);

	gen_counts_fini(&counts);
	return count;
}

void expect_paths(struct scenario *scenario, const struct path_count *want)
{
	scenario_save(scenario, PERF(.switch_records = true, .stack_samples = true));
	FOR_EACH_ENGINE(engine) {
		scenario_report(scenario, CAPTURE " " HOT_PATHS " --engine %s", engine);
		for (const struct path_count *at = want; at->path; at++) {
			uint64_t got = call_path_number(scenario, at->path, "self");

			if (got != at->self)
				fail_msg("%s has %d, not %d, with %s", at->path, (int)got,
					 (int)at->self, engine);
		}
	}
}
