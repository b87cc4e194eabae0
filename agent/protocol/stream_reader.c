#include "agent/protocol/stream_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/protocol/message.h"
#include "agent/protocol/protocol.h"
#include "decode/base/utf8.h"

enum { MAX_NESTING = 8 };

int stream_reader_init(struct stream_reader *reader, struct row_consumer *consumer,
		       struct error *error)
{
	*reader = (struct stream_reader){ .consumer = consumer,
					  .tokener = json_tokener_new_ex(MAX_NESTING) };
	if (reader->tokener && !detail_reader_init(&reader->detail))
		return 0;
	stream_reader_fini(reader);
	return fail(error, "out of memory");
}

void stream_reader_fini(struct stream_reader *reader)
{
	if (reader->tokener)
		json_tokener_free(reader->tokener);
	detail_reader_fini(&reader->detail);
	free(reader->pending);
	json_object_put(reader->hello);
	*reader = (struct stream_reader){ 0 };
}

/* Returns NULL unless the line is one JSON object. */
static struct json_object *parse(const struct stream_reader *reader, const char *line)
{
	json_tokener_reset(reader->tokener);

	struct json_object *message = json_tokener_parse_ex(reader->tokener, line, -1);

	if (json_object_is_type(message, json_type_object))
		return message;
	json_object_put(message);
	return NULL;
}

static uint64_t number_in(struct json_object *object, const char *name)
{
	struct json_object *value = json_object_object_get(object, name);

	return json_object_is_type(value, json_type_int) ? json_object_get_uint64(value) : 0;
}

static const char *text_in(struct json_object *object, const char *name)
{
	struct json_object *value = json_object_object_get(object, name);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

static void put(const struct stream_reader *reader, const struct row *row)
{
	reader->consumer->put(reader->consumer, row);
}

static void warn(const struct stream_reader *reader, enum error_code code, const char *text)
{
	put(reader, &(struct row){ .type = ROW_WARNING, .warning = { code, text } });
}

void stream_reader_shed(struct stream_reader *reader)
{
	free(reader->pending);
	reader->pending = NULL;
	reader->pending_size = reader->pending_room = 0;
	reader->has_shed = true;
}

static void drop_pending(struct stream_reader *reader)
{
	stream_reader_shed(reader);
	reader->has_shed = false;
	reader->pending_lines = 0;
}

static bool grow_pending(struct stream_reader *reader, size_t needed)
{
	size_t room = min_size(STREAM_MAX_WINDOW_BYTES, needed + needed / 4);

	if (needed > room || (reader->may_grow && !reader->may_grow(reader, room)))
		return false;

	char *pending = realloc(reader->pending, room);

	if (!pending)
		return false;
	reader->pending = pending;
	reader->pending_room = room;
	return true;
}

static void keep_pending(struct stream_reader *reader, const char *line)
{
	reader->pending_lines++;
	if (reader->skips_detail || reader->has_shed)
		return;

	size_t size = strlen(line) + 1, needed = reader->pending_size + size;

	if (needed > reader->pending_room && !grow_pending(reader, needed)) {
		stream_reader_shed(reader);
		return;
	}
	memcpy(reader->pending + reader->pending_size, line, size);
	reader->pending_size = needed;
}

static void replay_pending(struct stream_reader *reader, uint64_t window)
{
	for (size_t at = 0; at < reader->pending_size; at += strlen(reader->pending + at) + 1) {
		struct json_object *message = parse(reader, reader->pending + at);

		if (message && number_in(message, "window") == window)
			detail_reader_take(&reader->detail, message, reader->consumer);
		else
			reader->damaged++;
		json_object_put(message);
	}
}

/* Keeps the total right for instructions whose detail never came. */
static void put_unattributed(const struct stream_reader *reader, uint64_t instructions)
{
	if (instructions)
		put(reader, &(struct row){ .type = ROW_OWNER,
					   .owner = { .pid = NO_TASK,
						      .tid = NO_TASK,
						      .cpu = NO_CPU,
						      .comm = "",
						      .thread_comm = "",
						      .instructions = instructions } });
}

static void put_totals(struct stream_reader *reader, struct totals *totals)
{
	reader->is_damaged |= reader->damaged > 0;
	reader->is_broken |=
		reader->is_damaged || (totals->coverage.shortfalls & SHORTFALLS_OF_BREAKAGE);
	totals->loss[LOSS_DAMAGED_RECORDS] += reader->damaged;
	reader->damaged = 0;
	put(reader, &(struct row){ .type = ROW_TOTALS, .totals = totals });
}

/* A reason that only a later coretap knows still makes the run incomplete. */
static unsigned shortfalls_in(struct json_object *message)
{
	struct json_object *names = json_object_object_get(message, "shortfalls");
	size_t count =
		json_object_is_type(names, json_type_array) ? json_object_array_length(names) : 0;
	unsigned shortfalls = 0;

	for (size_t i = 0; i < count; i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(names, i));
		unsigned found = SHORTFALL_SAMPLED;

		for (unsigned bit = 0; name && bit < SHORTFALL_KINDS; bit++)
			found = strcmp(name, shortfall_descriptions[bit].name) ? found : 1U << bit;
		shortfalls |= found;
	}
	return shortfalls;
}

