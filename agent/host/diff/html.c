/* A comparison as a page with a differential flame graph: page.html and page.js. */
#include <stdlib.h>

#include "agent/host/diff/formats.h"
#include "agent/host/page/page.h"
#include "decode/base/bytes.h"

PAGE_EMBED(diff_page_body, "agent/host/diff/page.html");
PAGE_EMBED(diff_page_script, "agent/host/diff/page.js");

/* So that the page opens at once. These are the heaviest, of the whole run and of its tests. */
enum { MAX_CALLS = 20000 };

static void write_counts(struct json *json, const struct sum *sum)
{
	for (enum side side = BASE; side < SIDES; side++) {
		if (sum->is_in[side])
			json_number(json, NULL, sum->counts[side]);
		else
			json_string(json, NULL, NULL);
	}
}

/* Each is [name, base, new, why it fails, the call path that grew most]. */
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
		write_counts(json, &change->sum);
		json_string(json, NULL,
			    is_test && gate->result == GATE_REGRESSED &&
					    gate_check_counts(gate, change, &reason)
				    ? reason.text
				    : NULL);
		json_string(json, NULL,
			    change->call ? comparison_path(path, gate->comparison, change->call)
					 : NULL);
		json_close(json, ']');
	}
	json_close(json, ']');
}

/* Each is [test, base, new, frames shared with the row before, the other frames...]. */
static void write_calls(struct json *json, const struct run_sums *sums,
			const struct top_k_row **rows, size_t count)
{
	struct sum before = { 0 };

	json_open(json, "calls", '[');
	for (size_t i = 0; i < count; i++) {
		struct sum sum = sum_in(SUMS_CALLS, rows[i]);
		size_t shared = 0;

		while (shared < min64(sum.depth, before.depth) &&
		       sum.frames[shared] == before.frames[shared])
			shared++;
		json_open(json, NULL, '[');
		json_string(json, NULL, sum.test);
		write_counts(json, &sum);
		json_number(json, NULL, shared);
		for (; shared < sum.depth; shared++)
			json_string(json, NULL, run_sums_name(sums, sum.frames[shared]));
		json_close(json, ']');
		before = sum;
	}
	json_close(json, ']');
}

static int compare_keys(const void *left, const void *right)
{
	const struct top_k_row *a = *(const struct top_k_row *const *)left,
			       *b = *(const struct top_k_row *const *)right;
	int order = memcmp(top_k_key(a), top_k_key(b), min_size(a->key_size, b->key_size));

	return order ? order : compare64(a->key_size, b->key_size);
}

static void write_summary(struct json *json, const struct gate *gate, uint64_t top)
{
	const struct comparison *comparison = gate->comparison;
	const struct changes *tests = &comparison->changes[SUMS_TESTS];
	const struct change *total = &comparison->total;

	json_string(json, "unit", comparison_unit(comparison));
	json_string(json, "failure", gate->result == GATE_PASSED ? NULL : gate->reason.text);
	json_string(json, "caveat", compares_shares(comparison) ? SHARES_CAVEAT : NULL);
	json_open(json, "partial", '{');
	for (enum side side = BASE; side < SIDES; side++)
		if (comparison->partial[side].text[0])
			json_string(json, side_name(side), comparison->partial[side].text);
	json_close(json, '}');
	write_list(json, gate, "run", total, 1);
	write_list(json, gate, "tests", tests->items, tests->count);
	write_list(json, gate, "functions", total->functions,
		   count_changed(comparison, total->functions, total->function_count, top));
}

int diff_html_write(FILE *to, const struct gate *gate, uint64_t top, struct error *error)
{
	const struct run_sums *sums = &gate->comparison->sums;
	const struct top_k_row **rows = calloc(MAX_CALLS, sizeof(const struct top_k_row *));
	struct page page;
	int result =
		rows ? page_begin(&page, to, diff_page_body, error) : fail(error, "out of memory");

	if (!result) {
		size_t count = top_k_heaviest(&sums->tables[SUMS_CALLS], rows, MAX_CALLS);

		qsort(rows, count, sizeof(const struct top_k_row *), compare_keys);
		write_summary(&page.json, gate, top);
		write_calls(&page.json, sums, rows, count);
		page_end(&page, (const char *const[]){ diff_page_script, NULL });
	}
	free(rows);
	return result;
}
