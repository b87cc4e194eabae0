#include "agent/protocol/detail_writer.h"

#include "agent/output/digits.h"
#include "agent/protocol/message.h"

/* What closing a line adds: brackets, the name of the array of extras, and the checksum. */
enum { CLOSING_BYTES = 32 + CHECKSUM_BYTES };

const char *const detail_names[ROW_TYPES] = {
	[ROW_IMAGE] = "images", [ROW_FUNCTION] = "functions", [ROW_BLOCK] = "blocks",
	[ROW_EDGE] = "edges",   [ROW_CALL] = "calls",         [ROW_PATH] = "paths",
	[ROW_OWNER] = "owners",
};

void detail_write_fingerprint(struct json *json, const struct build_id *id)
{
	uint64_t fingerprint = build_id_fingerprint(id);

	if (fingerprint)
		json_address(json, NULL, fingerprint);
}

static void write_image(struct json *json, const struct image_row *image)
{
	char id[2 * BUILD_ID_MAX + 1];

	JSON_NUMBERS(json, image->index, image->undecoded);
	json_string(json, NULL, image->path);
	json_string(json, NULL, build_id_text(&image->build_id, id, ""));
	detail_write_fingerprint(json, &image->build_id);
}

static void write_function(struct json *json, const struct function_row *function)
{
	JSON_NUMBERS(json, function->ref.index, function->image_index, function->instructions);
	json_address(json, NULL, function->ref.start);
	json_address(json, NULL, function->end);
	json_string(json, NULL, function->name);
	if (function->cycles)
		json_number(json, NULL, function->cycles);
}

static void write_owner(struct json *json, const struct owner_row *owner)
{
	json_signed(json, NULL, owner->pid);
	json_signed(json, NULL, owner->cpu);
	json_number(json, NULL, owner->instructions);
	json_string(json, NULL, owner->comm);
	json_signed(json, NULL, owner->tid);
	json_string(json, NULL, owner->thread_comm);
	json_number(json, NULL, owner->cycles);
}

static void write_row(struct detail_writer *writer, const void *argument)
{
	const struct row *row = argument;
	struct json *json = &writer->json;

	if (row->type == ROW_IMAGE)
		write_image(json, &row->image);
	else if (row->type == ROW_FUNCTION)
		write_function(json, &row->function);
	else
		write_owner(json, &row->owner);
}

static struct json start_line(const struct detail_writer *writer, char *text, const char *array)
{
	struct json json = json_start(text, STREAM_MAX_LINE - CLOSING_BYTES, NULL);

	json_open_message(&json, "detail");
	json_number(&json, "window", writer->window);
	json_open(&json, array, '[');
	return json;
}

static void end_line(struct detail_writer *writer, struct json *json)
{
	json->size = STREAM_MAX_LINE;
	json_close(json, ']');
	message_end(json);
	writer->emit(writer, json->buffer, json->used);
	writer->lines++;
	json->used = 0;
}

/* Each row in a number line is followed by a comma, which the last one loses here. */
static void flush_numbers(struct detail_writer *writer, size_t kind)
{
	struct number_line *line = &writer->numbers[kind];
	struct json json = json_start(line->text, sizeof(line->text), NULL);

	if (!line->used)
		return;
	json.used = line->used - 1;
	line->used = 0;
	if (kind == LINE_CALLS) {
		json_close(&json, ']');
		json_open(&json, DETAIL_CALL_EXTRAS, '[');
		json_raw(&json, writer->extras.text, writer->extras.used - 1);
		writer->extras.used = writer->last_depth = 0;
	}
	end_line(writer, &json);
}

void detail_flush(struct detail_writer *writer)
{
	if (writer->json.used)
		end_line(writer, &writer->json);
	for (size_t kind = 0; kind < NUMBER_LINES; kind++)
		flush_numbers(writer, kind);
}

static void renew_numbers(struct detail_writer *writer, size_t kind)
{
	static const uint8_t types[NUMBER_LINES] = { ROW_BLOCK, ROW_EDGE, ROW_PATH, ROW_CALL };
	struct number_line *line = &writer->numbers[kind];

	if (writer->json.used)
		end_line(writer, &writer->json);
	flush_numbers(writer, kind);
	line->used = start_line(writer, line->text, detail_names[types[kind]]).used;
}

/* Makes room for a row of so many numbers, any one of which fits an empty line, and opens it. */
static inline char *open_row(struct detail_writer *writer, size_t kind, size_t numbers)
{
	struct number_line *line = &writer->numbers[kind];
	size_t used = line->used + (kind == LINE_CALLS ? writer->extras.used : 0);

	if (UNLIKELY(!used || used + (numbers + 1) * (DECIMAL_MAX_BYTES + 1) >
				      STREAM_MAX_LINE - CLOSING_BYTES))
		renew_numbers(writer, kind);
	line->text[line->used] = '[';
	return line->text + line->used + 1;
}

static inline void close_row(struct number_line *line, char *end)
{
	end[-1] = ']';
	end[0] = ',';
	line->used = (size_t)(end + 1 - line->text);
}

static inline char *add_number(char *to, uint64_t value)
{
	to = decimal_put(to, value);
	*to = ',';
	return to + 1;
}