/* Returns `figure` if the object has that number, and otherwise zero. */
static unsigned read_figure(struct json_object *object, const char *name, enum figure figure,
			    uint64_t *value)
{
	*value = number_in(object, name);
	return json_object_is_type(json_object_object_get(object, name), json_type_int) ? figure
											: 0;
}

static struct command_end command_in(struct json_object *message, const char *name)
{
	struct json_object *command = json_object_object_get(message, name);

	if (!json_object_object_get(command, "status"))
		return (struct command_end){ .fate = command ? COMMAND_STILL_RUNNING
							     : COMMAND_NONE };
	return (struct command_end){ number_in(command, "signal") ? COMMAND_KILLED : COMMAND_EXITED,
				     (uint8_t)number_in(command, "status") };
}

static struct coverage coverage_in(struct json_object *message)
{
	struct json_object *retired = json_object_object_get(message, "retired");
	struct coverage coverage = { .ran = number_in(message, "ran"),
				     .covered = number_in(message, "covered"),
				     .blind = number_in(message, "blind"),
				     .ends_stretch = true,
				     .bursts = number_in(message, "bursts"),
				     .shortfalls = shortfalls_in(message),
				     .command = command_in(message, "command"),
				     .test_command = command_in(message, "test_command") };

	coverage.known =
		(uint8_t)(read_figure(retired, "user", FIGURE_USER, &coverage.retired.user) |
			  read_figure(retired, "kernel", FIGURE_KERNEL, &coverage.retired.kernel) |
			  read_figure(message, "counted", FIGURE_AUDIT, &coverage.counted) |
			  read_figure(message, "system_calls", FIGURE_SYSTEM_CALLS,
				      &coverage.system_calls));
	coverage.unknown = ALL_FIGURES & ~coverage.known;
	return coverage;
}

static struct totals totals_in(const struct stream_reader *reader, struct json_object *message)
{
	struct json_object *engines = json_object_object_get(message, "engines");
	struct json_object *loss = json_object_object_get(message, "loss");
	struct totals totals = {
		.trace_bytes = number_in(message, "trace_bytes"),
		.by_engine = { [ENGINE_FAST] = number_in(engines, "fast"),
			       [ENGINE_OPENCSD] = number_in(engines, "opencsd") },
		.coverage = coverage_in(message),
	};

	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		totals.loss[cause] = number_in(loss, loss_descriptions[cause].name);
	utf8_printable(totals.opencsd, sizeof(totals.opencsd), text_in(reader->hello, "opencsd"));
	return totals;
}

