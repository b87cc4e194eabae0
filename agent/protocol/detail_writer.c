#include "agent/protocol/detail_writer.h"

#include "agent/protocol/message.h"
#include "decode/base/bytes.h"

/* What closing a line adds: brackets, the name of the array of extras, and the checksum. */
enum { CLOSING_BYTES = 32 + CHECKSUM_BYTES };

const char *const detail_names[ROW_TYPES] = {
	[ROW_IMAGE] = "images", [ROW_FUNCTION] = "functions", [ROW_BLOCK] = "blocks",
	[ROW_EDGE] = "edges",   [ROW_CALL] = "calls",         [ROW_PATH] = "paths",
	[ROW_OWNER] = "owners",
};

static void write_image(struct json *json, const struct image_row *image)
{
	char id[2 * BUILD_ID_MAX + 1];

	JSON_NUMBERS(json, image->index, image->undecoded);
	json_string(json, NULL, image->path);
	json_string(json, NULL, build_id_text(&image->build_id, id));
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

static void write_block(struct json *json, const struct block_row *block)
{
	JSON_NUMBERS(json, block->function.index, block->start - block->function.start,
		     block->end - block->start, block->instructions, block->last_size, block->kind,
		     block->is_conditional, block->count, block->taken);
	if (block->cycles)
		json_number(json, NULL, block->cycles);
}

static void write_edge(struct json *json, const struct edge_row *edge)
{
	JSON_NUMBERS(json, edge->from_function.index, edge->from - edge->from_function.start,
		     edge->to_function.index, edge->to - edge->to_function.start, edge->kind,
		     edge->count);
}

static void write_call(struct detail_writer *writer, const struct call_row *call)
{
	struct json *json = &writer->json;
	uint32_t shared = (uint32_t)min64(call->shared, writer->last_depth);
	uint64_t numbers[3 + CALL_MAX_DEPTH];
	size_t count = 0;

	while (shared < call->depth && shared < writer->last_depth &&
	       writer->last_stack[shared] == call->frames[shared].index)
		shared++;
	json_signed(json, NULL, call->pid);
	json_signed(json, NULL, call->cpu);
	numbers[count++] = call->self;
	numbers[count++] = call->calls;
	numbers[count++] = shared;
	for (uint32_t i = shared; i < call->depth; i++)
		numbers[count++] = writer->last_stack[i] = call->frames[i].index;
	json_numbers(json, numbers, count);
	writer->last_depth = call->depth;
	json_open(&writer->extras, NULL, '[');
	json_signed(&writer->extras, NULL, call->tid);
	if (call->cycles)
		json_number(&writer->extras, NULL, call->cycles);
	json_close(&writer->extras, ']');
}

static void write_path(struct json *json, const struct path_row *path)
{
	uint64_t position = path->function.start;

	JSON_NUMBERS(json, path->function.index, path->instructions, path->count);
	for (const struct span *block = path->blocks; block < path->blocks + path->length;
	     block++) {
		JSON_NUMBERS(json, block->start - position, block->end - block->start);
		position = block->end;
	}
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
	else if (row->type == ROW_BLOCK)
		write_block(json, &row->block);
	else if (row->type == ROW_EDGE)
		write_edge(json, &row->edge);
	else if (row->type == ROW_CALL)
		write_call(writer, &row->call);
	else if (row->type == ROW_PATH)
		write_path(json, &row->path);
	else
		write_owner(json, &row->owner);
}

static void append(struct detail_writer *writer, const char *array, detail_row_writer *write,
		   const void *row)
{
	struct json *json = &writer->json;

	if (!json->used) {
		*json = json_start(writer->buffer, sizeof(writer->buffer) - CLOSING_BYTES, NULL);
		writer->extras =
			json_start(writer->extras_buffer, sizeof(writer->extras_buffer), NULL);
		json_open_message(json, "detail");
		json_number(json, "window", writer->window);
		json_open(json, array, '[');
		writer->array = array;
		writer->last_depth = 0;
	}
	json_open(json, NULL, '[');
	write(writer, row);
	json_close(json, ']');
}

void detail_flush(struct detail_writer *writer)
{
	struct json *json = &writer->json;

	if (!json->used)
		return;
	json->size += CLOSING_BYTES;
	json_close(json, ']');
	if (writer->extras.used) {
		json_open(json, DETAIL_CALL_EXTRAS, '[');
		json_raw(json, writer->extras.buffer, writer->extras.used);
		json_close(json, ']');
	}
	message_end(json);
	writer->emit(writer, json->buffer, json->used);
	writer->lines++;
	json->used = 0;
}

void detail_add(struct detail_writer *writer, const char *array, detail_row_writer *write,
		const void *row)
{
	if (array != writer->array)
		detail_flush(writer);

	struct json before = writer->json, extras_before = writer->extras;

	/* Names and paths are bounded so that any one row fits an empty line. */
	append(writer, array, write, row);
	if (!writer->json.has_overflowed && !writer->extras.has_overflowed &&
	    writer->json.used + writer->extras.used <= writer->json.size)
		return;
	writer->json = before;
	writer->extras = extras_before;
	detail_flush(writer);
	append(writer, array, write, row);
}

void detail_put(struct detail_writer *writer, const struct row *row)
{
	if (detail_names[row->type])
		detail_add(writer, detail_names[row->type], write_row, row);
}
