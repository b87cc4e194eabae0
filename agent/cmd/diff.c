/* coretap diff: what changed between two runs, and whether that should fail a build. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/cmd/commands.h"
#include "agent/host/diff/formats.h"

/* Apart from the others, so that a job can tell a slow build from a broken run. */
enum { STATUS_REGRESSED = 3, STATUS_INCOMPLETE = 4 };

struct diff_settings {
	unsigned format;
	const char *limit;
	uint64_t top;
	struct comparison_settings comparison;
};

#define DIFF(field) offsetof(struct diff_settings, field)
#define NAME_OF(name, writer) "|" name
#define WRITER_OF(name, writer) writer,

static const struct option_spec diff_options[] = {
	{ "fail-over", 0, OPTION_TEXT, DIFF(limit), "PERCENT",
	  "exit with status 3 if the whole run, or any test, grew by more than this" },
	{ "exact", 0, OPTION_FLAG, DIFF(comparison.is_exact), NULL,
	  "exit with status 4 unless both runs are complete" },
	{ "by", 0, OPTION_CHOICE, DIFF(comparison.metric), METRIC_NAMES, "what to compare" },
	{ "format", 0, OPTION_CHOICE, DIFF(format), &DIFF_FORMAT_ROWS(NAME_OF)[1],
	  "what to print" },
	{ "top", 0, OPTION_NUMBER, DIFF(top), "N", "functions to list (default 20; 0 for all)" },
	{ "mark", 0, OPTION_TEXT, DIFF(comparison.mark), "LABEL",
	  "compare only the test with this label" },
	{ 0 },
};

static bool parse_percent(const char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	return end > text && end == text + strspn(text, "0123456789.") &&
	       (!*end || !strcmp(end, "%"));
}

static int conclude(struct gate *gate, const struct diff_settings *settings)
{
	static diff_writer *const writers[] = { DIFF_FORMAT_ROWS(WRITER_OF) };
	struct error error;

	gate_judge(gate);
	if (writers[settings->format](stdout, gate, settings->top, &error))
		return log_failure(&error);
	fflush(stdout);
	if (gate->result != GATE_PASSED) {
		log_failure(&gate->reason);
		return gate->result == GATE_REGRESSED ? STATUS_REGRESSED : STATUS_INCOMPLETE;
	}
	if (gate->unproven)
		log_message("warning: the share of %s grew by %.2f points, but with so few bursts "
			    "that may be "
			    "chance; trace for longer, or with a higher --cpu-budget",
			    gate->unproven->sum.name, change_of_share(gate->unproven));
	if (gate->has_limit && compares_shares(gate->comparison))
		log_warning("this passed on shares alone, so the new build may still do more work; "
			    "see --exact");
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
	gate.has_limit = settings.limit;
	if (settings.limit && !parse_percent(settings.limit, &gate.limit))
		return log_misuse(&command_diff,
				  "--fail-over: expected a percentage such as 5%%, not \"%s\"",
				  settings.limit);
	input->wants_paths = true;
	if (comparison_make(&comparison, names.items, &settings.comparison, &error)) {
		log_failure(&error);
		status = error.code == ERROR_INCOMPLETE ? STATUS_INCOMPLETE : STATUS_FAILED;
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
