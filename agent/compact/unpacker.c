#include "agent/compact/unpacker.h"

#include <zlib.h>

/* A row on its way, and what it points to. */
struct reading {
	struct unpacker *unpacker;
	struct cursor cursor;
	uint64_t head;
	struct row row;
	struct full_path_row path;
	union {
		struct last_path kept_path;
		char text[NAME_MAX_BYTES];
	};
	char thread_comm[COMM_SIZE + 1];
};

static void keep(struct reading *reading, enum description_kind kind, uint32_t index,
		 const uint8_t *start, const uint8_t *end)
{
	reading->cursor.is_spoilt |=
		reading->unpacker->packing == PACKS_A_STREAM &&
		!descriptions_keep(&reading->unpacker->descriptions, kind, index, start, end);
}

/* Reads the description that the row has, and keeps it; or else the one that was kept. */
static void describe(struct reading *reading, enum description_kind kind, uint32_t index,
		     void (*get)(struct reading *reading, struct cursor *cursor))
{
	struct cursor kept = descriptions_find(&reading->unpacker->descriptions, kind, index);
	const uint8_t *start = reading->cursor.at;

	if (reading->head % 2) {
		get(reading, &reading->cursor);
		keep(reading, kind, index, start, reading->cursor.at);
	} else {
		get(reading, &kept);
		reading->cursor.is_spoilt |= kept.is_spoilt;
	}
}

static uint32_t take_step(const struct reading *reading, uint32_t *last)
{
	return *last += (uint32_t)difference_of_code(reading->head / 2);
}

static uint64_t get_cycles(struct reading *reading)
{
	return reading->unpacker->context.has_cycles ? get_number(&reading->cursor) : 0;
}

/* A number that the row has only if its head has `flag`. */
static uint64_t get_if(struct reading *reading, unsigned flag, uint64_t otherwise)
{
	return reading->head & flag ? get_number(&reading->cursor) : otherwise;
}

static void get_image_description(struct reading *reading, struct cursor *cursor)
{
	struct image_row *image = &reading->row.image;

	image->path = get_text(cursor, reading->text, sizeof(reading->text));
	image->build_id.size = (uint8_t)get_bytes(cursor, image->build_id.bytes, BUILD_ID_MAX);
}

static void unpack_image(struct reading *reading)
{
	struct image_row *image = &reading->row.image;

	reading->row = (struct row){ .type = ROW_IMAGE };
	image->index = get_small(&reading->cursor, UINT32_MAX);
	image->undecoded = get_number(&reading->cursor);
	describe(reading, DESCRIBES_IMAGE, image->index, get_image_description);
}

static void get_function_description(struct reading *reading, struct cursor *cursor)
{
	struct function_row *function = &reading->row.function;

	function->image_index = get_small(cursor, UINT32_MAX);
	function->ref.start = get_number(cursor);
	function->end = function->ref.start + get_number(cursor);
	function->name = get_text(cursor, reading->text, sizeof(reading->text));
}

static void unpack_function(struct reading *reading)
{
	struct function_row *function = &reading->row.function;

	reading->row.type = ROW_FUNCTION;
	function->ref = function_by_index(take_step(reading, &reading->unpacker->context.function));
	function->instructions = get_number(&reading->cursor);
	function->cycles = get_cycles(reading);
	describe(reading, DESCRIBES_FUNCTION, function->ref.index, get_function_description);
}

static void get_kept_path(struct reading *reading, struct cursor *cursor)
{
	reading->kept_path.length = 0;
	get_path(cursor, &reading->path, &reading->kept_path);
}

static void unpack_path(struct reading *reading)
{
	struct record_context *context = &reading->unpacker->context;
	struct full_path_row *path = &reading->path;
	uint8_t alone[RECORD_MAX_BYTES];

	reading->row.type = ROW_FULL_PATH;
	reading->row.full_path = path;
	path->number = take_step(reading, &context->path_number);
	path->generation = context->generation;
	path->count = get_number(&reading->cursor);
	if (reading->head % 2 == 0) {
		describe(reading, DESCRIBES_PATH, path->number, get_kept_path);
		return;
	}
	get_path(&reading->cursor, path, &context->path);
	if (reading->cursor.is_spoilt || reading->unpacker->packing == PACKS_WINDOWS)
		return;
	/* As it came, the description needs the one before it. */
	reading->kept_path.length = 0;
	keep(reading, DESCRIBES_PATH, path->number, alone,
	     put_path(alone, path, &reading->kept_path));
}

