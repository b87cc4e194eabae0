#include "agent/protocol/stream_reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "agent/protocol/protocol.h"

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

static void warn(const struct stream_reader *reader, const char *text)
{
	put(reader, &(struct row){ .type = ROW_WARNING, .warning = { ERROR_OTHER, text } });
}

static void drop_pending(struct stream_reader *reader)
{
	reader->pending_size = 0;
	reader->pending_lines = 0;
}

/* A line that does not fit is left out, which leaves its window incomplete. */
static void keep_pending(struct stream_reader *reader, const char *line)
{
	size_t size = strlen(line) + 1, needed = reader->pending_size + size;

	if (needed > reader->pending_room) {
		size_t room = min_size(STREAM_MAX_WINDOW_BYTES, (uint64_t)needed * 2);
		char *pending = needed <= room ? realloc(reader->pending, room) : NULL;

		if (!pending)
			return;
		reader->pending = pending;
		reader->pending_room = room;
	}
	memcpy(reader->pending + reader->pending_size, line, size);
	reader->pending_size = needed;
	reader->pending_lines++;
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
					   .owner = { NO_TASK, NO_CPU, "", instructions } });
}

static void put_totals(struct stream_reader *reader, struct totals *totals)
{
	totals->loss[LOSS_DAMAGED_RECORDS] += reader->damaged;
	reader->damaged = 0;
	put(reader, &(struct row){ .type = ROW_TOTALS, .totals = totals });
}

static struct totals totals_in(struct json_object *message)
{
	struct json_object *engines = json_object_object_get(message, "engines");
	struct json_object *loss = json_object_object_get(message, "loss");
	struct totals totals = { .trace_bytes = number_in(message, "trace_bytes"),
				 .by_engine = { number_in(engines, "fast"),
						number_in(engines, "opencsd") } };

	for (size_t cause = 0; cause < LOSS_CAUSES; cause++)
		totals.loss[cause] = number_in(loss, loss_descriptions[cause].name);
	return totals;
}

static void take_window(struct stream_reader *reader, struct json_object *message)
{
	struct row row = { .type = ROW_WINDOW };
	struct totals totals = totals_in(message);

	row.window = (struct window_row){ .number = number_in(message, "number"),
					  .mark = text_in(message, "mark"),
					  .instructions = number_in(message, "instructions"),
					  .duration_ns = number_in(message, "duration_ns"),
					  .is_live = json_object_object_get(message, "traced_ns"),
					  .traced_ns = number_in(message, "traced_ns"),
					  .agent_cpu_ns = number_in(message, "agent_cpu_ns") };
	put(reader, &row);
	detail_reader_next_window(&reader->detail);
	if (reader->pending_lines == number_in(message, "detail_lines"))
		replay_pending(reader, row.window.number);
	drop_pending(reader);

	uint64_t missing = row.window.instructions -
			   min64(row.window.instructions, reader->detail.instructions);

	put_unattributed(reader, missing);
	totals.loss[LOSS_MISSED_WINDOWS] += missing > 0;
	reader->damaged += reader->detail.damaged;
	put_totals(reader, &totals);
	reader->next_window = row.window.number + 1;
}

static void take_missed(struct stream_reader *reader, struct json_object *message)
{
	uint64_t first = number_in(message, "first"), last = number_in(message, "last");
	struct row row = { .type = ROW_WINDOW };
	struct totals totals = { 0 };

	row.window = (struct window_row){ .number = last,
					  .mark = "",
					  .instructions = number_in(message, "instructions") };
	drop_pending(reader);
	put(reader, &row);
	put_unattributed(reader, row.window.instructions);
	totals.loss[LOSS_MISSED_WINDOWS] = last - min64(first, last) + 1;
	put_totals(reader, &totals);
	reader->next_window = last + 1;
}

static int take_hello(struct stream_reader *reader, struct json_object *message,
		      struct error *error)
{
	char session[sizeof(reader->session)];

	if (number_in(message, "protocol") != PROTOCOL_VERSION)
		return fail(error, "it uses protocol %" PRIu64 ", and this coretap knows only %d",
			    number_in(message, "protocol"), PROTOCOL_VERSION);
	snprintf(session, sizeof(session), "%s", text_in(message, "session"));
	if (strcmp(session, reader->session) != 0)
		reader->next_window = 0;
	memcpy(reader->session, session, sizeof(session));
	reader->has_hello = true;
	reader->has_ended = false;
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
		return fail(error, "the agent says: %s", text_in(message, "message"));
	if (!strcmp(type, "detail")) {
		keep_pending(reader, line);
	} else if (!strcmp(type, "window")) {
		take_window(reader, message);
	} else if (!strcmp(type, "missed")) {
		take_missed(reader, message);
	} else if (!strcmp(type, "warning")) {
		warn(reader, text_in(message, "message"));
	} else if (!strcmp(type, "end")) {
		reader->has_ended = true;
		if (*text_in(message, "error"))
			warn(reader, text_in(message, "error"));
	}
	return 0;
}

int stream_reader_take(struct stream_reader *reader, const char *line, struct error *error)
{
	static const char detail_start[] = "{\"type\":\"detail\",";

	/* Most lines are these, and they are parsed when their window is whole. */
	if (line && !strncmp(line, detail_start, strlen(detail_start))) {
		keep_pending(reader, line);
		return 0;
	}

	/* A console may have left a prompt on the line where the stream begins. */
	const char *start = line && !reader->has_hello ? strstr(line, STREAM_START) : NULL;
	struct json_object *message = line ? parse(reader, start ? start : line) : NULL;
	int result = message ? take_message(reader, message, line, error) : 0;

	reader->damaged += !message && (!line || *line) && reader->has_hello && !reader->has_ended;
	json_object_put(message);
	return result;
}

void stream_reader_finish(struct stream_reader *reader)
{
	struct totals totals = { .loss[LOSS_MISSED_WINDOWS] = reader->pending_lines > 0 };

	drop_pending(reader);
	put_totals(reader, &totals);
}
