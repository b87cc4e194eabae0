/* coretap report: one profile, as a table or in an export format. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "agent/cmd/commands.h"
#include "agent/output/output_file.h"
#include "agent/report/collector.h"
#include "agent/report/filter.h"
#include "agent/report/host_tools.h"
#include "agent/report/input.h"
#include "agent/view/diagnosis.h"
#include "agent/view/report_json.h"
#include "agent/view/table.h"
#include "agent/view/timing_table.h"

enum { TIMELINE_SPANS = 500000 };

#define REPORT(field) offsetof(struct report_settings, field)

static const struct option_spec report_options[] = {
	{ "format", 0, OPTION_CHOICE, REPORT(format), FORMAT_NAMES, "what to write" },
	{ "output", 'o', OPTION_PATH, REPORT(output), "FILE", "write to FILE" },
	{ "view", 0, OPTION_CHOICE, REPORT(view.view), REPORT_VIEW_NAMES, "which lists to print" },
	{ "top", 0, OPTION_NUMBER, REPORT(view.top), "N",
	  "rows in each list (default 20; 0 for all)" },
	{ "by", 0, OPTION_CHOICE, REPORT(view.metric), METRIC_NAMES, "what to count and rank by" },
	{ "threads", 0, OPTION_FLAG, REPORT(view.by_thread), NULL,
	  "start each call path with its process and thread" },
	{ "image", 0, OPTION_TEXT, REPORT(image), "PATH",
	  "the binary for coverage, autofdo, llvm and bolt: its path or name on the board, or "
	  "the host's copy" },
	{ "function", 0, OPTION_TEXT, REPORT(function), "NAME",
	  "with --view coverage, list only this function, with all its branches and tests" },
	{ "incident", 0, OPTION_NUMBER, REPORT(incident), "N",
	  "show this incident, as a table, json or perfetto" },
	{ "from", 0, OPTION_DURATION, REPORT(from_ns), "SECONDS",
	  "start a capture's perfetto timeline at this time, as \"samples\" prints it" },
	{ "to", 0, OPTION_DURATION, REPORT(to_ns), "SECONDS", "end it at this time" },
	{ "source-dir", 0, OPTION_PATHS, REPORT(input.decode.source_dirs), "DIR",
	  "also show source text from files under DIR; may be repeated" },
	{ "duration", 0, OPTION_DURATION, REPORT(input.duration_ns), "SECONDS",
	  "listen to an agent for this long (default: until it ends, or Ctrl-C)" },
	{ "mark", 0, OPTION_TEXT, REPORT(mark), "LABEL", "count only the test with this label" },
	{ .name = "" },
};

struct report {
	struct report_settings settings;
	struct owner_settings owner;
	struct timing_options timing;
	struct filter filter;
	struct collector collector; /* its observer is the export, if there is one */
};

static bool is_export(const struct report_settings *settings)
{
	return !format_has(settings->format, FOLLOWS_VIEW) || settings->view.view == VIEW_LINES ||
	       report_shows_coverage(settings);
}

static bool needs_paths(const struct report_settings *settings)
{
	if (!format_has(settings->format, FOLLOWS_VIEW))
		return format_has(settings->format, NEEDS_PATHS);
	/* A table has the hottest call paths under its functions. */
	return (settings->format == FORMAT_TABLE && view_shows(&settings->view, VIEW_FUNCTIONS)) ||
	       view_shows(&settings->view, VIEW_CALLS) || view_shows(&settings->view, VIEW_PATHS);
}

static bool needs_blocks(const struct report_settings *settings)
{
	if (!format_has(settings->format, FOLLOWS_VIEW))
		return format_has(settings->format, NEEDS_BLOCKS);
	return settings->view.view != VIEW_FUNCTIONS && settings->view.view != VIEW_CALLS;
}

