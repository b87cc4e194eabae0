/*
 * Numbers and texts as a frame of rows holds them. No byte is below 0x20, so nothing needs an
 * escape: a byte from 0xc0 up has the next six bits, lowest first, and any other ends the number
 * with its value less 0x20.
 *
 * Each put_ function returns the end of what it wrote, and may change the byte there.
 */
#ifndef AGENT_COMPACT_NUMBER_H
#define AGENT_COMPACT_NUMBER_H

#include <stdbool.h>

#include "decode/base/bytes.h"

enum {
	DIGIT_LAST = 0x20,
	DIGIT_MORE = 0xc0,
	DIGIT_BITS = 6,
	DIGIT_MASK = (1 << DIGIT_BITS) - 1,
	ONE_BYTE_NUMBERS = DIGIT_MORE - DIGIT_LAST,
	NUMBER_MAX_BYTES = 11,
	CHECKSUM_DIGITS = 6,
};

/* The plainest way, for any number. */
uint8_t *put_long_number(uint8_t *to, uint64_t value);

/* The quickest way for a number that nearly always takes one byte. */
static inline uint8_t *put_small_number(uint8_t *to, uint64_t value)
{
	if (UNLIKELY(value >= ONE_BYTE_NUMBERS))
		return put_long_number(to, value);
	*to = (uint8_t)(DIGIT_LAST + value);
	return to + 1;
}

/* One byte or two is a toss-up, so there is no branch on that. */
static inline uint8_t *put_number(uint8_t *to, uint64_t value)
{
	if (UNLIKELY(value >= ONE_BYTE_NUMBERS << DIGIT_BITS))
		return put_long_number(to, value);

	uint32_t small = (uint32_t)value, is_long = small >= ONE_BYTE_NUMBERS;
	uint32_t one = small + DIGIT_LAST;
	uint32_t two =
		(small & DIGIT_MASK) + DIGIT_MORE + (((small >> DIGIT_BITS) + DIGIT_LAST) << 8);
	uint16_t bytes = (uint16_t)(one ^ ((one ^ two) & -is_long));

	memcpy(to, &bytes, sizeof(bytes));
	return to + 1 + is_long;
}

/*
 * The same if `is_wanted`, and again with no branch. It may change NUMBER_MAX_BYTES bytes anyway.
 */
static inline uint8_t *put_number_if(uint8_t *to, uint64_t value, bool is_wanted)
{
	return to + ((put_number(to, value) - to) & -(ptrdiff_t)is_wanted);
}

/* A number of bytes of code, below 2^63, as the number to write. A multiple of four is shortest. */
static inline uint64_t code_of_offset(uint64_t bytes)
{
	return UNLIKELY(bytes % 4) ? bytes * 2 + 1 : bytes / 2;
}

static inline uint64_t offset_of_code(uint64_t code)
{
	return code % 2 ? code / 2 : code * 2;
}

/* A difference, which may be negative, as a number that is small if the difference is. */
static inline uint64_t code_of_difference(uint64_t difference)
{
	return difference << 1 ^ -(difference >> 63);
}

static inline uint64_t difference_of_code(uint64_t code)
{
	return code >> 1 ^ -(code & 1);
}

/* The same for the way from one address to another, of less than 2^62 bytes. */
static inline uint64_t code_of_distance(uint64_t bytes)
{
	return UNLIKELY(bytes % 4) ? code_of_difference(bytes) * 2 + 1
				   : code_of_difference((uint64_t)((int64_t)bytes / 4)) * 2;
}

static inline uint64_t distance_of_code(uint64_t code)
{
	return difference_of_code(code / 2) * (code % 2 ? 1 : 4);
}

/* Writes the size, and then each byte as a number. */
uint8_t *put_bytes(uint8_t *to, const void *bytes, size_t size);

/* Writes the CHECKSUM_DIGITS bytes of a checksum. */
void put_checksum(uint8_t *to, uint32_t checksum);

/* A place in what is being read. What is cut off or out of range spoils it, and reads as zero. */
struct cursor {
	const uint8_t *at, *end;
	bool is_spoilt;
};

/* Any number, or one from 0 to `most`. */
uint64_t get_number(struct cursor *cursor);
uint32_t get_small(struct cursor *cursor, uint32_t most);

/* Reads what put_bytes() wrote, up to `room` bytes, and returns their size. */
size_t get_bytes(struct cursor *cursor, void *bytes, size_t room);

/* The same, terminated within `room`. Returns `text`. */
const char *get_text(struct cursor *cursor, char *text, size_t room);

#endif
