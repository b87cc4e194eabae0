#include "agent/output/json.h"

#include <inttypes.h>
#include <string.h>

#include "agent/output/digits.h"
#include "decode/base/utf8.h"

static void empty_into_file(struct json *json)
{
	if (!json->file)
		return;
	fwrite(json->buffer, 1, json->used, json->file);
	json->used = 0;
}

/* `size` is small beside the buffer. */
static inline void put(struct json *json, const char *bytes, size_t size)
{
	if (json->size - json->used < size)
		empty_into_file(json);
	if (json->size - json->used < size) {
		json->has_overflowed = true;
		return;
	}
	memcpy(json->buffer + json->used, bytes, size);
	json->used += size;
}

static inline void begin_value(struct json *json, const char *name)
{
	if (json->needs_comma)
		put(json, ",", 1);
	json->needs_comma = true;
	if (!name)
		return;
	put(json, "\"", 1);
	put(json, name, strlen(name));
	put(json, "\":", 2);
}

static void put_literal(struct json *json, const char *name, const char *text)
{
	begin_value(json, name);
	put(json, text, strlen(text));
}

void json_raw(struct json *json, const char *bytes, size_t size)
{
	put(json, bytes, size);
	json->needs_comma = true;
}

void json_open(struct json *json, const char *name, char bracket)
{
	begin_value(json, name);
	put(json, &bracket, 1);
	json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
	put(json, &bracket, 1);
	json->needs_comma = true;
}

void json_string(struct json *json, const char *name, const char *text)
{
	enum { PIECE_BYTES = 32 };

	put_literal(json, name, text ? "\"" : "null");
	if (!text)
		return;
	while (*text) {
		size_t plain = 0;

		/* Nearly all text is plain ASCII. */
		while (plain < PIECE_BYTES && text[plain] >= ' ' && text[plain] <= '~' &&
		       text[plain] != '"' && text[plain] != '\\')
			plain++;
		put(json, text, plain);
		text += plain;
		if (plain)
			continue;

		uint32_t code = utf8_next(&text);
		char bytes[16];

		if (code == '"' || code == '\\')
			put(json, "\\", 1);
		if (utf8_is_control(code))
			put(json, bytes,
			    (size_t)snprintf(bytes, sizeof(bytes), "\\u%04" PRIx32, code));
		else
			put(json, bytes, utf8_put(bytes, code));
	}
	put(json, "\"", 1);
}

void json_number(struct json *json, const char *name, uint64_t value)
{
	char digits[DECIMAL_MAX_BYTES];

	begin_value(json, name);
	put(json, digits, (size_t)(decimal_put(digits, value) - digits));
}

void json_numbers(struct json *json, const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_number(json, NULL, values[i]);
}

void json_signed(struct json *json, const char *name, int64_t value)
{
	if (value < 0) {
		put_literal(json, name, "-");
		json->needs_comma = false;
		json_number(json, NULL, -(uint64_t)value);
	} else {
		json_number(json, name, (uint64_t)value);
	}
}

void json_thousandths(struct json *json, const char *name, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64 ".%03" PRIu64, value / 1000, value % 1000);
	put_literal(json, name, text);
}

void json_address(struct json *json, const char *name, uint64_t value)
{
	char text[24];

	hexadecimal_put(text, value);
	put_literal(json, name, "\"");
	put(json, text, hexadecimal_size(value));
	put(json, "\"", 1);
}

void json_boolean(struct json *json, const char *name, bool value)
{
	put_literal(json, name, value ? "true" : "false");
}

void json_ratio(struct json *json, const char *name, uint64_t dividend, uint64_t divisor)
{
	const unsigned scale = 10000;
	char text[48] = "null";

	/* Printed as two integers, so that the locale has no say in the point. */
	if (divisor) {
		uint64_t places =
			(uint64_t)((double)(dividend % divisor) / (double)divisor * scale + 0.5);

		snprintf(text, sizeof(text), "%" PRIu64 ".%04" PRIu64,
			 dividend / divisor + places / scale, places % scale);
	}
	put_literal(json, name, text);
}

void json_fraction(struct json *json, const char *name, double value)
{
	const unsigned scale = 1000000;
	uint64_t parts = (uint64_t)((value < 1e12 ? value : 1e12) * scale + 0.5);
	char text[48];

	snprintf(text, sizeof(text), "%" PRIu64 ".%06" PRIu64, parts / scale, parts % scale);
	put_literal(json, name, text);
}

void json_open_message(struct json *json, const char *type)
{
	json_open(json, NULL, '{');
	json_string(json, "type", type);
}

void json_end_line(struct json *json)
{
	put(json, "}\n", 2);
	json->needs_comma = false;
	empty_into_file(json);
}
