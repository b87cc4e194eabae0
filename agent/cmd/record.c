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
	uint64_t callers, duration_ns, patience_ns;
	struct client_settings client;
};

#define RECORD(field) offsetof(struct record_settings, field)

static const struct option_spec record_options[] = {
	{ "output", 'o', OPTION_PATH, RECORD(output), "PATH",
	  "the recording, or \"-\"; for several boards, a folder for one file each" },
	{ "duration", 0, OPTION_DURATION, RECORD(duration_ns), "SECONDS",
	  "stop after this long (default: when the agents end, or at Ctrl-C)" },
	{ "retry", 0, OPTION_DURATION, RECORD(patience_ns), "SECONDS",
	  "give up on an agent that has been out of reach this long (default 30)" },
	{ "listen", 0, OPTION_TEXT, RECORD(listen), "ADDRESS",
	  "wait there for agents that were started with --connect" },
	{ "boards", 0, OPTION_NUMBER, RECORD(callers), "N",
	  "how many agents will connect (default 1)" },
	{ "no-auth", 0, OPTION_FLAG, RECORD(allows_anyone), NULL,
	  "listen at an address that other machines can reach" },
	{ 0 },
};

struct recorder {
	struct record_settings settings;
	bool has_folder;
	struct acceptor acceptor;
	struct board *boards[MAX_BOARDS];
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

static struct board *add_board(struct recorder *recorder, const char *name, struct error *error)
{
	char path[PATH_MAX];

	if (recorder->has_folder)
		name_file(recorder, name, path);

	struct board *board =
		board_new(name, recorder->has_folder ? path : recorder->settings.output, error);

	if (board)
		recorder->boards[recorder->count++] = board;
	return board;
}

static bool awaits_call(const struct board *board)
{
	return !board->link.dials && !board->link.is_file && !board_is_done(board);
}

/* An agent goes on in the file of its own session; after a restart, in that of one that is lost. */
static struct board *board_for(const struct recorder *recorder, const struct caller *agent)
{
	struct board *lost = NULL;

	for (size_t i = 0; i < recorder->count; i++) {
		struct board *board = recorder->boards[i];

		if (awaits_call(board) && !strcmp(board->link.reader.session, agent->session))
			return board;
		if (awaits_call(board) && board->link.state == LINK_DOWN)
			lost = board;
	}
	if (!lost || recorder->count < recorder->expected)
		return NULL;
	lost->link.reader.next_window = 0;
	return lost;
}

static int admit_agents(struct recorder *recorder, struct error *error)
{
	char text[NAME_MAX_BYTES];

	for (struct caller agent; acceptor_admit(&recorder->acceptor, &agent);) {
		const char *name = address_describe(&agent.address, text, sizeof(text));
		struct board *board = board_for(recorder, &agent);

		if (!board && recorder->count == recorder->expected) {
			if (!recorder->has_turned_away)
				log_message("warning: turning away %s; see --boards", name);
			recorder->has_turned_away = true;
			close(agent.fd);
			return 0;
		}
		board = board ? board : add_board(recorder, name, error);
		if (!board) {
			close(agent.fd);
			return -1;
		}
		link_adopt(&board->link, agent.fd);
	}
	return 0;
}

/* Returns whether any came. */
static bool await_input(const struct recorder *recorder, int wait_ms)
{
	enum { HELLO_POLL_MS = 5 };
	struct pollfd waits[MAX_BOARDS + 1];
	bool has_callers = recorder->acceptor.count;

	for (size_t i = 0; i < recorder->count; i++)
		waits[i] = link_pollfd(&recorder->boards[i]->link);
	waits[recorder->count] =
		(struct pollfd){ has_callers ? -1 : recorder->acceptor.fd, POLLIN, 0 };
	return poll(waits, recorder->count + 1, has_callers ? HELLO_POLL_MS : wait_ms) > 0;
}

/* A script may stop it right after a mark, when the window that this closed is still on its way. */
static void drain(struct recorder *recorder)
{
	enum { QUIET_MS = 250, MOST_SECONDS = 3 };
	uint64_t deadline = monotonic_ns() + MOST_SECONDS * NS_PER_SECOND;

	acceptor_close(&recorder->acceptor);
	while (monotonic_ns() < deadline && await_input(recorder, QUIET_MS))
		for (size_t i = 0; i < recorder->count; i++)
			board_advance(recorder->boards[i], recorder->settings.patience_ns);
}

static int record(struct recorder *recorder, struct error *error)
{
	const volatile int *is_stopping = catch_stop_signals();
	uint64_t start = monotonic_ns(), duration = recorder->settings.duration_ns;

	signal(SIGPIPE, SIG_IGN);
	while (!*is_stopping && (!duration || monotonic_ns() - start < duration)) {
		size_t done = 0;

		if (admit_agents(recorder, error))
			return -1;
		for (size_t i = 0; i < recorder->count; i++) {
			board_advance(recorder->boards[i], recorder->settings.patience_ns);
			done += board_is_done(recorder->boards[i]);
		}
		if (done == recorder->expected)
			break;
		await_input(recorder, LINK_POLL_MS);
	}
	if (*is_stopping)
		drain(recorder);
	if (recorder->count < recorder->expected)
		return fail(error, "%zu of the agents never connected",
			    recorder->expected - recorder->count);
	return 0;
}

static int open_all(struct recorder *recorder, const struct operands *names, struct error *error)
{
	const struct record_settings *settings = &recorder->settings;

	if (settings->listen &&
	    acceptor_open(&recorder->acceptor, settings->listen, settings->allows_anyone, error))
		return -1;
	if (recorder->has_folder && mkdir(settings->output, 0777) && errno != EEXIST)
		return fail(error, "cannot make the folder %s: %s", settings->output,
			    strerror(errno));
	for (int i = 0; i < names->count; i++) {
		struct board *board = add_board(recorder, names->items[i], error);

		if (!board || link_open(&board->link, &settings->client, error)) {
			while (recorder->count)
				board_discard(recorder->boards[--recorder->count]);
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
	if (!settings->callers || settings->callers > MAX_BOARDS || recorder->expected > MAX_BOARDS)
		return "record takes from 1 to 64 boards";
	if (recorder->expected > 1 &&
	    (!strcmp(settings->output, "-") || (ending && !strcmp(ending, ".ctap"))))
		return "for several boards, -o names a folder";
	if (names->count && output_file_is(settings->output, names->items[0]))
		return "the recording would replace its input";
	return NULL;
}

static int run(int argc, char **argv)
{
	struct recorder recorder = {
		.settings = { .callers = 1, .patience_ns = 30 * NS_PER_SECOND }, .acceptor.fd = -1
	};
	struct record_settings *settings = &recorder.settings;
	const struct option_group groups[] = { { record_options, settings },
					       { client_options, &settings->client },
					       { 0 } };
	struct operands names;
	struct error error;
	int status;

	if (!options_parse(&command_record, groups, argc, argv, &names, &status))
		return status;
	recorder.expected =
		(size_t)names.count + (settings->listen ? (size_t)settings->callers : 0);

	const char *mistake = find_mistake(&recorder, &names);

	if (mistake)
		return log_misuse(&command_record, "%s", mistake);
	recorder.has_folder = recorder.expected > 1 || is_folder(settings->output);
	status = open_all(&recorder, &names, &error) || record(&recorder, &error)
			 ? log_failure(&error)
			 : STATUS_OK;
	acceptor_close(&recorder.acceptor);
	for (size_t i = 0; i < recorder.count; i++)
		status = board_close(recorder.boards[i]) ? status : STATUS_FAILED;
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