/* For what few rows have, which is not worth a copy of add_number() in each place. */
__attribute__((noinline)) static char *add_rare_number(char *to, uint64_t value)
{
	return add_number(to, value);
}

static inline char *add_digit(char *to, unsigned value)
{
	if (UNLIKELY(value > 9))
		return add_rare_number(to, value);
	to[0] = (char)('0' + value);
	to[1] = ',';
	return to + 2;
}

static inline char *add_signed(char *to, int64_t value)
{
	*to = '-';
	return add_number(to + (value < 0), value < 0 ? -(uint64_t)value : (uint64_t)value);
}

static void put_block(struct detail_writer *writer, const struct block_row *block)
{
	char *to = open_row(writer, LINE_BLOCKS, 10);

	to = add_number(to, block->function.index);
	to = add_number(to, block->start - block->function.start);
	to = add_number(to, block->end - block->start);
	to = add_number(to, block->instructions);
	to = add_digit(to, block->last_size);
	to = add_digit(to, block->kind);
	to = add_digit(to, block->is_conditional);
	to = add_number(to, block->count);
	to = add_number(to, block->taken);
	close_row(&writer->numbers[LINE_BLOCKS],
		  block->cycles ? add_number(to, block->cycles) : to);
}

static void put_edge(struct detail_writer *writer, const struct edge_row *edge)
{
	char *to = open_row(writer, LINE_EDGES, 6);

	to = add_number(to, edge->from_function.index);
	to = add_number(to, edge->from - edge->from_function.start);
	to = add_number(to, edge->to_function.index);
	to = add_number(to, edge->to - edge->to_function.start);
	to = add_digit(to, edge->kind);
	close_row(&writer->numbers[LINE_EDGES], add_number(to, edge->count));
}

static void put_path(struct detail_writer *writer, const struct path_row *path)
{
	const struct span *end = path->blocks + path->length;
	uint64_t position = path->function.start;
	char *to = open_row(writer, LINE_PATHS, 3 + 2 * (size_t)path->length);

	to = add_number(to, path->function.index);
	to = add_number(to, path->instructions);
	to = add_number(to, path->count);
	for (const struct span *block = path->blocks; block < end; block++) {
		to = add_number(to, block->start - position);
		to = add_number(to, block->end - block->start);
		position = block->end;
	}
	close_row(&writer->numbers[LINE_PATHS], to);
}

static void put_call(struct detail_writer *writer, const struct call_row *call)
{
	uint32_t depth = call->depth;
	uint32_t most = (uint32_t)min64(depth, writer->last_depth);
	uint32_t shared = (uint32_t)min64(call->shared, most);

	while (shared < most && writer->last_stack[shared] == call->frames[shared].index)
		shared++;

	char *to = open_row(writer, LINE_CALLS, 8 + depth - shared);

	shared = writer->last_depth ? shared : 0;
	to = add_signed(to, call->pid);
	to = add_signed(to, call->cpu);
	to = add_number(to, call->self);
	to = add_number(to, call->calls);
	to = add_number(to, shared);
	for (uint32_t i = shared; i < depth; i++)
		to = add_number(to, writer->last_stack[i] = call->frames[i].index);
	close_row(&writer->numbers[LINE_CALLS], to);
	writer->last_depth = depth;

	to = writer->extras.text + writer->extras.used;
	*to = '[';
	to = add_signed(to + 1, call->tid);
	close_row(&writer->extras, call->cycles ? add_number(to, call->cycles) : to);
}

static void append(struct detail_writer *writer, const char *array, detail_row_writer *write,
		   const void *row)
{
	struct json *json = &writer->json;

	if (!json->used)
		*json = start_line(writer, writer->buffer, array);
	writer->array = array;
	json_open(json, NULL, '[');
	write(writer, row);
	json_close(json, ']');
}

void detail_add(struct detail_writer *writer, const char *array, detail_row_writer *write,
		const void *row)
{
	if (array != writer->array || !writer->json.used)
		detail_flush(writer);

	struct json before = writer->json;

	/* Names and paths are bounded so that any one row fits an empty line. */
	append(writer, array, write, row);
	if (!writer->json.has_overflowed)
		return;
	writer->json = before;
	detail_flush(writer);
	append(writer, array, write, row);
}

void detail_put(struct detail_writer *writer, const struct row *row)
{
	if (row->type == ROW_BLOCK)
		put_block(writer, &row->block);
	else if (row->type == ROW_EDGE)
		put_edge(writer, &row->edge);
	else if (row->type == ROW_CALL)
		put_call(writer, &row->call);
	else if (row->type == ROW_PATH)
		put_path(writer, &row->path);
	else if (detail_names[row->type])
		detail_add(writer, detail_names[row->type], write_row, row);
}

bool detail_line_has_counts(const char *line)
{
	const char *name = strchr(line + strlen(DETAIL_START), '"') + 1;
	size_t length = strcspn(name, "\"");

	for (size_t type = 0; type < ROW_TYPES; type++)
		if (detail_names[type] && strlen(detail_names[type]) == length &&
		    !memcmp(name, detail_names[type], length))
			return true;
	return false;
}
