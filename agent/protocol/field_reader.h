/*
 * The elements of one row of a `detail` line, taken in turn. One that is missing, of the wrong type
 * or out of range spoils the row; from then on each function returns a harmless value.
 */
#ifndef AGENT_PROTOCOL_FIELD_READER_H
#define AGENT_PROTOCOL_FIELD_READER_H

#include <json-c/json.h>

#include "decode/model/event.h"

struct fields {
	void *context; /* the caller's */
	struct json_object *array;
	size_t at, count;
	bool is_spoilt;
};

/* An array's length; 0 for NULL or any other value. */
size_t count_elements(struct json_object *array);

/* Starts on one of `rows`, which has no elements if there is no such row. */
struct fields fields_at(void *context, struct json_object *rows, size_t index);

/* Whether any element is left. */
bool has_more(const struct fields *fields);

/* A whole number from `least` to `most`. */
int64_t take_within(struct fields *fields, int64_t least, int64_t most);

/* The same for some common ranges: not negative; from 0 to `most`; 32 bits with a sign. */
uint64_t take_count(struct fields *fields);
uint32_t take_small(struct fields *fields, uint32_t most);
int32_t take_signed(struct fields *fields);

/* A count that may be left out at the end of a row when it is zero. */
uint64_t take_optional(struct fields *fields);

/* A string, which belongs to the row. Never NULL. */
const char *take_text(struct fields *fields);

/* A number in a string, such as "0x1a40". */
uint64_t take_address(struct fields *fields);

/* A string of hex digits, or an empty one. */
struct build_id take_build_id(struct fields *fields);

/* If `id` is unknown and the row goes on, makes it the stand-in for the fingerprint there. */
void take_fingerprint(struct fields *fields, struct build_id *id);

#endif