/* Counts the windows from `first` to before `end` as missed. */
static void count_gap(const struct stream_reader *reader, uint64_t first, uint64_t end,
		      struct totals *totals)
{
	struct error note;

	if (first >= end)
		return;
	totals->loss[LOSS_MISSED_WINDOWS] += end - first;
	if (!reader->file_name)
		return;
	if (end - first == 1)
		error_set(&note, "window %" PRIu64 " is missing", first);
	else
		error_set(&note, "windows %" PRIu64 " to %" PRIu64 " are missing", first, end - 1);
	error_prefix(&note, "%s", reader->file_name);
	warn(reader, ERROR_CUT_OFF, note.text);
}

/* No file will go on from the previous stream, which is cut off if its `end` promised one. */
static void give_up_on_next_file(struct stream_reader *reader, uint64_t next_window)
{
	struct error note;

	if (!reader->awaits_file)
		return;
	reader->awaits_file = false;
	error_set(&note,
		  "the windows from %" PRIu64 " on are missing: they are in the file after %s",
		  next_window, reader->ended_file ? reader->ended_file : "the last that was read");
	warn(reader, ERROR_CUT_OFF, note.text);
	put_totals(reader, &(struct totals){ .coverage.shortfalls = SHORTFALL_CUT_OFF });
}

static void expect_first_window(struct stream_reader *reader, uint64_t number,
				struct totals *totals)
{
	bool is_rotated = reader->awaits_file || reader->first_recorded;

	if (is_rotated && reader->earlier_next && number >= reader->earlier_next) {
		reader->awaits_file = false;
		count_gap(reader, reader->earlier_next, number, totals);
		return;
	}
	give_up_on_next_file(reader, reader->earlier_next);
	if (number > 1)
		totals->coverage.shortfalls |= SHORTFALL_LATE_START;
	if (reader->first_recorded)
		count_gap(reader, reader->first_recorded, number, totals);
}

/* Accounts for the windows before `number` that neither came nor were said to be missed. */
static void expect_window(struct stream_reader *reader, uint64_t number, struct totals *totals)
{
	if (reader->next_window) {
		reader->is_damaged |= number > reader->next_window;
		count_gap(reader, reader->next_window, number, totals);
	} else {
		expect_first_window(reader, number, totals);
	}
	reader->next_window = max64(reader->next_window, number);
}

static struct window_row window_in(struct json_object *message)
{
	return (struct window_row){ .number = number_in(message, "number"),
				    .mark = text_in(message, "mark"),
				    .instructions = number_in(message, "instructions"),
				    .cycles = number_in(message, "cycles"),
				    .duration_ns = number_in(message, "duration_ns"),
				    .end_time_ms = number_in(message, "time_ms"),
				    .is_live = json_object_object_get(message, "traced_ns"),
				    .traced_ns = number_in(message, "traced_ns"),
				    .agent_cpu_ns = number_in(message, "agent_cpu_ns") };
}

/* Gives the window's detail, and returns how many of its instructions that leaves out. */
static uint64_t put_detail(struct stream_reader *reader, const struct window_row *window,
			   uint64_t lines)
{
	bool is_whole = reader->pending_lines == lines;

	reader->is_damaged |= reader->pending_lines && !is_whole;
	if (reader->skips_detail)
		return is_whole && lines ? 0 : window->instructions;
	detail_reader_next_window(&reader->detail);
	if (is_whole)
		replay_pending(reader, window->number);
	reader->damaged += reader->detail.damaged;
	return window->instructions - min64(window->instructions, reader->detail.instructions);
}

