/*
 * Writes JSON without a library, for the board. Commas are put in as needed. Each function takes
 * the member's name, or NULL within an array.
 */
#ifndef AGENT_OUTPUT_JSON_H
#define AGENT_OUTPUT_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Copy one to remember a position, and assign it back to take back what followed. */
struct json {
	char *buffer;
	size_t used, size;
	FILE *file; /* takes the buffer whenever it is full; without one, the rest is dropped */
	bool has_overflowed;
	bool needs_comma;
};

/* A writer with nothing in it. The buffer, and the file if there is one, stay the caller's. */
static inline struct json json_start(char *buffer, size_t size, FILE *file)
{
	return (struct json){ .buffer = buffer, .size = size, .file = file };
}

/* `bracket` is one of { [ and } ]. */
void json_open(struct json *json, const char *name, char bracket);
void json_close(struct json *json, char bracket);

/* Adds members that are JSON already, at the start of a line, an object or an array. */
void json_raw(struct json *json, const char *bytes, size_t size);

/* Any bytes will do: what is not UTF-8 is replaced. NULL gives null. */
void json_string(struct json *json, const char *name, const char *text);

/* Whole numbers, in decimal. */
void json_number(struct json *json, const char *name, uint64_t value);
void json_signed(struct json *json, const char *name, int64_t value);

/* Several within an array. */
void json_numbers(struct json *json, const uint64_t *values, size_t count);

#define JSON_NUMBERS(json, ...)                               \
	json_numbers(json, (const uint64_t[]){ __VA_ARGS__ }, \
		     sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

/* `value` divided by a thousand, exactly. */
void json_thousandths(struct json *json, const char *name, uint64_t value);

/* A string such as "0x1a40", since readers may hold numbers as doubles. */
void json_address(struct json *json, const char *name, uint64_t value);

/* true or false. */
void json_boolean(struct json *json, const char *name, bool value);

/* The quotient to four places; null if the divisor is zero. */
void json_ratio(struct json *json, const char *name, uint64_t dividend, uint64_t divisor);

/* A number from 0 to 10^12, to six places. */
void json_fraction(struct json *json, const char *name, double value);

/* Starts an object with its "type". */
void json_open_message(struct json *json, const char *type);

/* Closes the outermost object and ends the line. With a file, also empties the buffer into it. */
void json_end_line(struct json *json);

#endif
