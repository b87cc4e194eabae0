/* A comparison as a page with a differential flame graph: page.html and page.js. */
#include <stdlib.h>

#include "agent/host/diff/formats.h"
#include "agent/host/diff/summary.h"
#include "agent/host/page/frames.h"
#include "agent/host/page/page.h"
#include "decode/base/bytes.h"

PAGE_EMBED(diff_page_body, "agent/host/diff/page.html");
PAGE_EMBED(diff_page_script, "agent/host/diff/page.js");

/* Where shares are compared, the page works them out from the estimates. */
static const uint64_t *numbers_of(const struct comparison *comparison, const struct sum *sum)
{
	return compares_shares(comparison) ? sum->estimates : sum->counts;
}

static void write_counts(struct json *json, const struct comparison *comparison,
			 const struct sum *sum)
{
	for (enum side side = BASE; side < SIDES; side++) {
		if (sum->is_in[side])
			json_number(json, NULL, numbers_of(comparison, sum)[side]);
		else
			json_string(json, NULL, NULL);
	}
}

/* A change is [name, base, new, why it fails, the path that grew most, is a missing test]. */
static void write_list(struct json *json, const struct gate *gate, const char *name,
		       const struct change *changes, size_t count)
{
	char path[NAME_MAX_BYTES];
	struct error reason;

	json_open(json, name, '[');
	for (const struct change *change = changes; count--; change++) {
		bool is_test = !*change->sum.name;

		json_open(json, NULL, '[');
		json_string(json, NULL, is_test ? change->sum.test : change->sum.name);
		write_counts(json, gate->comparison, &change->sum);
		json_string(json, NULL,
			    is_test && gate_check_counts(gate, change, &reason) ? reason.text
										: NULL);
		json_string(json, NULL,
			    change->call ? comparison_path(path, gate->comparison, change->call)
					 : NULL);
		json_boolean(json, NULL, *change->sum.test && test_is_missing(change));
		json_close(json, ']');
	}
	json_close(json, ']');
}

/* Writes the frames of a call path that the path before it, in sorted order, has not written. */
static void write_call(struct frame_writer *writer, const struct comparison *comparison,
		       const struct sum *call, const struct sum *before)
{
	static const uint64_t nothing[SIDES];
	size_t shared = 0;

	while (shared < min64(call->depth, before->depth) &&
	       call->frames[shared] == before->frames[shared])
		shared++;
	for (size_t i = shared; i < call->depth; i++)
		frames_add(writer,
			   &(struct frame){
				   .depth = i + 1,
				   .name = names_text(&comparison->function_names, call->frames[i]),
				   .counts = i + 1 == call->depth ? numbers_of(comparison, call)
								  : nothing });
}

/* A tree is [test, frames], with "" for the whole run. `calls` must be sorted. */
static int write_trees(struct json *json, const struct comparison *comparison,
		       const struct sum **calls, size_t count, struct error *error)
{
	struct frame_writer writer = { .json = json, .columns = SIDES };

	json_open(json, "trees", '[');
	for (size_t i = 0; i < count;) {
		struct sum before = { .test = calls[i]->test };

		json_open(json, NULL, '[');
		json_string(json, NULL, before.test);
		json_open(json, NULL, '[');
		for (; i < count; i++) {
			struct sum call = *calls[i];

			if (strcmp(call.test, before.test) != 0)
				break;
			write_call(&writer, comparison, &call, &before);
			before = call;
		}
		json_close(json, ']');
		json_close(json, ']');
	}
	json_close(json, ']');
	return frames_finish(&writer, error);
}

/* By test, and then so that call paths with the same outer frames are together. */
static int compare_calls(const void *left, const void *right)
{
	const struct sum *a = *(const struct sum *const *)left,
			 *b = *(const struct sum *const *)right;
	int order = strcmp(a->test, b->test);

	if (!order)
		order = memcmp(a->frames, b->frames,
			       min_size(a->depth, b->depth) * sizeof(*a->frames));
	return order ? order : compare64(a->depth, b->depth);
}

static void write_verdict(struct json *json, const struct gate *gate)
{
	char limit[64];

	snprintf(limit, sizeof(limit), "%g%s", gate->limit,
		 compares_shares(gate->comparison) ? " points" : "%");
	json_string(json, "limit", gate->has_limit ? limit : NULL);
	json_string(json, "refusal", gate_refuses(gate) ? gate->reason.text : NULL);
	json_string(json, "regression", gate->regression.text);
	json_string(json, "unproven", gate->unproven ? gate->unproven->sum.name : NULL);
}

static void write_summary(struct json *json, const struct gate *gate, uint64_t top)
{
	const struct comparison *comparison = gate->comparison;
	const struct changes *tests = &comparison->changes[TEST_TOTALS];
	const struct change *total = &comparison->total;

	json_string(json, "base", comparison->names[BASE]);
	json_string(json, "new", comparison->names[NEW]);
	json_string(json, "mark", comparison->settings->mark);
	json_string(json, "unit", comparison_unit(comparison));
	write_verdict(json, gate);
	json_string(json, "caveat", diff_summary_caveat(comparison));
	json_open(json, "error_scales", '[');
	for (enum side side = BASE; side < SIDES; side++)
		json_fraction(json, NULL, profile_error_scale(&comparison->runs[side].profile));
	json_close(json, ']');
	json_open(json, "partial", '{');
	for (enum side side = BASE; side < SIDES; side++)
		if (comparison->why_partial[side].text[0])
			json_string(json, side_name(side), comparison->why_partial[side].text);
	json_close(json, '}');
	write_list(json, gate, "run", total, 1);
	write_list(json, gate, "common", &comparison->common, comparison->common_rows ? 1 : 0);
	json_number(json, "missing_tests", comparison->missing_tests);
	json_number(json, "added_tests", comparison->added_tests);
	write_list(json, gate, "tests", tests->items, tests->count);
	write_list(json, gate, "functions", total->functions,
		   count_changed(comparison, total->functions, total->function_count, top));
}

int diff_html_write(FILE *to, const struct gate *gate, uint64_t top, struct error *error)
{
	const struct changes *changes = &gate->comparison->changes[TEST_CALLS];
	const struct sum **calls = calloc(changes->count + 1, sizeof(const struct sum *));
	struct page page;
	int result =
		calls ? page_begin(&page, to, diff_page_body, error) : fail(error, "out of memory");

	if (!result) {
		for (size_t i = 0; i < changes->count; i++)
			calls[i] = &changes->items[i].sum;
		qsort(calls, changes->count, sizeof(const struct sum *), compare_calls);
		write_summary(&page.json, gate, top);
		result = write_trees(&page.json, gate->comparison, calls, changes->count, error);
		page_end(&page, (const char *const[]){ diff_page_script, NULL });
	}
	free(calls);
	return result;
}
