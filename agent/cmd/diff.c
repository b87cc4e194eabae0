/* coretap diff: what changed between two runs, and whether that should fail a build. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/cmd/commands.h"
#include "agent/host/diff/common_part.h"
#include "agent/host/diff/formats.h"
#include "agent/output/output_file.h"

/* Apart from the others, so that a job can tell a slow build from a broken run. */
enum { STATUS_REGRESSED = 3, STATUS_REFUSED = 4 };

struct diff_settings {
	unsigned format;
	const char *limit, *output;
	bool allows_missing;
	uint64_t top;
	struct comparison_settings comparison;
};

#define DIFF(field) offsetof(struct diff_settings, field)
#define NAME_OF(name, writer) "|" name
#define WRITER_OF(name, writer) writer,

static const struct option_spec diff_options[] = {
	{ "fail-over", 0, OPTION_TEXT, DIFF(limit), "PERCENT",
	  "exit with status 3 if a test or the run grew by more, and 4 if a test is missing" },
	{ "allow-missing", 0, OPTION_FLAG, DIFF(allows_missing), NULL,
	  "accept a NEW that lacks tests of BASE, or whose commands fail" },
	{ "exact", 0, OPTION_FLAG, DIFF(comparison.is_exact), NULL,
	  "exit with status 4 unless both runs are complete" },
	{ "by", 0, OPTION_CHOICE, DIFF(comparison.metric), METRIC_NAMES, "what to compare" },
	{ "format", 0, OPTION_CHOICE, DIFF(format), &DIFF_FORMAT_ROWS(NAME_OF)[1],
	  "what to print" },
	{ "output", 'o', OPTION_PATH, DIFF(output), "FILE", "write to FILE" },
	{ "top", 0, OPTION_NUMBER, DIFF(top), "N", "functions to list (default 20; 0 for all)" },
	{ "mark", 0, OPTION_TEXT, DIFF(comparison.mark), "LABEL",
	  "compare only the test with this label" },
	{ .name = "" },
};

static bool parse_percent(const char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	return end > text && end == text + strspn(text, "0123456789.") &&
	       (!*end || !strcmp(end, "%"));
}

struct verdict {
	const struct gate *gate;
	const struct diff_settings *settings;
};

static int print_verdict(void *context, FILE *to, struct error *error)
{
	static diff_writer *const writers[] = { DIFF_FORMAT_ROWS(WRITER_OF) };
	const struct verdict *verdict = context;

	return writers[verdict->settings->format](to, verdict->gate, verdict->settings->top, error);
}

/* Says what a pass does not prove. */
static void warn_of_weak_pass(const struct gate *gate)
{
	const struct comparison *comparison = gate->comparison;

	if (gate->unproven)
		log_message("warning: the share of %s grew by %.2f points, but with so few bursts "
			    "that may be chance; trace for longer, or with a higher --cpu-budget",
			    gate->unproven->sum.name, change_of_share(gate->unproven));
	if (compares_shares(comparison))
		log_warning(
			"functions were compared on shares alone, so one may still do more work; "
			"see --exact");
	if (comparison->changes[TEST_TOTALS].count && !comparison->common_tests)
		log_warning("no test is in both runs, so none was compared");
}

static void warn_of_no_audit(const struct comparison *comparison)
{
	for (enum side side = BASE; comparison->settings->is_exact && side < SIDES; side++)
		if (!coverage_has(&comparison->runs[side].profile.totals.coverage, FIGURE_AUDIT))
			log_message(
				"warning: the %s run was not audited by the cores' counters, so a "
				"loss that nothing flagged would go unseen",
				side_name(side));
}

static int conclude(struct gate *gate, const struct diff_settings *settings)
{
	struct verdict verdict = { gate, settings };
	struct error error;

	gate_judge(gate);
	if (settings->output && strcmp(settings->output, "-") != 0
		    ? output_file_print(settings->output, print_verdict, &verdict, &error)
		    : print_verdict(&verdict, stdout, &error))
		return log_failure(&error);
	fflush(stdout);
	if (gate->regression.text[0])
		log_failure(&gate->regression);
	if (gate_refuses(gate)) {
		log_failure(&gate->reason);
		return STATUS_REFUSED;
	}
	warn_of_no_audit(gate->comparison);
	if (gate->result == GATE_REGRESSED)
		return STATUS_REGRESSED;
	if (gate->has_limit)
		warn_of_weak_pass(gate);
	return STATUS_OK;
}

static int run(int argc, char **argv)
{
	struct diff_settings settings = { .top = 20, .comparison.input = input_defaults() };
	struct input_settings *input = &settings.comparison.input;
	const struct option_group groups[] = { { diff_options, &settings },
					       { decode_options, &input->decode },
					       { capture_options, &input->capture },
					       { client_options, &input->client },
					       { 0 } };
	struct comparison comparison;
	struct gate gate = { .comparison = &comparison };
	struct operands names;
	struct error error;
	int status;

	if (!options_parse(&command_diff, groups, argc, argv, &names, &status))
		return status;
	gate.has_limit = settings.comparison.mark_may_be_absent = settings.limit;
	gate.allows_missing = settings.allows_missing;
	if (settings.limit && !parse_percent(settings.limit, &gate.limit))
		return log_misuse(&command_diff,
				  "--fail-over: expected a percentage such as 5%%, not \"%s\"",
				  settings.limit);
	if (output_file_is(settings.output, names.items[BASE]) ||
	    output_file_is(settings.output, names.items[NEW]))
		return log_misuse(&command_diff, "the output would replace an input");
	input->wants_paths = true;
	if (comparison_make(&comparison, names.items, &settings.comparison, &error) ||
	    common_part_find(&comparison, &error)) {
		log_failure(&error);
		status = error.code == ERROR_INCOMPLETE ? STATUS_REFUSED : STATUS_FAILED;
	} else {
		status = conclude(&gate, &settings);
	}
	comparison_fini(&comparison);
	return status;
}

const struct command command_diff = {
	.name = "diff",
	.operands = "BASE NEW",
	.min_operands = 2,
	.max_operands = 2,
	.description = "Shows how the instruction counts changed: overall, and by test, thread and "
		       "function. "
		       "Each run is a recording, a folder of recordings, or a capture.",
	.example = "coretap diff main.ctap branch.ctap --exact --fail-over 5%",
	.run = run,
};
