#include "agent/protocol/detail_reader.h"

#include "agent/protocol/detail_writer.h"
#include "agent/protocol/field_reader.h"
#include "decode/image/demangle.h"

enum { MAX_IMAGES = 1 << 14, MAX_FUNCTIONS = 1 << 17 };

struct declared {
	uint32_t index;          /* the key */
	struct function_ref ref; /* an image has only its id */
};

static struct detail_reader *reader_of(const struct fields *fields)
{
	return fields->context;
}

/* What rows point to. The stack also carries over from one row of a message to the next. */
struct row_storage {
	struct function_ref stack[CALL_MAX_DEPTH];
	uint32_t depth;
	struct span spans[PATH_MAX_BLOCKS];
	char name[NAME_MAX_BYTES];
};

int detail_reader_init(struct detail_reader *reader)
{
	*reader = (struct detail_reader){ 0 };
	return table_init(&reader->images, TABLE_FIRST_ROWS, sizeof(struct declared),
			  sizeof(uint32_t)) ||
	       table_init(&reader->functions, TABLE_FIRST_ROWS, sizeof(struct declared),
			  sizeof(uint32_t));
}

void detail_reader_fini(struct detail_reader *reader)
{
	table_fini(&reader->images);
	table_fini(&reader->functions);
	timing_reader_clear(&reader->timing);
}

void detail_reader_next_window(struct detail_reader *reader)
{
	table_clear(&reader->images);
	table_clear(&reader->functions);
	timing_reader_clear(&reader->timing);
	reader->instructions = reader->damaged = 0;
}

static struct function_ref look_up(struct fields *fields, const struct table *table, uint32_t index)
{
	uint32_t number = table_find(table, &index, sizeof(index));

	fields->is_spoilt |= !number;
	return ((const struct declared *)table_row(table, number))->ref;
}

static struct function_ref take_function(struct fields *fields)
{
	return look_up(fields, &reader_of(fields)->functions, take_small(fields, UINT32_MAX));
}

static void declare(struct fields *fields, struct table *table, size_t limit,
		    const struct function_ref *ref)
{
	fields->is_spoilt |= table_make_room(table, 1, limit) != 0;
	if (!fields->is_spoilt)
		((struct declared *)table_row(
			 table, table_find_or_add(table, &ref->index, sizeof(ref->index))))
			->ref = *ref;
}

static void read_image(struct fields *fields, struct image_row *image)
{
	image->index = take_small(fields, UINT32_MAX);
	image->undecoded = take_count(fields);
	image->path = take_text(fields);
	image->build_id = take_build_id(fields);
	take_fingerprint(fields, &image->build_id);
	image->id = image_id_of(image->path, &image->build_id);
	declare(fields, &reader_of(fields)->images, MAX_IMAGES,
		&(struct function_ref){ .id = image->id, .index = image->index });
}

static void read_function(struct fields *fields, struct function_row *function,
			  char name[NAME_MAX_BYTES])
{
	struct function_ref *ref = &function->ref;

	ref->index = (uint32_t)take_within(fields, FUNCTION_FIRST_REAL, UINT32_MAX);
	function->image_index = take_small(fields, UINT32_MAX);
	function->instructions = take_count(fields);
	ref->start = take_address(fields);
	function->end = take_address(fields);
	/* A board's build leaves some names mangled. */
	snprintf(name, NAME_MAX_BYTES, "%s", take_text(fields));
	demangle(name, NAME_MAX_BYTES);
	function->name = name;
	function->cycles = take_optional(fields);
	ref->image_id = look_up(fields, &reader_of(fields)->images, function->image_index).id;
	ref->id = function_id_of(ref->image_id, ref->start);
	declare(fields, &reader_of(fields)->functions, MAX_FUNCTIONS, ref);
}

/* A block that starts some way after `position`. */
static struct span take_span(struct fields *fields, uint64_t position)
{
	uint64_t start = position + take_count(fields);
	uint64_t end = start + (uint64_t)take_within(fields, 1, UINT16_MAX);

	fields->is_spoilt |= start < position || end < start;
	return (struct span){ start, end };
}

static void read_block(struct fields *fields, struct block_row *block)
{
	block->function = take_function(fields);

	struct span span = take_span(fields, block->function.start);

	block->start = span.start;
	block->end = span.end;
	block->instructions = take_small(fields, UINT16_MAX);
	block->last_size = (uint8_t)take_small(fields, (uint32_t)min64(span.end - span.start, 4));
	block->kind = take_small(fields, BRANCH_KINDS - 1);
	block->is_conditional = take_small(fields, 1);
	block->count = take_count(fields);
	block->taken = (uint64_t)take_within(fields, 0, (int64_t)block->count);
	block->cycles = take_optional(fields);
}

