/* coretap record: saves the streams of agents that it dials, or that dial it. */
#include <ctype.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/cmd/commands.h"
#include "agent/host/record/acceptor.h"
#include "agent/host/record/recording_writer.h"
#include "decode/base/clock.h"

enum { MAX_BOARDS = 64 };

struct record_settings {
	const char *output, *listen;
	bool allows_anyone;
	uint64_t boards, duration_ns;
	struct recording_settings recording;
	struct client_settings client;
};

#define RECORD(field) offsetof(struct record_settings, field)

static const struct option_spec record_options[] = {
	{ "output", 'o', OPTION_PATH, RECORD(output), "PATH",
	  "the recording, or \"-\"; for several boards, a folder for one file each" },
	{ "compact", 0, OPTION_FLAG, RECORD(recording.is_compact), NULL,
	  "save the compact form in place of JSON lines" },
	{ "duration", 0, OPTION_DURATION, RECORD(duration_ns), "SECONDS",
	  "stop after this long (default: when the agents end, or at Ctrl-C)" },
	{ "retry", 0, OPTION_DURATION, RECORD(recording.patience_ns), "SECONDS",
	  "give up on an agent that has been out of reach this long (default 30)" },
	{ "rotate", 0, OPTION_SIZE, RECORD(recording.rotate_bytes), "SIZE",
	  "write numbered files, starting the next once one has reached SIZE" },
	{ "keep", 0, OPTION_NUMBER, RECORD(recording.keep), "N",
	  "with --rotate, remove all but each board's newest N files" },
	{ "listen", 0, OPTION_TEXT, RECORD(listen), "ADDRESS",
	  "wait there for agents that were started with --connect" },
	{ "boards", 0, OPTION_NUMBER, RECORD(boards), "N",
	  "how many agents will connect (default 1)" },
	{ "no-auth", 0, OPTION_FLAG, RECORD(allows_anyone), NULL,
	  "listen at an address that other machines can reach" },
	{ .name = "" },
};

struct recorder {
	struct record_settings settings;
	bool has_folder;
	struct loop loop;
	struct acceptor acceptor;
	struct recording_writer *writers[MAX_BOARDS];
	size_t count, expected;
	bool has_turned_away;
};

static bool is_folder(const char *path)
{
	struct stat status;

	return (*path && path[strlen(path) - 1] == '/') ||
	       (!stat(path, &status) && S_ISDIR(status.st_mode));
}

/* Such as FOLDER/2-board_7878.ctap. The number keeps names apart that would come out alike. */
static void name_file(const struct recorder *recorder, const char *name, char path[PATH_MAX])
{
	char plain[NAME_MAX / 2];

	snprintf(plain, sizeof(plain), "%s", basename(name));
	for (char *at = plain; *at; at++)
		*at = isalnum((unsigned char)*at) || strchr(".-", *at) ? *at : '_';
	snprintf(path, PATH_MAX, "%s/%zu-%s.ctap", recorder->settings.output, recorder->count + 1,
		 plain);
}

static struct recording_writer *add_writer(struct recorder *recorder, const char *name,
					   struct error *error)
{
	char path[PATH_MAX];

	if (recorder->has_folder)
		name_file(recorder, name, path);

	struct recording_writer *writer = recording_writer_new(
		&recorder->loop, name, recorder->has_folder ? path : recorder->settings.output,
		&recorder->settings.recording, error);

	if (writer)
		recorder->writers[recorder->count++] = writer;
	return writer;
}

static bool awaits_call(const struct recording_writer *writer)
{
	const struct client *client = &writer->link.client;

	return !client_dials(client) && !client->is_file && !client_is_done(client);
}

/* An agent goes on in its own session's file or, after a restart, in the file of a lost agent. */
static struct recording_writer *writer_for(const struct recorder *recorder,
					   const struct pending_agent *agent)
{
	struct recording_writer *lost = NULL;

	for (size_t i = 0; i < recorder->count; i++) {
		struct recording_writer *writer = recorder->writers[i];

		if (awaits_call(writer) && !strcmp(writer->link.reader.session, agent->session))
			return writer;
		if (awaits_call(writer) && writer->link.client.state == CLIENT_DOWN)
			lost = writer;
	}
	return recorder->count < recorder->expected ? NULL : lost;
}

static int admit_agents(struct recorder *recorder, struct error *error)
{
	char text[NAME_MAX_BYTES];

	for (struct pending_agent agent; acceptor_admit(&recorder->acceptor, &agent);) {
		const char *name = address_describe(&agent.address, text, sizeof(text));
		struct recording_writer *writer = writer_for(recorder, &agent);

		if (!writer && recorder->count == recorder->expected) {
			if (!recorder->has_turned_away)
				log_message("warning: turning away %s; see --boards", name);
			recorder->has_turned_away = true;
			close(agent.fd);
			return 0;
		}
		writer = writer ? writer : add_writer(recorder, name, error);
		if (!writer) {
			close(agent.fd);
			return -1;
		}
		writer->link.wants_plain = recorder->settings.client.wants_plain;
		client_adopt(&writer->link.client, agent.fd);
	}
	return 0;
}

static uint64_t bytes_received(const struct recorder *recorder)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < recorder->count; i++)
		bytes += recorder->writers[i]->link.client.received;
	return bytes;
}

