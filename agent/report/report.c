/* coretap report: one profile, as a table or as JSON. */
#include <string.h>

#include "agent/report/input.h"
#include "agent/view/report_json.h"
#include "agent/view/table.h"
#include "agent/view/verdict.h"
#include "decode/base/bytes.h"

enum format { FORMAT_TABLE, FORMAT_JSON };

struct report_settings {
	unsigned format;
	struct view_settings view;
	struct input_settings input;
};

#define REPORT(field) offsetof(struct report_settings, field)

static const struct option_spec report_options[] = {
	{ "format", 0, OPTION_CHOICE, REPORT(format), "table|json", "what to print" },
	{ "view", 0, OPTION_CHOICE, REPORT(view.view), VIEW_NAMES, "which lists to print" },
	{ "top", 0, OPTION_NUMBER, REPORT(view.top), "N",
	  "rows in each list (default 20; 0 for all)" },
	{ "duration", 0, OPTION_DURATION, REPORT(input.duration_ns), "SECONDS",
	  "listen to an agent for this long (default: until it ends, or Ctrl-C)" },
	{ 0 },
};

/* Passes rows on to the profile, and shows each warning as it first comes. */
struct collector {
	struct row_sink sink;
	struct profile profile;
};

static void collect(struct row_sink *sink, const struct row *row)
{
	struct profile *profile = &CONTAINER_OF(sink, struct collector, sink)->profile;

	if (row->type == ROW_WARNING &&
	    !tally_find(&profile->tables[PROFILE_WARNINGS], row->warning, strlen(row->warning) + 1))
		say_warning(row->warning);
	profile->sink.put(&profile->sink, row);
}

static int write_report(struct collector *collector, const struct operands *inputs,
			const struct report_settings *settings, struct error *error)
{
	const struct profile *profile = &collector->profile;

	for (int i = 0; i < inputs->count; i++)
		if (input_read(inputs->items[i], &settings->input, &collector->sink, error))
			return -1;
	if (settings->format != FORMAT_TABLE)
		verdict_warn_of_loss(profile);
	if ((settings->format == FORMAT_TABLE ? table_write : report_json_write)(
		    stdout, profile, &settings->view, error))
		return -1;
	return verdict_check(profile, error);
}

static int run(int argc, char **argv)
{
	struct report_settings settings = { .view.top = 20, .input = input_defaults() };
	const struct option_group groups[] = { { report_options, &settings },
					       { decode_options, &settings.input.decode },
					       { capture_options, &settings.input.capture },
					       { client_options, &settings.input.client },
					       { 0 } };
	struct collector collector = { .sink.put = collect };
	struct operands operands;
	struct error error;
	int status;

	if (!options_parse(&command_report, groups, argc, argv, &operands, &status))
		return status;
	settings.input.wants_paths =
		view_shows(&settings.view, VIEW_CALLS) || view_shows(&settings.view, VIEW_PATHS);
	if (profile_init(&collector.profile,
			 min_size(SIZE_MAX, settings.input.decode.memory / 100 *
						    (100 - INPUT_MEMORY_PERCENT)),
			 settings.input.wants_paths ? DETAIL_ALL : DETAIL_BLOCKS, &error))
		return say_failure(&error);
	status = write_report(&collector, &operands, &settings, &error) ? say_failure(&error)
									: STATUS_OK;
	profile_fini(&collector.profile);
	return status;
}

const struct command command_report = {
	.name = "report",
	.operands = "INPUT...",
	.min_operands = 1,
	.max_operands = INT_MAX,
	.description =
		"Prints one profile of all its inputs. Each is a capture, a recording, or an "
		"agent's address (HOST:PORT or unix:PATH).",
	.example = "coretap report perf.data --sysroot rootfs --view calls",
	.run = run,
};