static void read_edge(struct fields *fields, struct edge_row *edge)
{
	edge->from_function = take_function(fields);
	edge->from = edge->from_function.start + take_count(fields);
	edge->to_function = take_function(fields);
	edge->to = edge->to_function.start + take_count(fields);
	edge->kind = take_small(fields, BRANCH_KINDS - 1);
	edge->count = take_count(fields);
}

static void read_call(struct fields *fields, struct call_row *call, struct row_storage *storage)
{
	call->pid = take_signed(fields);
	call->cpu = take_signed(fields);
	call->self = take_count(fields);
	call->calls = take_count(fields);
	call->depth = take_small(fields, storage->depth);
	while (fields->at < fields->count && call->depth < CALL_MAX_DEPTH) {
		uint32_t index = take_small(fields, UINT32_MAX);

		storage->stack[call->depth++] =
			index < FUNCTION_FIRST_REAL
				? (struct function_ref){ .id = index, .index = index }
				: look_up(fields, &reader_of(fields)->functions, index);
	}
	fields->is_spoilt |= !call->depth || fields->at < fields->count;
	call->frames = storage->stack;
	storage->depth = fields->is_spoilt ? 0 : call->depth;
}

static void read_path(struct fields *fields, struct path_row *path, struct span *spans)
{
	path->function = take_function(fields);
	path->instructions = take_small(fields, UINT32_MAX);
	path->count = take_count(fields);
	path->blocks = spans;
	for (uint64_t position = path->function.start;
	     fields->at < fields->count && path->length < PATH_MAX_BLOCKS;
	     position = spans[path->length++].end)
		spans[path->length] = take_span(fields, position);
	fields->is_spoilt |= !path->length || fields->at < fields->count;
}

static void read_owner(struct fields *fields, struct owner_row *owner)
{
	owner->pid = take_signed(fields);
	owner->cpu = take_signed(fields);
	owner->instructions = take_count(fields);
	owner->comm = take_text(fields);
	owner->tid = has_more(fields) ? take_signed(fields) : NO_TASK;
	owner->thread_comm = has_more(fields) ? take_text(fields) : "";
	owner->cycles = take_optional(fields);
	reader_of(fields)->instructions += fields->is_spoilt ? 0 : owner->instructions;
}

static void read_row(struct fields *fields, struct row *row, struct row_storage *storage)
{
	if (row->type == ROW_IMAGE)
		read_image(fields, &row->image);
	else if (row->type == ROW_FUNCTION)
		read_function(fields, &row->function, storage->name);
	else if (row->type == ROW_BLOCK)
		read_block(fields, &row->block);
	else if (row->type == ROW_EDGE)
		read_edge(fields, &row->edge);
	else if (row->type == ROW_CALL)
		read_call(fields, &row->call, storage);
	else if (row->type == ROW_PATH)
		read_path(fields, &row->path, storage->spans);
	else
		read_owner(fields, &row->owner);
}

/* Returns false if the extras are damaged. A recording from before threads has none. */
static bool read_call_extras(struct fields extras, struct call_row *call)
{
	call->tid = has_more(&extras) ? take_signed(&extras) : NO_TASK;
	call->cycles = take_optional(&extras);
	return !extras.is_spoilt;
}

void detail_reader_take(struct detail_reader *reader, struct json_object *message,
			struct row_consumer *consumer)
{
	struct json_object *extras = json_object_object_get(message, DETAIL_CALL_EXTRAS);
	struct row_storage storage;

	storage.depth = 0;
	reader->damaged += timing_reader_take(&reader->timing, message, consumer);
	for (size_t type = 0; type < COUNT_OF(detail_names); type++) {
		struct json_object *rows =
			detail_names[type] ? json_object_object_get(message, detail_names[type])
					   : NULL;

		for (size_t i = 0; i < count_elements(rows); i++) {
			struct fields fields = fields_at(reader, rows, i);
			struct row row;

			memset(&row, 0, sizeof(row));
			row.type = (enum row_type)type;
			read_row(&fields, &row, &storage);
			if (fields.is_spoilt ||
			    (type == ROW_CALL &&
			     !read_call_extras(fields_at(reader, extras, i), &row.call)))
				reader->damaged++;
			else
				consumer->put(consumer, &row);
		}
	}
}
