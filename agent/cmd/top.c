/* coretap top: an agent's hot functions as they come, in a terminal or as plain text. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/cmd/commands.h"
#include "agent/host/input/link.h"
#include "agent/host/symbols/symbolizer.h"
#include "agent/host/top/terminal.h"
#include "agent/report/filter.h"
#include "agent/report/input.h"
#include "agent/view/diagnosis.h"
#include "decode/base/clock.h"

struct top_settings {
	bool is_plain;
	uint64_t rows, patience_ns;
	const char *search;
	struct owner_settings owner;
	struct query query;
	struct input_settings input;
};

#define TOP(field) offsetof(struct top_settings, field)

static const struct option_spec top_options[] = {
	{ "plain", 0, OPTION_FLAG, TOP(is_plain), NULL,
	  "print a list for each window, as when the output is no terminal" },
	{ "top", 0, OPTION_NUMBER, TOP(rows), "N", "rows in each plain list (default 20)" },
	{ "by", 0, OPTION_CHOICE, TOP(query.metric), METRIC_NAMES, "what to count and rank by" },
	{ "search", 0, OPTION_TEXT, TOP(search), "TEXT",
	  "list only functions with TEXT in their name" },
	{ "source-dir", 0, OPTION_PATHS, TOP(input.decode.source_dirs), "DIR",
	  "also show source text from files under DIR; may be repeated" },
	{ "retry", 0, OPTION_DURATION, TOP(patience_ns), "SECONDS",
	  "in plain text, give up on an agent that has been out of reach this long (default 30)" },
	{ "duration", 0, OPTION_DURATION, TOP(input.duration_ns), "SECONDS",
	  "stop after this long" },
	{ .name = "" },
};

struct top {
	struct top_settings settings;
	struct model model;
	struct listing listing;
	struct symbolizer symbolizer;
	struct loop loop;
	struct link link; /* stays all zero for a file that was read whole */
	bool is_plain, has_lost_keyboard;
	const char *name;
	uint64_t start;
};

static void print_listing(struct top *top, enum period_kind period)
{
	const struct listing *listing = &top->listing;
	uint64_t rows = top->settings.rows;

	top->settings.query.period = period;
	listing_build(&top->listing, &top->model, &top->settings.query);
	for (size_t i = 0; i < LISTING_SUMMARY_LINES; i++)
		puts(listing->summary[i]);
	for (size_t i = 0; i < listing->count && (!rows || i <= rows); i++)
		puts(listing->lines[i].text);
}

static void print_window(struct model *model)
{
	print_listing(CONTAINER_OF(model, struct top, model), PERIOD_LAST);
	putchar('\n');
	fflush(stdout);
}

static bool should_go_on(const struct top *top)
{
	uint64_t duration = top->settings.input.duration_ns;

	return !top->loop.stop_requests && !top->has_lost_keyboard &&
	       top->link.client.state != CLIENT_FAILED &&
	       (!duration || monotonic_ns() - top->start < duration);
}

static int watch_plainly(struct top *top, struct error *error)
{
	const struct client *client = &top->link.client;

	top->model.on_window = print_window;
	while (client->name && !client_is_done(client) && should_go_on(top) && !ferror(stdout))
		loop_turn(&top->loop, LINK_TURN_MS);
	if (client->name && !top->link.reader.has_hello)
		return fail(error, "%s", client->problem.text);
	if (client->state == CLIENT_ENDED && !top->link.reader.has_ended)
		log_warning(client->problem.text);
	if (top->model.running[PERIOD_ALL].profile.cost.instructions)
		print_listing(top, PERIOD_ALL);
	return 0;
}

static const char *describe_link(const struct link *link)
{
	const struct client *client = &link->client;

	if (!client->name)
		return "";
	if (!client->down_since)
		return "connected";
	if (link->reader.has_ended)
		return client->is_file ? "ended" : "the agent has ended; waiting for another";
	if (client->is_file)
		return "cut off";
	return link->reader.has_hello ? "connection lost; reconnecting" : client->problem.text;
}

/* Only ends the loop's turn; the terminal reads the keys. */
static void on_keyboard(uv_poll_t *watch, int status, int events)
{
	((struct top *)watch->data)->has_lost_keyboard |= status || (events & UV_DISCONNECT);
}