static unsigned detail_for(const struct report_settings *settings)
{
	bool has_threads = format_has(settings->format, SHOWS_THREADS) ||
			   (settings->view.by_thread && settings->format != FORMAT_CALLGRIND);

	return DETAIL_LATENCY | DETAIL_INCIDENTS |
	       (report_shows_coverage(settings) ? DETAIL_TESTS : 0) |
	       (settings->format == FORMAT_HTML ? DETAIL_EVERY_CALL : 0) |
	       (settings->input.wants_paths ? DETAIL_ALL : DETAIL_BLOCKS) |
	       (settings->input.wants_paths && has_threads ? DETAIL_THREADS : 0);
}

/* Returns what is wrong with the options together, or NULL. */
static const char *find_mistake(const struct report *report)
{
	const struct report_settings *settings = &report->settings;

	if (is_export(settings) && !host_exporter)
		return "this build has only the formats table and json, without --view lines or "
		       "coverage; the others need CONFIG_HOST_TOOLS";
	if (settings->image && !format_has(settings->format, FOR_ONE_IMAGE) &&
	    !report_shows_coverage(settings))
		return "--image is for the formats lcov, cobertura, autofdo, autofdo-offsets, llvm "
		       "and bolt, and for --view coverage";
	if (settings->function && !report_shows_coverage(settings))
		return "--function is for --view coverage; see also \"coretap annotate\"";
	if (owner_is_narrow(owner_scope(&report->owner)) && needs_blocks(settings))
		return "blocks are not kept by thread or CPU, so --pid and --cpu, like --tid, go "
		       "only with the "
		       "views functions and calls, and the formats folded and pprof";
	if (format_has(settings->format, IS_BINARY) && !settings->output && isatty(STDOUT_FILENO))
		return "pprof's format is binary; give -o FILE";
	for (int i = 0; i < settings->inputs.count; i++)
		if (output_file_is(settings->output, settings->inputs.items[i]))
			return "the output would replace an input";
	return NULL;
}

static bool is_timeline_of_capture(const struct report_settings *settings)
{
	return settings->format == FORMAT_PERFETTO && !settings->incident;
}

static const char *find_timing_mistake(const struct report_settings *settings)
{
	const struct timing_settings *timing = &settings->input.decode.timing;
	bool is_timeline = is_timeline_of_capture(settings);

	if (settings->incident && !timing_is_built)
		return "--incident is not in this build; enable CONFIG_TIMING";
	if (settings->incident && !format_has(settings->format, FOLLOWS_VIEW) &&
	    settings->format != FORMAT_PERFETTO)
		return "--incident is for the formats table, json and perfetto";
	if ((settings->from_ns || settings->to_ns) && !is_timeline)
		return "--from and --to are for --format perfetto, without --incident";
	if (settings->to_ns && settings->to_ns <= settings->from_ns)
		return "--to must be later than --from";
	if (is_timeline && (timing->triggers_on_request || settings->inputs.count > 1))
		return "a timeline is of one capture, or of one --incident";
	for (int i = 0; i < settings->inputs.count; i++)
		if ((is_timeline || timing_is_wanted(timing)) &&
		    input_kind_of(settings->inputs.items[i]) != INPUT_CAPTURE)
			return is_timeline ? "a recording has timelines only of its incidents; "
					     "give --incident N"
					   : "--latency and --trigger need a capture; for a "
					     "recording, give them to its agent";
	return NULL;
}

static int write_incident(const struct report_settings *settings, FILE *to,
			  const struct profile *profile, struct error *error)
{
	const struct incident_row *incident = profile->timings.incidents[settings->incident - 1];

	return settings->format == FORMAT_JSON
		       ? report_json_write_incident(to, profile, incident, error)
		       : incident_table_write(to, profile, incident, settings->view.top, error);
}