static void unpack_block(struct reading *reading)
{
	uint32_t *function = &reading->unpacker->context.block_function;
	struct block_row *block = &reading->row.block;
	struct path_block shape;

	*function = (uint32_t)get_if(reading, BLOCK_HAS_FUNCTION, *function);
	get_lone_block(&reading->cursor, &shape);
	reading->row.type = ROW_BLOCK;
	*block = (struct block_row){ .function = function_by_index(*function),
				     .start = shape.span.start,
				     .end = shape.span.end,
				     .instructions = shape.instructions,
				     .last_size = shape.last_size,
				     .kind = shape.kind,
				     .is_conditional = shape.is_conditional };
	block->count = get_if(reading, BLOCK_HAS_COUNT, 0);
	block->taken = get_if(reading, BLOCK_HAS_COUNT, 0);
	block->cycles = get_number(&reading->cursor);
}

static void unpack_edge(struct reading *reading)
{
	struct record_context *context = &reading->unpacker->context;
	struct edge_row *edge = &reading->row.edge;

	if (reading->head & EDGE_HAS_FUNCTION) {
		context->edge_function = get_small(&reading->cursor, UINT32_MAX);
		context->edge_from = 0;
	}
	context->edge_from += distance_of_code(get_if(reading, EDGE_HAS_FROM, 0));
	reading->row.type = ROW_EDGE;
	edge->from_function = function_by_index(context->edge_function);
	edge->from = context->edge_from;
	edge->to_function = function_by_index(
		(uint32_t)get_if(reading, EDGE_HAS_TARGET_FUNCTION, context->edge_function));

	uint64_t target = get_number(&reading->cursor);

	edge->to = reading->head & EDGE_HAS_TARGET_FUNCTION ? offset_of_code(target)
							    : edge->from + distance_of_code(target);
	edge->count = get_if(reading, EDGE_HAS_COUNT, 1);
	edge->kind = reading->head / EDGE_KIND % BRANCH_KINDS;
}

static void unpack_call(struct reading *reading)
{
	struct unpacker *unpacker = reading->unpacker;
	struct record_context *context = &unpacker->context;
	struct call_row *call = &reading->row.call;
	uint64_t callers = context->depth - reading->head / CALL_POPS;

	if (callers >= CALL_MAX_DEPTH) {
		reading->cursor.is_spoilt = true;
		return;
	}

	struct call_guess *guess = call_guess_for(context, (uint32_t)callers);
	uint32_t frame = (uint32_t)get_if(reading, CALL_HAS_FRAME, guess->function);

	reading->row.type = ROW_CALL;
	*call = (struct call_row){ .pid = context->owner.pid,
				   .tid = context->owner.tid,
				   .cpu = context->owner.cpu,
				   .frames = unpacker->stack,
				   .depth = (uint32_t)callers + 1,
				   .shared = (uint32_t)min64(callers, unpacker->shared),
				   .calls = reading->head % CALL_POPS / CALL_CALLS };
	if (!call->calls)
		call->calls = get_number(&reading->cursor);
	call->self = get_if(reading, CALL_HAS_SELF, call->calls * guess->self);
	call->cycles = get_cycles(reading);
	call_follow(context, guess, call, frame);
	unpacker->stack[callers] = function_by_index(frame);
	unpacker->shared = call->depth;
}

static struct owner get_owner(struct cursor *cursor)
{
	struct owner owner;

	owner.pid = (int32_t)difference_of_code(get_number(cursor));
	owner.tid = (int32_t)difference_of_code(get_number(cursor));
	owner.cpu = (int32_t)difference_of_code(get_number(cursor));
	return owner;
}

static void unpack_owner(struct reading *reading)
{
	struct cursor *cursor = &reading->cursor;
	struct owner who = get_owner(cursor);
	struct owner_row *owner = &reading->row.owner;

	reading->row.type = ROW_OWNER;
	*owner = (struct owner_row){ .pid = who.pid, .tid = who.tid, .cpu = who.cpu };
	owner->instructions = get_number(cursor);
	owner->cycles = get_number(cursor);
	owner->comm = get_text(cursor, reading->text, COMM_SIZE + 1);
	owner->thread_comm = get_text(cursor, reading->thread_comm, COMM_SIZE + 1);
}

