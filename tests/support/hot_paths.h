/* Compares a report's call paths, block paths and branches with a simulated machine's truth. */
#ifndef TESTS_SUPPORT_HOT_PATHS_H
#define TESTS_SUPPORT_HOT_PATHS_H

#include "tests/support/scenario.h"

/* The arguments that add those lists, and loops, to a report. */
#define HOT_PATHS "--view all"

struct call_counts {
	uint64_t self, inclusive, calls;
};

#define CALL(...) ((struct call_counts){ __VA_ARGS__ })

/* Each prints the first few differences. */
bool matches_call_paths(struct json_object *report, const struct gen_truth *truth);
bool matches_block_paths(struct json_object *report, const struct gen_truth *truth);
bool matches_branches(struct json_object *report, const struct gen_truth *truth);

/* Checks all that, and the counts, from each engine and lastly through a recording. */
void check_hot_paths(struct scenario *scenario, const char *arguments);

/* For the last report. `path` is function names joined with ';', outermost first. */
uint64_t call_path_number(const struct scenario *scenario, const char *path, const char *field);
void expect_call(const struct scenario *scenario, const char *path, struct call_counts want);

struct path_count {
	const char *path;
	uint64_t self;
};

/* Saves the capture. With each engine, these paths must have these instructions of their own. */
void expect_paths(struct scenario *scenario, const struct path_count *want);

#define EXPECT_PATHS(scenario, ...) \
	expect_paths(scenario, (const struct path_count[]){ __VA_ARGS__, { 0 } })

/* How often a block path ran in the last report, by a key as in struct gen_truth. */
uint64_t block_path_count(const struct scenario *scenario, const char *key);

#endif