/* A script may stop it right after a mark, when the window that this closed is still on its way. */
static void drain(struct recorder *recorder)
{
	enum { QUIET_MS = 250, MOST_SECONDS = 3 };
	uint64_t last_input = monotonic_ns(), deadline = last_input + MOST_SECONDS * NS_PER_SECOND;

	acceptor_close(&recorder->acceptor);
	while (monotonic_ns() < min64(deadline, last_input + QUIET_MS * NS_PER_MS)) {
		uint64_t before = bytes_received(recorder);

		loop_turn(&recorder->loop, LINK_TURN_MS);
		last_input = bytes_received(recorder) == before ? last_input : monotonic_ns();
	}
}

static int record(struct recorder *recorder, struct error *error)
{
	enum { HELLO_TURN_MS = 5 };
	uint64_t start = monotonic_ns(), duration = recorder->settings.duration_ns;

	loop_catch_signals(&recorder->loop);
	signal(SIGPIPE, SIG_IGN);
	for (size_t done = 0; done < recorder->expected && !recorder->loop.stop_requests &&
			      (!duration || monotonic_ns() - start < duration);) {
		loop_turn(&recorder->loop, recorder->acceptor.count ? HELLO_TURN_MS : LINK_TURN_MS);
		if (admit_agents(recorder, error))
			return -1;
		done = 0;
		for (size_t i = 0; i < recorder->count; i++) {
			recording_writer_tell_state(recorder->writers[i]);
			done += client_is_done(&recorder->writers[i]->link.client);
		}
	}
	if (recorder->loop.stop_requests)
		drain(recorder);
	if (recorder->count < recorder->expected)
		return fail(error, "%zu of the agents never connected",
			    recorder->expected - recorder->count);
	return 0;
}

static int open_all(struct recorder *recorder, const struct operands *names, struct error *error)
{
	const struct record_settings *settings = &recorder->settings;

	if (loop_init(&recorder->loop, error))
		return -1;
	if (settings->listen && acceptor_open(&recorder->acceptor, &recorder->loop,
					      settings->listen, settings->allows_anyone, error))
		return -1;
	if (recorder->has_folder && mkdir(settings->output, 0777) && errno != EEXIST)
		return fail(error, "cannot make the folder %s: %m", settings->output);
	for (int i = 0; i < names->count; i++) {
		struct recording_writer *writer = add_writer(recorder, names->items[i], error);

		if (!writer || link_open(&writer->link, &settings->client, error)) {
			while (recorder->count)
				recording_writer_discard(recorder->writers[--recorder->count]);
			return -1;
		}
	}
	return 0;
}

/* Returns what is wrong with the options together, or NULL. */
static const char *find_mistake(const struct recorder *recorder, const struct operands *names)
{
	const struct record_settings *settings = &recorder->settings;
	const char *ending = settings->output ? strrchr(settings->output, '.') : NULL;

	if (!settings->output)
		return "record needs -o FILE";
	if (!names->count && !settings->listen)
		return "record needs an ADDRESS, or --listen";
	if (!settings->boards || settings->boards > MAX_BOARDS || recorder->expected > MAX_BOARDS)
		return "record takes from 1 to 64 boards";
	if (recorder->expected > 1 &&
	    (!strcmp(settings->output, "-") || (ending && !strcmp(ending, ".ctap"))))
		return "for several boards, -o names a folder";
	if (settings->recording.keep && !settings->recording.rotate_bytes)
		return "--keep needs --rotate";
	if (settings->recording.rotate_bytes && !strcmp(settings->output, "-"))
		return "--rotate needs -o FILE";
	if (names->count && output_file_is(settings->output, names->items[0]))
		return "the recording would replace its input";
	return NULL;
}

static int run(int argc, char **argv)
{
	struct recorder recorder = { .settings = { .boards = 1,
						   .recording.patience_ns = 30 * NS_PER_SECOND } };
	struct record_settings *settings = &recorder.settings;
	const struct option_group groups[] = { { record_options, settings },
					       { client_options, &settings->client },
					       { 0 } };
	struct operands names;
	struct error error;
	int status;

	if (!options_parse(&command_record, groups, argc, argv, &names, &status))
		return status;
	recorder.expected = (size_t)names.count + (settings->listen ? (size_t)settings->boards : 0);

	const char *mistake = find_mistake(&recorder, &names);

	if (mistake)
		return log_misuse(&command_record, "%s", mistake);
	recorder.has_folder = recorder.expected > 1 || is_folder(settings->output);
	status = open_all(&recorder, &names, &error) || record(&recorder, &error)
			 ? log_failure(&error)
			 : STATUS_OK;
	acceptor_close(&recorder.acceptor);
	for (size_t i = 0; i < recorder.count; i++)
		status = recording_writer_close(recorder.writers[i]) ? status : STATUS_FAILED;
	loop_fini(&recorder.loop);
	return status;
}

const struct command command_record = {
	.name = "record",
	.operands = "[ADDRESS...]",
	.max_operands = MAX_BOARDS,
	.description = "Saves each agent's stream in full detail, reconnecting when it breaks. An "
		       "ADDRESS is HOST:PORT or unix:PATH, or else a serial line, a pipe or \"-\" "
		       "that carries the output of an agent's \"-o -\".",
	.example = "coretap record board:7878 -o run.ctap",
	.run = run,
};
