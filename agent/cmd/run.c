/* coretap run: traces the board, and serves and prints what is hot. */
#include <stdlib.h>

#include "agent/cmd/commands.h"
#include "agent/cmd/root.h"
#include "agent/session/footprint.h"
#include "agent/session/session.h"
#include "decode/base/bytes.h"
#include "ports/linux/live.h"
#include "ports/linux/os/release.h"

enum { DEFAULT_BUDGET_PERCENT = 10, MAX_PROCESSES = 64, MAX_CYCLE_THRESHOLD = 4095 };

struct run_flags {
	bool all_cpus, user, kernel, timestamps, lossless, cycles;
	const char *cpus, *pids, *sink, *tee;
	struct text_list filters;
	unsigned mode;
	uint64_t buffer_size, budget, cycle_threshold;
};

#define FLAG(field) offsetof(struct run_flags, field)

static const struct option_spec run_options[] = {
	{ "all-cpus", 'a', OPTION_FLAG, FLAG(all_cpus), NULL,
	  "trace every CPU (the default without a command)" },
	{ "cpu", 'C', OPTION_TEXT, FLAG(cpus), "LIST", "trace these CPUs, such as 0,2-3" },
	{ "pid", 'p', OPTION_TEXT, FLAG(pids), "PID[,PID]",
	  "trace these processes, with their threads and children" },
	{ "all-user", 0, OPTION_FLAG, FLAG(user), NULL, "trace user space (the default)" },
	{ "all-kernel", 0, OPTION_FLAG, FLAG(kernel), NULL,
	  "trace the kernel; with --all-user, both" },
	{ "filter", 0, OPTION_TEXTS, FLAG(filters), "[FUNCTION@]FILE",
	  "trace only this file or function; may be repeated" },
	{ "cpu-budget", 0, OPTION_NUMBER, FLAG(budget), "PERCENT",
	  "of one core for coretap (default 10), beyond which it samples; 100 traces all that it "
	  "can" },
	{ "lossless", 0, OPTION_FLAG, FLAG(lossless), NULL,
	  "hold the command or -p back as needed to count all that it runs" },
	{ "source", 0, OPTION_CHOICE, FLAG(mode), "auto|perf|sysfs", "how to drive the hardware" },
	{ "sink", 0, OPTION_TEXT, FLAG(sink), "NAME",
	  "such as tmc_etr0 (default: each CPU's best)" },
	{ "buffer-size", 0, OPTION_SIZE, FLAG(buffer_size), "SIZE",
	  "of each AUX ring, or of the ETR's buffer" },
	{ "timestamp", 'T', OPTION_FLAG, FLAG(timestamps), NULL, "put timestamps in the trace" },
	{ "cycles", 0, OPTION_FLAG, FLAG(cycles), NULL, "put cycle counts in the trace" },
	{ "cycle-threshold", 0, OPTION_NUMBER, FLAG(cycle_threshold), "CYCLES",
	  "the fewest that one count reports (default 256); implies --cycles" },
	{ "tee", 0, OPTION_PATH, FLAG(tee), "FILE", "also save the trace as a perf.data" },
	{ .name = "" },
};

/* Returns how many there are, or zero if the text is not a list of them. */
static size_t parse_pids(const char *text, int32_t pids[MAX_PROCESSES])
{
	char *end;

	for (size_t count = 0; count < MAX_PROCESSES; text = end + 1) {
		long long pid = strtoll(text, &end, 10);

		if (pid <= 0 || pid > INT32_MAX || (*end && *end != ','))
			break;
		pids[count++] = (int32_t)pid;
		if (!*end)
			return count;
	}
	return 0;
}

static struct live_settings to_settings(const struct run_flags *flags, char *const *command)
{
	return (struct live_settings){ .mode = flags->mode,
				       .command = command,
				       .is_cpu_wide =
					       !flags->lossless && (flags->all_cpus || flags->cpus),
				       .is_lossless = flags->lossless,
				       .cpus = flags->cpus,
				       .traces_user = flags->user || !flags->kernel,
				       .traces_kernel = flags->kernel,
				       .wants_timestamps = flags->timestamps,
				       .wants_cycles = flags->cycles || flags->cycle_threshold,
				       .cycle_threshold = (unsigned)flags->cycle_threshold,
				       .filters = flags->filters.items,
				       .sink = flags->sink,
				       .buffer_size = flags->buffer_size,
				       .budget_percent = (unsigned)flags->budget,
				       .tee = flags->tee };
}

static int run(int argc, char **argv)
{
	struct run_flags flags = { .buffer_size = (uint64_t)CONFIG_AUX_RING_KIB * KIB,
				   .budget = DEFAULT_BUDGET_PERCENT };
	struct decode_settings decode = decode_defaults();
	struct timing_options timing = TIMING_DEFAULTS;
	struct serve_settings serve = serve_defaults();
	const struct option_group groups[] = {
		{ run_options, &flags },     { serve_options, &serve }, { timing_options, &timing },
		{ decode_options, &decode }, { root_options, &kernel }, { 0 }
	};
	struct operands operands;
	struct error error;
	int32_t pids[MAX_PROCESSES];
	int status;

	footprint_prepare();
	if (!options_parse(&command_run, groups, argc, argv, &operands, &status))
		return status;
	if (timing_options_apply(&timing, &decode.timing, &error))
		return log_misuse(&command_run, "%s", error.text);

	struct live_settings settings = to_settings(&flags, operands.count ? operands.items : NULL);

	settings.reserves_stdout = serve_uses_stdout(&serve);
	settings.timing = decode.timing;
	/* Timestamps may double the trace, and so halve what the flight recorder holds. */
	settings.wants_timestamps |= decode.timing.watch_count || timing.has_request;
	settings.wants_cycles |= decode.timing.watch_count > 0;
	if (flags.pids)
		settings.processes = (struct process_set){ .roots = pids,
							   .count = parse_pids(flags.pids, pids) };
	if (flags.pids && !settings.processes.count)
		return log_misuse(&command_run, "-p %s: expected up to %d process IDs, with commas",
				  flags.pids, MAX_PROCESSES);
	if (flags.pids && flags.all_cpus)
		return log_misuse(&command_run, "-p and -a do not go together");
	if (flags.lossless && (flags.all_cpus || (!flags.pids && !operands.count)))
		return log_misuse(&command_run, "--lossless needs a command or -p, and not -a");
	if (flags.filters.count && decode.timing.watch_count)
		return log_misuse(&command_run, "--filter hides where calls end, so it does not go "
						"with --latency or a function's --trigger");
	if (flags.lossless && decode.timing.wake_up.trigger)
		return log_misuse(&command_run, "--lossless itself makes wake-ups late");
	if (flags.cycle_threshold > MAX_CYCLE_THRESHOLD)
		return log_misuse(&command_run, "--cycle-threshold is at most %d",
				  MAX_CYCLE_THRESHOLD);
	if (!flags.budget || flags.budget > WHOLE_BUDGET)
		return log_misuse(&command_run, "--cpu-budget is a percentage from 1 to 100");

	struct source *source = live_open(&settings, &error);

	if (!source)
		return log_failure(&error);
	if (release_realtime_warning())
		log_warning(release_realtime_warning());
	status = session_run(source, &decode, &serve);
	source_free(source);
	return status;
}

const struct command command_run = {
	.name = "run",
	.operands = "[-a | -C CPUS | -p PID] [-- COMMAND...]",
	.max_operands = INT_MAX,
	.runs_operands = true,
	.description = "Trace this board, serve the results, and print the hot list at the end.",
	.example = "coretap run -- ./my-test",
	.run = run,
};
