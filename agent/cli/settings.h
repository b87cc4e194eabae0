/* The options that commands share: how to decode, what a capture needs, and where results go. */
#ifndef AGENT_CLI_SETTINGS_H
#define AGENT_CLI_SETTINGS_H

#include <stdint.h>

#include "agent/cli/timing_options.h"

enum engine_choice { ENGINE_CHOICE_AUTO, ENGINE_CHOICE_OPENCSD };

struct decode_settings {
	const char *sysroot, *vmlinux;
	struct text_list debug_dirs, source_dirs;
	unsigned engine; /* enum engine_choice */
	uint64_t memory, jobs, read_size, packet_ring;
	struct timing_settings timing; /* from timing_options_apply() */
};

/* For raw dumps. */
struct capture_settings {
	struct text_list images, registers, trace_ids;
	unsigned frames; /* enum raw_frames */
};

/* For commands that are clients of an agent. */
struct client_settings {
	const char *token_file;
	bool wants_plain; /* on the link */
};

struct serve_settings {
	struct text_list listen;
	const char *connect;
	const char *output;     /* a recording; "-" streams it to standard output */
	bool is_compact;        /* the recording */
	bool streams_summaries; /* to standard output */
	bool waits;
	uint64_t duration_ns, window_ns;
	uint64_t top;
	const char *token_file;
	bool allows_anyone;
	uint64_t max_clients;
	struct text_list labels; /* each NAME=VALUE */
};

/* Each fills the struct of the same name. */
extern const struct option_spec decode_options[], capture_options[], client_options[],
	serve_options[];

/* The part of `client_options` for a command that reads no detail. */
extern const struct option_spec *const token_options;

/* The defaults for an agent, which must stay small. Commands that only report raise the memory. */
struct decode_settings decode_defaults(void);
struct serve_settings serve_defaults(void);

/* Whether the recording goes to standard output: as "-", or by a name such as /dev/stdout. */
bool serve_records_to_stdout(const struct serve_settings *settings);

/* Whether standard output carries a stream, so that nothing else may be written there. */
static inline bool serve_uses_stdout(const struct serve_settings *settings)
{
	return settings->streams_summaries || serve_records_to_stdout(settings);
}

/* What `report` and its kin may use at most. Only what the input needs is ever touched. */
#define HOST_MEMORY ((uint64_t)256 << 20)

#endif
