/* coretap samples: perf-style samples from a capture. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/cmd/commands.h"
#include "agent/output/output_file.h"
#include "agent/samples/synthesis.h"
#include "agent/view/diagnosis.h"
#include "decode/base/file.h"

struct samples_settings {
	struct synthesis_settings synthesis;
	const char *itrace, *output;
};

#define SAMPLES(field) offsetof(struct samples_settings, field)

static const struct option_spec samples_options[] = {
	{ "itrace", 0, OPTION_TEXT, SAMPLES(itrace), "LETTERS",
	  "i with a period (i1000i, i10us), b branches, c calls, r returns, lN last branches, gN "
	  "call chains (default i100000i)" },
	{ "format", 0, OPTION_CHOICE, SAMPLES(synthesis.format), SAMPLE_FORMAT_NAMES,
	  "text like perf script's, an object a line, or a perf.data" },
	{ "output", 'o', OPTION_PATH, SAMPLES(output), "FILE", "write to FILE" },
	{ .name = "" },
};

/* The capture is read twice, so one from a pipe is saved first. Returns the copy, or -1. */
static int save_stream(const char *name, struct error *error)
{
	int from = strcmp(name, "-") ? open(name, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	int to = from < 0 ? fail(error, "%s: %m", name) : file_open_scratch(error);

	if (to >= 0 && file_copy_rest(from, to)) {
		error_set(error, "cannot save %s in a scratch file: %m", name);
		close(to);
		to = -1;
	}
	if (from >= 0)
		close(from);
	return to;
}

static int write_samples(const struct samples_settings *settings, struct profile *totals,
			 struct error *error)
{
	struct output_file file = { .fd = STDOUT_FILENO };
	struct error ignored;

	if (settings->output && output_file_open(&file, settings->output, error))
		return -1;

	bool has_failed = synthesize(&settings->synthesis, file.fd, &totals->consumer, error);

	top_k_for_each(row, &totals->tables[PROFILE_WARNINGS])
		log_warning(entry_text(row));
	diagnosis_warn_of_loss(totals);
	has_failed =
		has_failed || diagnosis_check(totals, error) || output_file_commit(&file, error);
	return output_file_close(&file, has_failed ? &ignored : error) || has_failed ? -1 : 0;
}

static int sample_capture(struct samples_settings *settings, const char *name, struct error *error)
{
	struct stat status;
	bool is_stream = !strcmp(name, "-") || (!stat(name, &status) && S_ISFIFO(status.st_mode));
	int copy = is_stream ? save_stream(name, error) : -1;
	char copy_name[32];
	struct profile totals;

	if (is_stream && copy < 0)
		return -1;
	snprintf(copy_name, sizeof(copy_name), "/proc/self/fd/%d", copy);
	settings->synthesis.capture = is_stream ? copy_name : name;

	int result = profile_init(
		&totals, min_size(SIZE_MAX, settings->synthesis.decode.memory / 2), 0, error);

	if (!result)
		result = write_samples(settings, &totals, error);
	settings->synthesis.capture = NULL;
	profile_fini(&totals);
	if (is_stream)
		close(copy);
	return result;
}

static int run(int argc, char **argv)
{
	struct samples_settings settings = { .synthesis.decode = decode_defaults(), .itrace = "" };
	const struct option_group groups[] = { { samples_options, &settings },
					       { decode_options, &settings.synthesis.decode },
					       { capture_options, &settings.synthesis.raw },
					       { 0 } };
	struct operands operands;
	struct error error;
	int status;

	settings.synthesis.decode.memory = HOST_MEMORY;
	if (!options_parse(&command_samples, groups, argc, argv, &operands, &status))
		return status;
	if (itrace_parse(&settings.synthesis.itrace, settings.itrace, &error))
		return log_misuse(&command_samples, "%s", error.text);
	if (settings.output && !strcmp(settings.output, "-"))
		settings.output = NULL;
	if (settings.synthesis.format == SAMPLES_PERF && !settings.output)
		return log_misuse(&command_samples, "--format perf needs -o FILE");
	if (output_file_is(settings.output, operands.items[0]))
		return log_misuse(&command_samples, "the output would replace the capture");
	return sample_capture(&settings, operands.items[0], &error) ? log_failure(&error)
								    : STATUS_OK;
}

const struct command command_samples = {
	.name = "samples",
	.operands = "CAPTURE",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Makes instruction and branch samples from a capture, as perf's --itrace does. "
		"CPUs are merged in time order if the trace has timestamps.",
	.example = "coretap samples perf.data --sysroot rootfs --itrace i1000il32 --format perf -o "
		   "out.data",
	.run = run,
};
