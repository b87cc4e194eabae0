/* coretap annotate: a function's code and source, with how often each instruction ran. */
#include <stdio.h>
#include <stdlib.h>

#include "agent/cmd/commands.h"
#include "agent/host/code/annotation_text.h"
#include "agent/host/code/function_name.h"
#include "agent/report/collector.h"
#include "agent/report/filter.h"
#include "agent/report/input.h"
#include "agent/view/diagnosis.h"

struct annotate {
	const char *function;
	bool shows_all, has_warned_of_objdump;
	struct input_settings input;
	struct filter filter;
	struct collector collector;
	struct binaries binaries;
	struct source_search sources;
};

#define ANNOTATE(field) offsetof(struct annotate, field)

static const struct option_spec annotate_options[] = {
	{ "function", 0, OPTION_TEXT, ANNOTATE(function), "NAME",
	  "the function, as a list shows it, with its overloads (default: the hottest)" },
	{ "all", 0, OPTION_FLAG, ANNOTATE(shows_all), NULL,
	  "also list long stretches that never ran" },
	{ "mark", 0, OPTION_TEXT, ANNOTATE(filter.mark), "LABEL",
	  "count only the test with this label" },
	{ "source-dir", 0, OPTION_PATHS, ANNOTATE(input.decode.source_dirs), "DIR",
	  "also show source text from files under DIR; may be repeated" },
	{ "duration", 0, OPTION_DURATION, ANNOTATE(input.duration_ns), "SECONDS",
	  "listen to an agent for this long (default: until it ends, or Ctrl-C)" },
	{ .name = "" },
};

static void print_line(void *context, const char *line, bool is_heading)
{
	(void)context;
	(void)is_heading;
	puts(line);
}

static int print_function(struct annotate *annotate, uint64_t function, struct error *error)
{
	const struct profile *profile = &annotate->collector.profile;
	struct annotation annotation = { 0 };

	if (annotation_update(&annotation, profile, function, &annotate->binaries,
			      &annotate->sources, error))
		return -1;
	annotation_print(&annotation, profile, annotate->shows_all, print_line, NULL);
	if (!annotation.has_text && !annotate->has_warned_of_objdump) {
		log_warning(annotation.text_problem.text);
		annotate->has_warned_of_objdump = true;
	}
	annotation_fini(&annotation);
	return 0;
}

static int print_functions(struct annotate *annotate, struct error *error)
{
	const struct profile *profile = &annotate->collector.profile;
	const char *wanted = annotate->function, *similar = NULL;
	size_t count, shown = 0;
	const struct top_k_row **rows =
		profile_heaviest(profile, PROFILE_FUNCTIONS, wanted ? 0 : 1, &count);
	int result = rows ? 0 : fail(error, "out of memory");

	for (size_t i = 0; !result && i < count && rows[i]->weight; i++) {
		const struct function_info *function = function_info_of(rows[i]);
		struct function_name name = { function->is_unnamed ? "" : function->name,
					      profile_image(profile, function->image)->path,
					      function->start };

		if (!wanted || function_name_matches(&name, wanted)) {
			fputs(shown++ ? "\n" : "", stdout);
			result = print_function(annotate, entry_id(rows[i]), error);
		} else if (!similar && strcasestr(function->name, wanted)) {
			similar = function->name;
		}
	}
	free(rows);
	if (result || shown)
		return result;
	if (!wanted)
		return fail(error, "the input has totals, but none of its detail could be read");
	if (similar)
		return fail(error, "no function \"%s\" ran, but \"%s\" did", wanted, similar);
	return fail(error,
		    "no function \"%s\" ran; one that was inlined is part of its callers, "
		    "and a stripped board's names need --sysroot",
		    wanted);
}

static int read_and_print(struct annotate *annotate, const struct operands *inputs,
			  struct error *error)
{
	struct collector *collector = &annotate->collector;

	annotate->input.wants_paths = true;
	annotate->sources.settings = &annotate->input.decode;
	if (binaries_init(&annotate->binaries, &annotate->input.decode, error))
		return -1;
	annotate->binaries.warn = log_warning;
	if (collector_init(collector, input_spare_memory(&annotate->input), DETAIL_ALL, error))
		return -1;
	for (struct operands left = *inputs; left.count;)
		if (input_read_next(&left, &annotate->input,
				    filter_start(&annotate->filter, &collector->consumer), error))
			return -1;
	if (filter_check(&annotate->filter, &collector->profile, error) ||
	    diagnosis_check(&collector->profile, error))
		return -1;
	diagnosis_warn_of_loss(&collector->profile);
	return print_functions(annotate, error);
}

static int run(int argc, char **argv)
{
	struct annotate annotate = { .input = input_defaults() };
	const struct option_group groups[] = { { annotate_options, &annotate },
					       { decode_options, &annotate.input.decode },
					       { capture_options, &annotate.input.capture },
					       { client_options, &annotate.input.client },
					       { 0 } };
	struct operands inputs;
	struct error error;
	int status;

	if (!options_parse(&command_annotate, groups, argc, argv, &inputs, &status))
		return status;
	status = read_and_print(&annotate, &inputs, &error) ? log_failure(&error) : STATUS_OK;
	if (source_text_left_out(&annotate.sources, &error))
		log_warning(error.text);
	profile_fini(&annotate.collector.profile);
	binaries_fini(&annotate.binaries);
	return status;
}

const struct command command_annotate = {
	.name = "annotate",
	.operands = "INPUT...",
	.min_operands = 1,
	.max_operands = INT_MAX,
	.description =
		"Prints a function's disassembly and source, with each instruction's count, "
		"the cycles, the share taken of each branch, and the hot paths. The inputs "
		"are those of report. It runs $OBJDUMP, or an objdump for Arm that it finds.",
	.example = "coretap annotate run.ctap --sysroot rootfs --function parse_frame",
	.run = run,
};
