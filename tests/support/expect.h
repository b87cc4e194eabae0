/* Reads the JSON of `coretap report`, and compares it with a simulated machine's truth. */
#ifndef TESTS_SUPPORT_EXPECT_H
#define TESTS_SUPPORT_EXPECT_H

#include "tests/generator/truth.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>
#include <json-c/json.h>

/* Members by a path such as "loss.overflows". A missing one fails the test. */
struct json_object *member(struct json_object *object, const char *path);
uint64_t member_number(struct json_object *object, const char *path);
const char *member_text(struct json_object *object, const char *path);

/* Loops over the objects of an array. */
#define FOR_EACH_ITEM(item, array)                                                     \
	for (struct json_object *item##_array = (array), *(item) = NULL; item##_array; \
	     item##_array = NULL)                                                      \
		for (size_t item##_index = 0;                                          \
		     ((item) = json_object_array_get_idx(item##_array, item##_index)); \
		     item##_index++)

/* The first object in report[list] whose `key` reads as `value`, or NULL. */
struct json_object *find_item(struct json_object *report, const char *list, const char *key,
			      const char *value);

/* The instructions of the function with this name; 0 if the report has none. */
uint64_t function_instructions(struct json_object *report, const char *name);

/* The count of the edges between these addresses, in any image. */
uint64_t edge_count(struct json_object *report, uint64_t from, uint64_t to);

size_t list_length(struct json_object *report, const char *list);

/* Fails the test if any cause of loss has a count. */
void expect_no_loss(struct json_object *report);

/* Prints the first few differences, and returns whether there are none. */
bool same_counts(const char *what, const struct gen_counts *got, const struct gen_counts *want);

/* Compares the total, and every CPU, process, function, instruction and edge. */
bool matches_truth(struct json_object *report, const struct gen_truth *truth);

/* Fails the test unless `text` holds `part`, in any case: at all, or on exactly this many lines. */
void expect_text(const char *text, const char *part);
void expect_lines_with(const char *text, const char *part, unsigned lines);

#endif
