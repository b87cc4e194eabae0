/* A comparison as one JSON object. */
#include "agent/output/json.h"

#include "agent/host/diff/formats.h"
#include "agent/host/diff/kernel_part.h"
#include "agent/host/diff/work.h"
#include "agent/view/row_json.h"

static void write_counts(struct json *json, const struct sum *sum)
{
	for (enum side side = BASE; side < SIDES; side++) {
		if (sum->is_in[side])
			json_number(json, side_name(side), sum->counts[side]);
		else
			json_string(json, side_name(side), NULL);
	}
	json_signed(json, "change", (int64_t)(sum->counts[NEW] - sum->counts[BASE]));
	json_ratio(json, "ratio", sum->counts[NEW], sum->counts[BASE]);
}

static void write_share(struct json *json, const char *name, double percent)
{
	enum { PARTS_IN_A_PERCENT = 10000 };

	json_ratio(json, name, (uint64_t)(PARTS_IN_A_PERCENT * (percent < 100 ? percent : 100)),
		   100 * PARTS_IN_A_PERCENT);
}

static void write_change(struct json *json, const struct change *change)
{
	write_counts(json, &change->sum);
	write_share(json, "base_share", change->base_share);
	write_share(json, "new_share", change->new_share);
	write_share(json, "share_error", change->share_error);
}

static void write_list(struct json *json, const char *name, const struct change *changes,
		       size_t count)
{
	json_open(json, name, '[');
	for (size_t i = 0; i < count; i++) {
		json_open(json, NULL, '{');
		json_string(json, "name", changes[i].sum.name);
		write_change(json, &changes[i]);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_kernel(struct json *json, const struct comparison *comparison,
			 const struct change *whole)
{
	struct kernel_part part;

	for (enum kernel_measure measure = 0; measure < KERNEL_MEASURES; measure++) {
		if (!kernel_part_of(comparison, whole, measure, &part))
			continue;
		json_open(json, part.field, '{');
		write_counts(json, &(struct sum){ .counts = { part.counts[BASE], part.counts[NEW] },
						  .is_in = { true, true } });
		json_number(json, "noise", part.noise);
		json_close(json, '}');
	}
}

static void write_work(struct json *json, const struct comparison *comparison)
{
	struct change work;

	if (!work_of_runs(comparison, &work))
		return;
	json_open(json, "retired", '{');
	write_counts(json, &work.sum);
	json_close(json, '}');
}

static void write_parts(struct json *json, const struct comparison *comparison,
			const struct change *whole, uint64_t top)
{
	json_open(json, "command", '{');
	for (enum side side = BASE; side < SIDES; side++)
		command_json(json, side_name(side), comparison_command(comparison, whole, side));
	json_close(json, '}');
	write_kernel(json, comparison, whole);
	write_list(json, "functions", whole->functions,
		   count_changed(comparison, whole->functions, whole->function_count, top));
	if (!whole->call)
		return;
	json_open(json, "call", '{');
	json_open(json, "stack", '[');
	for (size_t i = 0; i < whole->call->sum.depth; i++)
		json_string(json, NULL,
			    names_text(&comparison->function_names, whole->call->sum.frames[i]));
	json_close(json, ']');
	write_change(json, whole->call);
	json_close(json, '}');
}

static void write_verdict(struct json *json, const struct gate *gate)
{
	static const char *const results[] = { [GATE_PASSED] = "passed",
					       [GATE_REGRESSED] = "regressed",
					       [GATE_INCOMPLETE] = "incomplete",
					       [GATE_MISSING_TESTS] = "missing_tests",
					       [GATE_UNRELATED] = "unrelated" };

	json_string(json, "result", results[gate->result]);
	json_string(json, "regression", gate->regression.text[0] ? gate->regression.text : NULL);
	json_string(json, "refusal", gate_refuses(gate) ? gate->reason.text : NULL);
	json_open(json, "common", '{');
	write_counts(json, &gate->comparison->common.sum);
	json_close(json, '}');
}

static void write_test(struct json *json, const struct gate *gate, const struct change *test,
		       uint64_t top)
{
	struct error reason;

	json_open(json, NULL, '{');
	json_string(json, "label", test->sum.test);
	write_change(json, test);
	json_boolean(json, "missing", test_is_missing(test));
	json_boolean(json, "partial", test->is_partial[BASE] || test->is_partial[NEW]);
	json_string(json, "regression",
		    gate_check_counts(gate, test, &reason) ? reason.text : NULL);
	write_parts(json, gate->comparison, test, top);
	json_close(json, '}');
}

int diff_json_write(FILE *to, const struct gate *gate, uint64_t top, struct error *error)
{
	const struct comparison *comparison = gate->comparison;
	const struct changes *tests = &comparison->changes[TEST_TOTALS],
			     *threads = &comparison->changes[TEST_THREADS];
	char buffer[BUFSIZ];
	struct json json = json_start(buffer, sizeof(buffer), to);

	(void)error;
	json_open(&json, NULL, '{');
	write_counts(&json, &comparison->total.sum);
	json_string(&json, "compares",
		    compares_shares(comparison) ? "shares" : comparison_unit(comparison));
	json_boolean(&json, "complete",
		     totals_are_complete(&comparison->runs[BASE].profile.totals) &&
			     totals_are_complete(&comparison->runs[NEW].profile.totals));
	json_open(&json, "partial", '{');
	for (enum side side = BASE; side < SIDES; side++)
		if (comparison->why_partial[side].text[0])
			json_string(&json, side_name(side), comparison->why_partial[side].text);
	json_close(&json, '}');
	json_boolean(
		&json, "audited",
		coverage_has(&comparison->runs[BASE].profile.totals.coverage, FIGURE_AUDIT) &&
			coverage_has(&comparison->runs[NEW].profile.totals.coverage, FIGURE_AUDIT));
	write_work(&json, comparison);
	write_verdict(&json, gate);
	json_open(&json, "tests", '[');
	for (size_t i = 0; i < tests->count; i++)
		write_test(&json, gate, &tests->items[i], top);
	json_close(&json, ']');
	write_list(&json, "threads", threads->items,
		   count_changed(comparison, threads->items, threads->count, top));
	write_parts(&json, comparison, &comparison->total, top);
	json_end_line(&json);
	return 0;
}