static int write_report(void *context, FILE *to, struct error *error)
{
	struct report *report = context;
	const struct report_settings *settings = &report->settings;
	struct collector *collector = &report->collector;
	const struct profile *profile = &collector->profile;

	for (struct operands left = settings->inputs; left.count;) {
		if (!input_read_next(&left, &settings->input,
				     filter_start(&report->filter, &collector->consumer), error))
			continue;
		/* A script gets its object whenever anything could be read. */
		if (settings->format == FORMAT_JSON && collector->has_rows)
			report_json_write(to, profile, &settings->view,
					  &(struct error){ .text = "" });
		return -1;
	}
	if (filter_check(&report->filter, profile, error))
		return -1;
	if (settings->format != FORMAT_TABLE)
		diagnosis_warn_of_loss(profile);
	if (!format_has(settings->format, FOLLOWS_VIEW) && diagnosis_check(profile, error))
		return -1;
	diagnosis_warn_of_watches(profile, &settings->input.decode.timing);
	if (settings->incident > profile->timings.incident_count)
		return fail(error,
			    "there is no incident %" PRIu64
			    "; there are %zu, which come from --trigger",
			    settings->incident, profile->timings.incident_count);
	if (settings->incident && format_has(settings->format, FOLLOWS_VIEW))
		return write_incident(settings, to, profile, error);
	if (collector->observer)
		return host_exporter->write(collector->observer, to, &collector->profile, error);
	return (settings->format == FORMAT_TABLE ? table_write : report_json_write)(
		to, profile, &settings->view, error);
}

static int make_report(struct report *report, struct error *error)
{
	struct report_settings *settings = &report->settings;
	struct collector *collector = &report->collector;

	report->filter.mark = settings->mark;
	settings->input.wants_paths = needs_paths(settings) || settings->incident ||
				      owner_is_narrow(owner_scope(&report->owner));
	if (collector_init(collector, input_spare_memory(&settings->input), detail_for(settings),
			   error))
		return -1;
	collector->profile.metric = settings->view.metric;
	collector->profile.scope = owner_scope(&report->owner);
	if (is_export(settings))
		collector->observer = host_exporter->start(settings, error);

	bool has_failed =
		(is_export(settings) && !collector->observer) ||
		(settings->output ? output_file_print(settings->output, write_report, report, error)
				  : write_report(report, stdout, error)) ||
		diagnosis_check(&collector->profile, error);

	if (collector->observer)
		host_exporter->free(collector->observer);
	profile_fini(&collector->profile);
	return has_failed ? -1 : 0;
}

static int run(int argc, char **argv)
{
	struct report report = { .settings = { .view.top = 20, .input = input_defaults() },
				 .owner = OWNER_DEFAULTS,
				 .timing = TIMING_DEFAULTS };
	struct report_settings *settings = &report.settings;
	const struct option_group groups[] = { { report_options, settings },
					       { owner_options, &report.owner },
					       { timing_options, &report.timing },
					       { decode_options, &settings->input.decode },
					       { capture_options, &settings->input.capture },
					       { client_options, &settings->input.client },
					       { 0 } };
	struct error error;
	int status;

	if (!options_parse(&command_report, groups, argc, argv, &settings->inputs, &status))
		return status;
	if (settings->output && !strcmp(settings->output, "-"))
		settings->output = NULL;

	if (timing_options_apply(&report.timing, &settings->input.decode.timing, &error))
		return log_misuse(&command_report, "%s", error.text);

	const char *mistake = find_mistake(&report);

	mistake = mistake ? mistake : find_timing_mistake(settings);
	if (mistake)
		return log_misuse(&command_report, "%s", mistake);
	if (is_timeline_of_capture(settings))
		settings->input.decode.timing.timeline =
			(struct timeline_request){ TIMELINE_SPANS, settings->from_ns,
						   settings->to_ns };
	return make_report(&report, &error) ? log_failure(&error) : STATUS_OK;
}

const struct command command_report = {
	.name = "report",
	.operands = "INPUT...",
	.min_operands = 1,
	.max_operands = INT_MAX,
	.description =
		"Prints or exports one profile of all its inputs. Each is a capture, a recording, "
		"a folder of recordings, or an agent's address (HOST:PORT or unix:PATH).",
	.example = "coretap report perf.data --sysroot rootfs --view calls",
	.run = run,
};
