/* coretap diff: what changed between two runs, and whether that should fail a build. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/cmd/commands.h"
#include "agent/host/diff/print.h"

/* Apart from the others, so that a job can tell a slow build from a broken run. */
enum { STATUS_REGRESSED = 3 };

struct diff_settings {
	unsigned is_json;
	const char *limit, *mark;
	uint64_t top;
	struct input_settings input;
};

#define DIFF(field) offsetof(struct diff_settings, field)

static const struct option_spec diff_options[] = {
	{ "fail-over", 0, OPTION_TEXT, DIFF(limit), "PERCENT",
	  "exit with status 3 if the whole run, or any test, grew by more than this" },
	{ "format", 0, OPTION_CHOICE, DIFF(is_json), "table|json", "what to print" },
	{ "top", 0, OPTION_NUMBER, DIFF(top), "N", "functions to list (default 20; 0 for all)" },
	{ "mark", 0, OPTION_TEXT, DIFF(mark), "LABEL", "compare only the test with this label" },
	{ 0 },
};

static bool parse_percent(const char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	return end > text && end == text + strspn(text, "0123456789.") &&
	       (!*end || !strcmp(end, "%"));
}

static bool has_grown(const struct change *change, double limit)
{
	return change->counts[BASE] && change_percent(change) > limit;
}

static void describe_growth(const struct comparison *comparison, const struct change *whole,
			    double limit, struct error *regression)
{
	const struct changes *functions =
		&comparison->changes[*whole->test ? CHANGES_TEST_FUNCTIONS : CHANGES_FUNCTIONS];
	const struct change *worst = NULL;

	for (const struct change *at = functions->items; at < functions->items + functions->count;
	     at++)
		if (!strcmp(at->test, whole->test) &&
		    change_growth(at) > (worst ? change_growth(worst) : 0))
			worst = at;
	error_set(regression, "instructions grew by %.2f%%, which is over the limit of %g%%%s%s",
		  change_percent(whole), limit, worst ? "; most in " : "",
		  worst ? worst->function : "");
	if (*whole->test)
		error_prefix(regression, "test \"%s\"", whole->test);
}

/* What a partial new run lacks can only add to it, so its growth over a whole base is real. */
static bool find_growth(const struct comparison *comparison, double limit, struct error *regression)
{
	const struct changes *tests = &comparison->changes[CHANGES_TESTS];
	const struct change *grown =
		has_grown(&comparison->total, limit) ? &comparison->total : NULL;

	for (size_t i = tests->count; i--;)
		grown = has_grown(&tests->items[i], limit) ? &tests->items[i] : grown;
	if (!grown || comparison->partial[BASE].text[0])
		return false;
	describe_growth(comparison, grown, limit, regression);
	return true;
}

static bool find_shift(const struct comparison *comparison, double limit, struct error *regression)
{
	const struct changes *functions = &comparison->changes[CHANGES_FUNCTIONS];

	for (size_t i = 0; compares_shares(comparison) && i < functions->count; i++) {
		const struct change *change = &functions->items[i];

		if (change_of_share(change) <= limit)
			continue;
		error_set(regression,
			  "a share grew by %.2f points, which is over the limit of %g: that of %s",
			  change_of_share(change), limit, change->function);
		return true;
	}
	return false;
}

static int conclude(const struct comparison *comparison, const struct diff_settings *settings,
		    double limit)
{
	struct error regression;
	bool has_regressed = settings->limit && (find_growth(comparison, limit, &regression) ||
						 find_shift(comparison, limit, &regression));

	if (settings->is_json)
		comparison_print_json(comparison, settings->top,
				      has_regressed ? regression.text : NULL);
	else
		comparison_print_table(comparison, settings->top);
	if (!has_regressed)
		return STATUS_OK;
	fflush(stdout);
	log_failure(&regression);
	return STATUS_REGRESSED;
}

static int run(int argc, char **argv)
{
	struct diff_settings settings = { .top = 20, .input = input_defaults() };
	const struct option_group groups[] = { { diff_options, &settings },
					       { decode_options, &settings.input.decode },
					       { capture_options, &settings.input.capture },
					       { client_options, &settings.input.client },
					       { 0 } };
	struct comparison comparison;
	struct operands names;
	struct error error;
	double limit = 0;
	int status;

	if (!options_parse(&command_diff, groups, argc, argv, &names, &status))
		return status;
	if (settings.limit && !parse_percent(settings.limit, &limit))
		return log_misuse(&command_diff,
				  "--fail-over: expected a percentage such as 5%%, not \"%s\"",
				  settings.limit);
	status = comparison_make(&comparison, names.items, settings.mark, &settings.input, &error)
			 ? log_failure(&error)
			 : conclude(&comparison, &settings, limit);
	comparison_fini(&comparison);
	return status;
}

const struct command command_diff = {
	.name = "diff",
	.operands = "BASE NEW",
	.min_operands = 2,
	.max_operands = 2,
	.description =
		"Shows how the instruction counts changed: overall, by test and by function. "
		"Each run is a recording, a folder of recordings, or a capture.",
	.example = "coretap diff main.ctap branch.ctap --sysroot rootfs --fail-over 5%",
	.run = run,
};