static int watch_in_terminal(struct top *top, struct error *error)
{
	char title[LISTING_LINE_BYTES];
	struct terminal terminal;

	top->model.on_warning = NULL;
	if (terminal_open(&terminal, &top->model, &top->listing, &top->settings.query, error))
		return -1;

	uv_poll_t *keyboard = loop_new_watch(&top->loop, fileno(terminal.keyboard), top);

	if (keyboard)
		uv_poll_start(keyboard, UV_READABLE | UV_DISCONNECT, on_keyboard);
	for (; should_go_on(top); loop_turn(&top->loop, LINK_TURN_MS)) {
		snprintf(title, sizeof(title), "coretap top  %.200s  %.200s", top->name,
			 describe_link(&top->link));
		if (!terminal_update(&terminal, title))
			break;
	}
	loop_release(keyboard);
	terminal_close(&terminal);
	return 0;
}

static bool comes_gradually(const char *name)
{
	struct stat status;

	if (!stat(name, &status) && S_ISFIFO(status.st_mode))
		return true;
	if (input_kind_of(name) == INPUT_CAPTURE)
		return false;
	return stat(name, &status) || !S_ISREG(status.st_mode);
}

static int open_input(struct top *top, struct error *error)
{
	const struct input_settings *input = &top->settings.input;

	top->model.on_warning = log_warning;
	if (!comes_gradually(top->name))
		return input_read(top->name, input, &top->model.consumer, error)
			       ? -1
			       : diagnosis_check(&top->model.running[PERIOD_ALL].profile, error);
	if (symbolizer_init(&top->symbolizer, &input->decode, &top->model.consumer, error) ||
	    link_init(&top->link, &top->loop, top->name,
		      top->is_plain ? LINK_UNTIL_END : LINK_FOR_EVER,
		      top->is_plain ? top->settings.patience_ns : CLIENT_FOR_EVER,
		      &top->symbolizer.consumer, error))
		return -1;
	return link_open(&top->link, &input->client, error);
}

static int watch(struct top *top, struct error *error)
{
	const char *type = getenv("TERM");
	top->is_plain =
		top->settings.is_plain || !isatty(STDOUT_FILENO) || !type || !strcmp(type, "dumb");
	if (loop_init(&top->loop, error) ||
	    model_init(&top->model, input_spare_memory(&top->settings.input), error) ||
	    listing_init(&top->listing, &top->settings.input.decode, error) ||
	    open_input(top, error))
		return -1;
	loop_catch_signals(&top->loop);
	top->start = monotonic_ns();
	if ((top->is_plain ? watch_plainly : watch_in_terminal)(top, error))
		return -1;
	return top->link.client.state == CLIENT_FAILED
		       ? fail(error, "%s", top->link.client.problem.text)
		       : 0;
}

static int run(int argc, char **argv)
{
	struct top top = { .settings = { .rows = 20,
					 .search = "",
					 .patience_ns = 30 * NS_PER_SECOND,
					 .owner = OWNER_DEFAULTS,
					 .input = input_defaults() } };
	struct input_settings *input = &top.settings.input;
	const struct option_group groups[] = {
		{ top_options, &top.settings },       { owner_options, &top.settings.owner },
		{ client_options, &input->client },   { decode_options, &input->decode },
		{ capture_options, &input->capture }, { 0 }
	};
	struct operands operands;
	struct error error;
	int status;

	if (!options_parse(&command_top, groups, argc, argv, &operands, &status))
		return status;
	top.settings.query.scope = owner_scope(&top.settings.owner);
	snprintf(top.settings.query.search, sizeof(top.settings.query.search), "%s",
		 top.settings.search);
	top.name = operands.items[0];
	input->wants_paths = true;
	status = watch(&top, &error) ? log_failure(&error) : STATUS_OK;
	link_fini(&top.link);
	loop_fini(&top.loop);
	symbolizer_fini(&top.symbolizer);
	listing_fini(&top.listing);
	model_fini(&top.model);
	return status;
}

const struct command command_top = {
	.name = "top",
	.operands = "ADDRESS|FILE",
	.min_operands = 1,
	.max_operands = 1,
	.description =
		"Shows an agent's hot functions as they come, with their callers, callees and "
		"hot paths, and reconnects when the stream breaks. FILE is a recording, a "
		"capture, or a serial line or \"-\" that carries an agent's \"-o -\".",
	.example = "coretap top board:7878 --sysroot output/staging",
	.run = run,
};
