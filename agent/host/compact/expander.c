#include "agent/host/compact/expander.h"

#include <stdlib.h>

#include "agent/compact/unpacker.h"
#include "agent/protocol/detail_writer.h"
#include "agent/protocol/message.h"
#include "decode/model/derive.h"

#define SECOND_ANNOUNCEMENT STREAM_START ",\"protocol\":2}"
#define LINE_COUNT_START ",\"detail_lines\":"

struct row_expansion {
	struct expander *expander;
	struct unpacker unpacker;
	struct window_consumer input;
	struct deriver deriver;
	struct row_consumer derived;
	struct detail_writer detail;
	bool has_frames, is_whole; /* the open window */
	uint64_t text_lines;       /* if it is whole */
};

static void emit(struct detail_writer *detail, const char *line, size_t size)
{
	struct expander *expander = CONTAINER_OF(detail, struct row_expansion, detail)->expander;
	char text[STREAM_MAX_LINE];

	memcpy(text, line, size);
	text[size - 1] = '\0';
	expander->is_from_rows = true;
	expander->on_line(expander, text);
	expander->is_from_rows = false;
}

static void put_derived(struct row_consumer *consumer, const struct row *row)
{
	detail_put(&CONTAINER_OF(consumer, struct row_expansion, derived)->detail, row);
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	struct row_expansion *rows = CONTAINER_OF(consumer, struct row_expansion, input.rows);
	struct window_consumer *tap = rows->expander->tap;

	if (tap)
		tap->rows.put(&tap->rows, row);
	rows->deriver.consumer.put(&rows->deriver.consumer, row);
}

static void begin(struct window_consumer *consumer, uint64_t window)
{
	struct row_expansion *rows = CONTAINER_OF(consumer, struct row_expansion, input);
	struct window_consumer *tap = rows->expander->tap;

	if (tap)
		tap->begin(tap, window);
	deriver_init(&rows->deriver, &rows->derived, true);
	rows->detail = (struct detail_writer){ .emit = emit, .window = window };
	rows->is_whole = false;
}

static void end(struct window_consumer *consumer, uint64_t text_lines)
{
	struct row_expansion *rows = CONTAINER_OF(consumer, struct row_expansion, input);
	struct window_consumer *tap = rows->expander->tap;

	if (tap)
		tap->end(tap, text_lines);
	deriver_flush(&rows->deriver);
	detail_flush(&rows->detail);
	rows->is_whole = true;
	rows->text_lines = text_lines;
}

static bool take_rows(struct expander *expander, const char *line)
{
	struct row_expansion *rows = expander->rows;

	if (!rows) {
		rows = expander->rows = calloc(1, sizeof(*rows));
		if (!rows)
			return false;
		rows->expander = expander;
		rows->input = (struct window_consumer){ { put }, begin, end };
		rows->derived.put = put_derived;
		rows->unpacker.consumer = &rows->input;
	}
	rows->has_frames = true;
	return unpacker_take(&rows->unpacker, line, strlen(line));
}

/* Returns the line with its new `detail_lines`, or as it is if it is not what an agent writes. */
static const char *recount(const struct row_expansion *rows, const char *line,
			   char text[STREAM_MAX_LINE])
{
	struct json json = json_start(text, STREAM_MAX_LINE, NULL);
	const char *field = strstr(line, LINE_COUNT_START), *end = line + strlen(line);
	char *rest;

	if (!field || message_check(line) != CHECKSUM_RIGHT)
		return line;
	end -= CHECKSUM_BYTES + strlen("}");

	/* The agent's own count is never below that of the lines which it sent as text. */
	uint64_t counted = strtoull(field + strlen(LINE_COUNT_START), &rest, 10);

	if (rest > end)
		return line;
	json_raw(&json, line, (size_t)(field - line));
	json_number(&json, "detail_lines",
		    rows->detail.lines + (rows->is_whole ? rows->text_lines : counted + 1));
	json_raw(&json, rest, (size_t)(end - rest));
	message_end(&json);
	if (json.has_overflowed)
		return line;
	text[json.used - 1] = '\0';
	return text;
}

static bool has_type(const char *line, const char *quoted_type)
{
	static const char start[] = "{\"type\":";

	return !strncmp(line, start, strlen(start)) &&
	       !strncmp(line + strlen(start), quoted_type, strlen(quoted_type));
}

static void take_message(struct expander *expander, const char *line)
{
	struct row_expansion *rows = expander->rows;
	char text[STREAM_MAX_LINE];

	if (line && rows && rows->has_frames) {
		bool is_window = has_type(line, "\"window\"");

		line = is_window ? recount(rows, line, text) : line;
		if (is_window || has_type(line, "\"missed\"") || strstr(line, STREAM_START)) {
			rows->has_frames = rows->is_whole = false;
			rows->detail.lines = 0;
		}
	}
	expander->on_line(expander, line);
}

void expander_take(struct expander *expander, const char *line)
{
	if (frame_has_rows(line) && take_rows(expander, line))
		return;
	/* A console's prompt, or what an agent wrote as it died, may stand before a stream. */
	if (*line == FRAME_MARK && !strstr(line, STREAM_START))
		take_message(expander, frame_has_rows(line)
					       ? NULL
					       : line_expander_take(&expander->lines, line));
	else if (!strstr(line, COMPACT_ANNOUNCEMENT) && !strstr(line, SECOND_ANNOUNCEMENT))
		take_message(expander, line);
}

void expander_fini(struct expander *expander)
{
	if (expander->rows)
		unpacker_fini(&expander->rows->unpacker);
	free(expander->rows);
	expander->rows = NULL;
	line_expander_fini(&expander->lines);
}