static void take_window(struct stream_reader *reader, struct json_object *message)
{
	struct window_row window = window_in(message);
	struct totals totals = totals_in(reader, message);

	/* A window that comes again, as a repeated line or after a resume, must not count twice. */
	if (window.number < reader->next_window) {
		drop_pending(reader);
		return;
	}
	expect_window(reader, window.number, &totals);
	/* An agent from before "complete" said only how long it had traced. */
	if (!json_object_object_get(message, "complete") && window.is_live &&
	    window.traced_ns < window.duration_ns)
		totals.coverage.shortfalls |= SHORTFALL_SAMPLED;
	/* A later agent may know a kind of loss that this reader does not. */
	if (json_object_object_get(message, "complete") && totals_are_complete(&totals) &&
	    !json_object_get_boolean(json_object_object_get(message, "complete")))
		totals.coverage.shortfalls |= SHORTFALL_SAMPLED;
	put(reader, &(struct row){ .type = ROW_WINDOW, .window = window });

	uint64_t missing = put_detail(reader, &window, number_in(message, "detail_lines"));

	drop_pending(reader);
	put_unattributed(reader, missing);
	totals.loss[LOSS_MISSED_WINDOWS] += missing > 0;
	put_totals(reader, &totals);
	reader->next_window = window.number + 1;
}

static void take_missed(struct stream_reader *reader, struct json_object *message)
{
	uint64_t first = number_in(message, "first"), last = number_in(message, "last");
	struct window_row window = { .number = last,
				     .mark = "",
				     .instructions = number_in(message, "instructions") };
	struct totals totals = { .loss[LOSS_MISSED_WINDOWS] = last - min64(first, last) + 1,
				 .coverage.ends_stretch = true };

	drop_pending(reader);
	if (last < reader->next_window)
		return;
	expect_window(reader, first, &totals);
	put(reader, &(struct row){ .type = ROW_WINDOW, .window = window });
	put_unattributed(reader, window.instructions);
	put_totals(reader, &totals);
	reader->next_window = last + 1;
}

static void take_end(struct stream_reader *reader, struct json_object *message)
{
	const char *failure = text_in(message, "error");
	struct totals totals = { .coverage.shortfalls =
					 shortfalls_in(message) & SHORTFALLS_OF_BREAKAGE };

	expect_window(reader, number_in(message, "windows") + 1, &totals);
	if (*failure) {
		warn(reader, ERROR_OTHER, failure);
		totals.coverage.shortfalls |= SHORTFALL_AGENT_ERROR;
	}
	drop_pending(reader);
	put_totals(reader, &totals);
	reader->has_ended = true;
	reader->awaits_file = json_object_get_boolean(json_object_object_get(message, "continued"));
	reader->ended_file = reader->file_name;
}

/* The number of the window that would go on from all that this session has given. */
static uint64_t session_next(const struct stream_reader *reader)
{
	return reader->next_window ? reader->next_window : reader->earlier_next;
}

static void begin_stream(struct stream_reader *reader, bool is_same_session)
{
	if (reader->has_hello && !reader->has_ended)
		put_totals(reader, &(struct totals){ .coverage.shortfalls = SHORTFALL_RESTART });
	if (!is_same_session)
		give_up_on_next_file(reader, session_next(reader));
	reader->earlier_next = is_same_session ? session_next(reader) : 0;
	reader->next_window = reader->first_recorded = 0;
}

static int take_hello(struct stream_reader *reader, struct json_object *message,
		      struct error *error)
{
	char session[SESSION_SIZE];

	if (number_in(message, "protocol") != PROTOCOL_VERSION)
		return fail(error, "it uses protocol %" PRIu64 ", and this coretap knows only %d",
			    number_in(message, "protocol"), PROTOCOL_VERSION);
	snprintf(session, sizeof(session), "%s", text_in(message, "session"));

	bool is_same_session = !strcmp(session, reader->session);

	if (reader->has_ended || !is_same_session)
		begin_stream(reader, is_same_session);
	memcpy(reader->session, session, sizeof(session));
	json_object_put(reader->hello);
	reader->hello = json_object_get(message);
	reader->hellos++;
	reader->has_hello = true;
	reader->has_ended = false;
	reader->is_live = json_object_get_boolean(json_object_object_get(message, "live"));
	reader->has_checksums = json_object_object_get(message, "crc");
	drop_pending(reader);
	return 0;
}

