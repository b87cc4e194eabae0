#include "agent/cli/settings.h"

#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/bytes.h"

#define DECODE(field) offsetof(struct decode_settings, field)
#define CAPTURE(field) offsetof(struct capture_settings, field)
#define SERVE(field) offsetof(struct serve_settings, field)

const struct option_spec decode_options[] = {
	{ "sysroot", 0, OPTION_PATH, DECODE(sysroot), "DIR", "find the board's files under DIR" },
	{ "debug-dir", 0, OPTION_PATHS, DECODE(debug_dirs), "DIR",
	  "find images and symbols by build ID in DIR, laid out as by perf or gdb" },
	{ "vmlinux", 'k', OPTION_PATH, DECODE(vmlinux), "FILE", "take kernel code from FILE" },
	{ "engine", 0, OPTION_CHOICE, DECODE(engine), "auto|opencsd",
	  "decode with the fast engine where possible, or only with OpenCSD" },
	{ "memory", 0, OPTION_SIZE, DECODE(memory), "SIZE", "the size of all tables together" },
	{ "jobs", 'j', OPTION_NUMBER, DECODE(jobs), "N",
	  "with 2 or more, decode a capture on two threads" },
	{ "read-size", 0, OPTION_SIZE, DECODE(read_size), "SIZE",
	  "decode this much trace at a time (default 32K)" },
	{ "packet-ring", 0, OPTION_NUMBER, DECODE(packet_ring), "N",
	  "queue up to N packets from OpenCSD for each CPU" },
	{ .name = "" },
};

const struct option_spec capture_options[] = {
	{ "elf", 0, OPTION_PATHS, CAPTURE(images), "FILE[@ADDRESS]",
	  "for a raw dump or snapshot: code that ran, and where its start was loaded" },
	{ "register", 0, OPTION_TEXTS, CAPTURE(registers), "NAME=VALUE,...",
	  "for a raw dump: the tracer's registers, such as TRCCONFIGR=0xc1" },
	{ "trace-id", 0, OPTION_TEXTS, CAPTURE(trace_ids), "[CPU=]ID,...",
	  "for a raw dump: the trace IDs to decode (default: all)" },
	{ "frames", 0, OPTION_CHOICE, CAPTURE(frames), "auto|yes|no",
	  "for a raw dump: whether it has CoreSight's 16-byte frames" },
	{ .name = "" },
};

const struct option_spec client_options[] = {
	{ "no-compact", 0, OPTION_FLAG, offsetof(struct client_settings, wants_plain), NULL,
	  "ask the agent for JSON lines, which cost it and the link more" },
	{ "token-file", 0, OPTION_PATH, offsetof(struct client_settings, token_file), "FILE",
	  "give the agent the token in FILE" },
	{ .name = "" },
};

const struct option_spec *const token_options = client_options + 1;

const struct option_spec serve_options[] = {
	{ "listen", 0, OPTION_TEXTS, SERVE(listen), "ADDRESS",
	  "serve the stream at HOST:PORT, unix:PATH, or \"default\" (" CONFIG_ADDRESS ")" },
	{ "connect", 0, OPTION_TEXT, SERVE(connect), "ADDRESS",
	  "dial a host that runs \"coretap record --listen\"" },
	{ "wait", 0, OPTION_FLAG, SERVE(waits), NULL, "trace only once a client has connected" },
	{ "output", 'o', OPTION_PATH, SERVE(output), "FILE",
	  "write a recording; with \"-\", to standard output" },
	{ "compact", 0, OPTION_FLAG, SERVE(is_compact), NULL,
	  "write the recording in the compact form, which is the fastest and smallest" },
	{ "stdout", 0, OPTION_FLAG, SERVE(streams_summaries), NULL,
	  "write the summary stream to standard output" },
	{ "duration", 0, OPTION_DURATION, SERVE(duration_ns), "SECONDS", "stop after this long" },
	{ "window", 0, OPTION_DURATION, SERVE(window_ns), "SECONDS",
	  "the length of a window, without the holds of --lossless (default 1)" },
	{ "top", 0, OPTION_NUMBER, SERVE(top), "N",
	  "rows in the final hot list (default 20; 0 for all)" },
	{ "token-file", 0, OPTION_PATH, SERVE(token_file), "FILE",
	  "serve only clients that have the token in FILE" },
	{ "no-auth", 0, OPTION_FLAG, SERVE(allows_anyone), NULL,
	  "serve anyone who can reach the address, also other users on loopback" },
	{ "label", 0, OPTION_TEXTS, SERVE(labels), "NAME=VALUE",
	  "put this label in the stream, for dashboards; may be repeated" },
	{ "max-clients", 0, OPTION_NUMBER, SERVE(max_clients), "N",
	  "serve at most N at once (default 128)" },
	{ .name = "" },
};

struct decode_settings decode_defaults(void)
{
	return (struct decode_settings){ .memory = CONFIG_MEMORY_KIB * KIB,
					 .jobs = 1,
					 .read_size = 32 * KIB,
					 .packet_ring = CONFIG_PACKET_RING };
}

struct serve_settings serve_defaults(void)
{
	return (struct serve_settings){ .window_ns = NS_PER_SECOND, .top = 20, .max_clients = 128 };
}

bool serve_records_to_stdout(const struct serve_settings *settings)
{
	struct stat named, standard;

	if (!settings->output || !strcmp(settings->output, "/dev/null"))
		return false;
	return !strcmp(settings->output, "-") ||
	       (!stat(settings->output, &named) && !fstat(STDOUT_FILENO, &standard) &&
		named.st_dev == standard.st_dev && named.st_ino == standard.st_ino);
}
