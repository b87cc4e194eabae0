#include "agent/protocol/field_reader.h"

#include "ports/text/number.h"

size_t count_elements(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct fields fields_at(void *context, struct json_object *rows, size_t index)
{
	struct json_object *array =
		index < count_elements(rows) ? json_object_array_get_idx(rows, index) : NULL;

	return (struct fields){ .context = context,
				.array = array,
				.count = count_elements(array) };
}

static struct json_object *take(struct fields *fields, enum json_type type)
{
	struct json_object *value = fields->at < fields->count
					    ? json_object_array_get_idx(fields->array, fields->at)
					    : NULL;

	fields->at++;
	fields->is_spoilt |= !json_object_is_type(value, type);
	return fields->is_spoilt ? NULL : value;
}

int64_t take_within(struct fields *fields, int64_t least, int64_t most)
{
	int64_t value = json_object_get_int64(take(fields, json_type_int));

	fields->is_spoilt |= value < least || value > most;
	return fields->is_spoilt ? least : value;
}

uint64_t take_count(struct fields *fields)
{
	return (uint64_t)take_within(fields, 0, INT64_MAX);
}

uint32_t take_small(struct fields *fields, uint32_t most)
{
	return (uint32_t)take_within(fields, 0, most);
}

int32_t take_signed(struct fields *fields)
{
	return (int32_t)take_within(fields, INT32_MIN, INT32_MAX);
}

bool has_more(const struct fields *fields)
{
	return fields->at < fields->count;
}

uint64_t take_optional(struct fields *fields)
{
	return has_more(fields) ? take_count(fields) : 0;
}

const char *take_text(struct fields *fields)
{
	const char *text = json_object_get_string(take(fields, json_type_string));

	return text ? text : "";
}

uint64_t take_address(struct fields *fields)
{
	uint64_t address = 0;

	fields->is_spoilt |= !parse_number(take_text(fields), &address);
	return address;
}

struct build_id take_build_id(struct fields *fields)
{
	struct build_id id = { 0 };

	for (const char *text = take_text(fields); *text && !fields->is_spoilt; text += 2) {
		uint64_t byte = 0;

		fields->is_spoilt =
			!text[1] || id.size == BUILD_ID_MAX ||
			!parse_number((char[]){ '0', 'x', text[0], text[1], '\0' }, &byte);
		if (fields->is_spoilt)
			break;
		id.bytes[id.size++] = (uint8_t)byte;
	}
	return id;
}

void take_fingerprint(struct fields *fields, struct build_id *id)
{
	uint64_t fingerprint;

	if (!id->size && has_more(fields) &&
	    json_object_is_type(json_object_array_get_idx(fields->array, fields->at),
				json_type_string) &&
	    parse_number(take_text(fields), &fingerprint) && fingerprint)
		*id = build_id_of_fingerprint(fingerprint);
}
