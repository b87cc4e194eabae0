/* coretap replay: the agent, fed from a capture. */
#include "agent/cmd/commands.h"
#include "agent/output/output_file.h"
#include "agent/session/footprint.h"
#include "agent/session/pipeline.h"
#include "agent/session/session.h"

static int run(int argc, char **argv)
{
	struct decode_settings decode = decode_defaults();
	struct timing_options timing = TIMING_DEFAULTS;
	struct serve_settings serve = serve_defaults();
	struct capture_settings capture = { 0 };
	const struct option_group groups[] = { { serve_options, &serve },
					       { timing_options, &timing },
					       { decode_options, &decode },
					       { capture_options, &capture },
					       { 0 } };
	struct operands operands;
	struct error error;
	int status;

	footprint_prepare();
	if (!options_parse(&command_replay, groups, argc, argv, &operands, &status))
		return status;
	if (timing_options_apply(&timing, &decode.timing, &error))
		return log_misuse(&command_replay, "%s", error.text);
	if (output_file_is(serve.output, operands.items[0]))
		return log_misuse(&command_replay, "the recording would replace the capture");

	struct source *source = pipeline_open_capture(operands.items[0], &capture, &error);

	if (!source)
		return log_failure(&error);
	status = session_run(source, &decode, &serve);
	source_free(source);
	return status;
}

const struct command command_replay = {
	.name = "replay",
	.operands = "CAPTURE",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Decodes a capture as \"run\" decodes live trace: it serves the stream, writes a "
		"recording, and prints the hot list at the end. CAPTURE is a perf.data (a file, "
		"a --kcore folder or \"-\"), an Arm snapshot folder or a raw dump.",
	.example = "coretap replay perf.data --sysroot rootfs -o run.ctap",
	.run = run,
};