static void take_row(struct reading *reading)
{
	static void (*const unpackers[ROWS_TYPES])(struct reading *) = {
		[ROWS_IMAGES] = unpack_image, [ROWS_FUNCTIONS] = unpack_function,
		[ROWS_PATHS] = unpack_path,   [ROWS_BLOCKS] = unpack_block,
		[ROWS_EDGES] = unpack_edge,   [ROWS_CALLS] = unpack_call,
		[ROWS_OWNERS] = unpack_owner,
	};
	struct unpacker *unpacker = reading->unpacker;
	struct row_consumer *rows = &unpacker->consumer->rows;

	if (unpacker->context.rows == ROWS_NONE)
		reading->cursor.is_spoilt = true;
	else
		unpackers[unpacker->context.rows](reading);
	if (!reading->cursor.is_spoilt)
		rows->put(rows, &reading->row);
}

static void take_stack(struct unpacker *unpacker, struct cursor *cursor)
{
	struct record_context *context = &unpacker->context;
	uint32_t at = get_small(cursor, context->depth);

	unpacker->shared = (uint32_t)min64(unpacker->shared, at);
	for (context->depth = at + get_small(cursor, CALL_MAX_DEPTH - at); at < context->depth;
	     at++) {
		context->stack[at + 1] = get_small(cursor, UINT32_MAX);
		unpacker->stack[at] = function_by_index(context->stack[at + 1]);
	}
}

static void take_bound(struct unpacker *unpacker, struct cursor *cursor, bool is_begin)
{
	struct window_consumer *consumer = unpacker->consumer;
	uint64_t number = get_number(cursor);

	if (cursor->is_spoilt)
		return;
	memset(&unpacker->context, 0, sizeof(unpacker->context));
	unpacker->shared = 0;
	unpacker->is_in_window = is_begin;
	(is_begin ? consumer->begin : consumer->end)(consumer, number);
}

static void take_record(struct reading *reading, bool is_first)
{
	struct unpacker *unpacker = reading->unpacker;
	struct record_context *context = &unpacker->context;
	struct cursor *cursor = &reading->cursor;
	uint64_t first = get_number(cursor);

	reading->head = first - RECORD_TAGS;
	if (cursor->is_spoilt || !(first == TAG_BEGIN ? is_first : unpacker->is_in_window))
		cursor->is_spoilt = true;
	else if (first >= RECORD_TAGS)
		take_row(reading);
	else if (first == TAG_BEGIN || first == TAG_END)
		take_bound(unpacker, cursor, first == TAG_BEGIN);
	else if (first == TAG_ROWS)
		context->rows = get_small(cursor, ROWS_TYPES - 1);
	else if (first == TAG_CYCLES)
		context->has_cycles = true;
	else if (first == TAG_GENERATION)
		context->generation = get_small(cursor, UINT32_MAX);
	else if (first == TAG_OWNER)
		context->owner = get_owner(cursor);
	else if (first == TAG_STACK)
		take_stack(unpacker, cursor);
	else
		descriptions_forget(&unpacker->descriptions);
}

void unpacker_fini(struct unpacker *unpacker)
{
	descriptions_clear(&unpacker->descriptions);
}

static void lose_step(struct unpacker *unpacker)
{
	descriptions_forget(&unpacker->descriptions);
	unpacker->is_in_step = unpacker->is_in_window = false;
	unpacker->checksum = 0;
}

/*
 * Each checksum goes on from the one before, so it also shows a frame that is absent or repeated.
 */
static bool is_next(struct unpacker *unpacker, const uint8_t *frame, size_t size)
{
	uint8_t digits[CHECKSUM_DIGITS];

	unpacker->checksum = (uint32_t)crc32(unpacker->checksum, frame, (uInt)size);
	put_checksum(digits, unpacker->checksum);
	return unpacker->is_in_step && !memcmp(digits, frame + size, sizeof(digits));
}

bool unpacker_take(struct unpacker *unpacker, const char *line, size_t size)
{
	const uint8_t *frame = (const uint8_t *)line;
	struct reading reading;

	if (line[1] == FRAME_FIRST_ROWS) {
		lose_step(unpacker);
		unpacker->is_in_step = true;
	}
	reading.unpacker = unpacker;
	reading.cursor = (struct cursor){ .is_spoilt = true };
	if (size > strlen("~R") + CHECKSUM_DIGITS &&
	    is_next(unpacker, frame, size - CHECKSUM_DIGITS))
		reading.cursor = (struct cursor){ .at = frame + strlen("~R"),
						  .end = frame + size - CHECKSUM_DIGITS };
	while (!reading.cursor.is_spoilt && reading.cursor.at < reading.cursor.end)
		take_record(&reading, reading.cursor.at == frame + strlen("~R"));
	if (reading.cursor.is_spoilt)
		lose_step(unpacker);
	return !reading.cursor.is_spoilt;
}
