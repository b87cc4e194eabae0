#include "agent/host/compact/line_expander.h"

#include <stdlib.h>
#include <zlib.h>

#include "agent/host/compact/row_model.h"
#include "agent/protocol/detail_writer.h"
#include "agent/protocol/message.h"
#include "decode/base/bytes.h"

struct expander_state {
	struct row_model *model;
	z_stream inflater;
	bool is_in_step; /* no frame has been missed since a key */

	/*
	 * Since the last key. Each ends in a newline; those from `text_count` on are not used yet.
	 */
	char *texts;
	uint32_t text_starts[MAX_TEXTS + 1], text_count, text_bytes;

	struct coder coder;
	struct compact_row row;
	struct json json;
	char line[STREAM_MAX_LINE + 1];
	uint8_t frame[STREAM_MAX_LINE];
};

void line_expander_fini(struct line_expander *expander)
{
	struct expander_state *state = expander->state;

	if (!state)
		return;
	inflateEnd(&state->inflater);
	free(state->texts);
	free(state->model);
	free(state);
	expander->state = NULL;
}

static bool prepare(struct line_expander *expander)
{
	struct expander_state *state = expander->state = calloc(1, sizeof(*state));

	if (state && inflateInit2(&state->inflater, FRAME_WINDOW_BITS) == Z_OK)
		return true;
	line_expander_fini(expander);
	return false;
}

/* Returns the frame's size, or 0 if it is too long. */
static size_t unescape(uint8_t frame[STREAM_MAX_LINE], const char *text)
{
	size_t size = 0;

	for (; *text && size < STREAM_MAX_LINE; text++) {
		bool is_escaped = text[0] == FRAME_ESCAPE && text[1];

		text += is_escaped;
		frame[size++] = (uint8_t)(*text ^ (is_escaped ? FRAME_ESCAPE_FLIP : 0));
	}
	return *text ? 0 : size;
}

/* Inflates a frame's texts into `room` bytes at `to`, and returns how many that made. */
static size_t inflate_texts(z_stream *inflater, const uint8_t *bytes, size_t size, char *to,
			    size_t room)
{
	if (!size)
		return 0;
	inflater->next_out = (Bytef *)to;
	inflater->avail_out = (uInt)room;
	inflater->next_in = (Bytef *)bytes;
	inflater->avail_in = (uInt)size;
	inflate(inflater, Z_SYNC_FLUSH);
	inflater->next_in = (Bytef *)FRAME_FLUSH_BYTES;
	inflater->avail_in = sizeof(FRAME_FLUSH_BYTES) - 1;
	inflate(inflater, Z_SYNC_FLUSH);
	return room - inflater->avail_out;
}

static void put(struct expander_state *state, const char *text, size_t size)
{
	struct json *json = &state->json;

	json->has_overflowed |= size > json->size - json->used;
	if (json->has_overflowed)
		return;
	memcpy(json->buffer + json->used, text, size);
	json->used += size;
}

static void put_string(struct expander_state *state, const char *text)
{
	put(state, text, strlen(text));
}

static void put_number(struct expander_state *state, uint64_t number)
{
	char text[24];

	put(state, text, (size_t)snprintf(text, sizeof(text), "%lld", (long long)number));
}

/* Writes a text, first taking it from the new ones if this is its first use. */
static void put_text(struct expander_state *state, uint64_t number)
{
	uint32_t *starts = state->text_starts;

	if (number == state->text_count && number < MAX_TEXTS) {
		const char *end = memchr(state->texts + starts[number], '\n',
					 state->text_bytes - starts[number]);

		if (end)
			starts[++state->text_count] = (uint32_t)(end + 1 - state->texts);
	}
	if (number < state->text_count)
		put(state, state->texts + starts[number], starts[number + 1] - starts[number] - 1);
	else
		state->json.has_overflowed = true;
}

static void expand_rows(struct expander_state *state)
{
	struct compact_row *row = &state->row;

	for (const char *before = "[";
	     !state->json.has_overflowed && decode_row(state->model, &state->coder, row);
	     before = ",[") {
		put_string(state, before);
		for (unsigned i = 0; i < row->count; i++) {
			put(state, ",", i > 0);
			if (row->is_text[i])
				put_text(state, row->cells[i]);
			else
				put_number(state, row->cells[i]);
		}
		put_string(state, "]");
	}
}

/* Returns the line's size, or 0 if the rows make none. */
static size_t expand_detail(struct expander_state *state)
{
	struct json *json = &state->json;
	bool has_checksum;
	uint64_t name, window = decode_line_start(state->model, &state->coder, &has_checksum);

	*json = json_start(state->line, sizeof(state->line), NULL);
	put_string(state, DETAIL_START);
	put_number(state, window);
	while (!json->has_overflowed && decode_array(state->model, &state->coder, &name)) {
		put_string(state, ",");

		size_t start = json->used;

		put_text(state, name);
		row_model_enter(state->model, json->buffer + start, json->used - start);
		put_string(state, ":[");
		expand_rows(state);
		put_string(state, "]");
	}
	json->needs_comma = true;
	if (has_checksum)
		message_end(json);
	else
		json_end_line(json);
	return json->has_overflowed ? 0 : json->used - strlen("\n");
}

/* Only a stream that has a FRAME_KEY needs the memory. Returns false if that is short. */
static bool renew_model(struct expander_state *state)
{
	if (state->model)
		row_model_reset(state->model);
	else
		state->model = row_model_new();
	if (!state->texts)
		state->texts = malloc(FRAME_MAX_TEXT_BYTES);
	return state->model && state->texts;
}

/* `size` is without the checksum. Returns the line's size, or 0. */
static size_t expand_frame(struct expander_state *state, size_t size)
{
	uint8_t *texts = state->frame + FRAME_HEADER_BYTES;
	size_t text_size = load16(state->frame + 1);
	enum frame_kind kind = state->frame[0];

	if (text_size > size - FRAME_HEADER_BYTES)
		return 0;
	if (kind == FRAME_MESSAGE || kind == FRAME_KEY)
		inflateReset(&state->inflater);
	if (kind == FRAME_MESSAGE)
		return inflate_texts(&state->inflater, texts, text_size, state->line,
				     STREAM_MAX_LINE);
	if (kind == FRAME_KEY) {
		state->text_count = state->text_bytes = 0;
		state->is_in_step = renew_model(state);
	}
	if (!state->is_in_step)
		return 0;
	state->text_bytes += (uint32_t)inflate_texts(&state->inflater, texts, text_size,
						     state->texts + state->text_bytes,
						     FRAME_MAX_TEXT_BYTES - state->text_bytes);
	state->coder = coder_start(texts + text_size, size - FRAME_HEADER_BYTES - text_size);
	return expand_detail(state);
}

const char *line_expander_take(struct line_expander *expander, const char *line)
{
	if (!expander->state && !prepare(expander))
		return NULL;

	struct expander_state *state = expander->state;
	size_t frame_size = unescape(state->frame, line + 1);

	if (frame_size >= FRAME_HEADER_BYTES + FRAME_CHECKSUM_BYTES) {
		frame_size -= FRAME_CHECKSUM_BYTES;

		size_t size = expand_frame(state, frame_size);
		uLong of_line = crc32(0, (const Bytef *)state->line, (uInt)size);

		state->line[size] = '\0';
		if (size && crc32(of_line, state->frame, (uInt)frame_size) ==
				    load32(state->frame + frame_size))
			return state->line;
	}
	state->is_in_step = false;
	return NULL;
}