static int take_message(struct stream_reader *reader, struct json_object *message, const char *line,
			struct error *error)
{
	const char *type = text_in(message, "type");

	if (!strcmp(type, "hello"))
		return take_hello(reader, message, error);
	if (!strcmp(type, "error"))
		return fail_as(error, ERROR_REFUSED, "the agent says: %s",
			       text_in(message, "message"));
	if (!strcmp(type, "detail"))
		keep_pending(reader, line);
	else if (!strcmp(type, "window"))
		take_window(reader, message);
	else if (!strcmp(type, "missed"))
		take_missed(reader, message);
	else if (!strcmp(type, "warning"))
		warn(reader, ERROR_OTHER, text_in(message, "message"));
	else if (!strcmp(type, "continuation"))
		reader->first_recorded = number_in(message, "first");
	else if (!strcmp(type, "end"))
		take_end(reader, message);
	return 0;
}

static bool starts_with(const char *line, const char *start)
{
	return !strncmp(line, start, strlen(start));
}

/* An older agent's hello has no checksum, nor has the `end` that an older `record` adds. */
static bool is_intact(const struct stream_reader *reader, const char *line)
{
	enum checksum_state state = message_check(line);

	if (state != CHECKSUM_ABSENT)
		return state == CHECKSUM_RIGHT;
	return !reader->has_checksums ||
	       ((starts_with(line, STREAM_START) || starts_with(line, "{\"type\":\"end\"")) &&
		!strstr(line, "\"crc") && !strstr(line, "\"complete\""));
}

int stream_reader_take(struct stream_reader *reader, const char *line, struct error *error)
{
	bool is_in_stream = reader->has_hello && !reader->has_ended;

	if (line && !*line)
		return 0;

	/* A console may have left a prompt on the line where a stream begins. */
	const char *hello = line && !is_in_stream ? strstr(line, STREAM_START) : NULL;
	bool is_sound = line && is_intact(reader, hello ? hello : line);

	/* Most lines are detail lines, which are parsed when their window is whole. */
	if (is_sound && starts_with(line, "{\"type\":\"detail\",")) {
		keep_pending(reader, line);
		return 0;
	}

	/* A damaged hello still opens the stream, or one fault would lose the whole stream. */
	struct json_object *message =
		is_sound || hello ? parse(reader, hello ? hello : line) : NULL;
	int result = message ? take_message(reader, message, line, error) : 0;

	reader->damaged += (is_in_stream || hello) && (!message || !is_sound);
	json_object_put(message);
	return result;
}

/* Drops an open window, and sends the loss that no window has taken. */
static void put_last_totals(struct stream_reader *reader)
{
	struct totals totals = { .loss[LOSS_MISSED_WINDOWS] = reader->pending_lines > 0,
				 .coverage.shortfalls = reader->has_ended ? 0 : SHORTFALL_CUT_OFF };

	drop_pending(reader);
	put_totals(reader, &totals);
}

void stream_reader_end_file(struct stream_reader *reader)
{
	/* An open window counts as missed now, and so not again in the gap before the next file. */
	if (reader->pending_lines && session_next(reader))
		reader->next_window = session_next(reader) + 1;
	put_last_totals(reader);
	reader->has_hello = false;
	reader->has_ended = true;
}

void stream_reader_finish(struct stream_reader *reader)
{
	give_up_on_next_file(reader, session_next(reader));
	put_last_totals(reader);
}

void stream_reader_leave(struct stream_reader *reader)
{
	bool is_early = !reader->is_live && !reader->has_ended;

	drop_pending(reader);
	put_totals(reader, &(struct totals){ .coverage.shortfalls =
						     is_early ? SHORTFALL_STOPPED_EARLY : 0 });
}
