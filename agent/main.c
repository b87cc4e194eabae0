/* Picks the command. */
#include <stdio.h>
#include <string.h>
#include <uv.h>
#if __has_include(<elfutils/version.h>)
#include <elfutils/version.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>
#endif

#include "agent/cmd/commands.h"
#include "agent/protocol/protocol.h"
#include "agent/report/host_tools.h"
#include "decode/base/bytes.h"
#include "decode/decoder.h"

static const struct {
	char name[16];
	const struct command *command;
	const char *summary;
} commands[] = {
	{ "probe", &command_probe, "say what can be traced here" },
	{ "run", &command_run, "trace, decode and serve hot paths" },
	{ "replay", &command_replay, "the same, from a capture" },
	{ "report", &command_report, "print one profile, or export it" },
	{ "annotate", &command_annotate, "print a function's code with its counts" },
	{ "samples", &command_samples, "print perf-style samples" },
	{ "mark", &command_mark, "name the test that starts now" },
	{ "trigger", &command_trigger, "keep what ran just now as an incident" },
	{ "top", &command_top, "watch an agent in the terminal" },
	{ "record", &command_record, "save agents' streams" },
	{ "expand", &command_expand, "print a compact recording as JSON lines" },
	{ "diff", &command_diff, "compare two runs" },
	{ "serve", &command_serve, "offer agents' metrics and profiles over HTTP" },
};

static void print_usage(FILE *to)
{
	fprintf(to,
		"Usage: coretap COMMAND [OPTIONS]\n\n"
		"Decodes Arm CoreSight trace as it is produced, and reports exact hot paths.\n\n"
		"Commands:\n");
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		fprintf(to, "  %-9s %s%s\n", commands[i].name, commands[i].summary,
			commands[i].command->run ? "" : " (not in this build)");
	fprintf(to,
		"\n\"coretap COMMAND --help\" lists a command's options; \"coretap --version\" the "
		"versions.\n");
}

static void print_version(void)
{
	printf("coretap %s (stream protocol %d)\nOpenCSD %s\nlibuv %s\n", CORETAP_VERSION,
	       PROTOCOL_VERSION, decoder_opencsd_version(), uv_version_string());
#ifdef _ELFUTILS_VERSION
	printf("libelf 0.%d (as compiled)\n", _ELFUTILS_VERSION);
#endif
	host_print_versions();
}

static int run_command(int argc, char **argv)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++) {
		if (strcmp(argv[0], commands[i].name) != 0)
			continue;
		if (commands[i].command->run)
			return commands[i].command->run(argc, argv);
		log_message("\"%s\" is not in this build; enable CONFIG_%s", argv[0],
			    commands[i].command->needs_config);
		return STATUS_USAGE;
	}
	log_message("unknown command \"%s\"; see \"coretap --help\"", argv[0]);
	return STATUS_USAGE;
}

static int dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_USAGE;
	}
	if (!strcmp(argv[1], "help") && argc > 2)
		return run_command(2, (char *[]){ argv[2], (char[]){ "--help" }, NULL });
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		print_usage(stdout);
	else if (!strcmp(argv[1], "version") || !strcmp(argv[1], "--version"))
		print_version();
	else
		return run_command(argc - 1, argv + 1);
	return STATUS_OK;
}

/*
 * A closed standard descriptor would be taken by the next file to be opened. Its stand-in is for
 * reading only, so that output to it is still an error.
 */
static void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
			return;
}

static void do_nothing(int number)
{
	(void)number;
}

/* The write then fails, and is reported. Unlike SIG_IGN, a traced command does not inherit this. */
static void survive_file_size_limit(void)
{
	if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
	reserve_standard_descriptors();
	survive_file_size_limit();

	int status = dispatch(argc, argv);

	if (!fflush(stdout) && !ferror(stdout))
		return status;
	log_message("cannot write to standard output: %m");
	return status ? status : STATUS_FAILED;
}
