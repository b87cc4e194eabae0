/* Numbers as text, by hand: a recording is mostly small numbers, and printf is far too slow. */
#ifndef AGENT_OUTPUT_DIGITS_H
#define AGENT_OUTPUT_DIGITS_H

#include "decode/base/bytes.h"

enum { DECIMAL_MAX_BYTES = 20 };

/* The digits of a number below 10000, a byte each. Multiplying and shifting stand for dividing. */
static inline uint32_t decimal_four_digits(uint32_t value)
{
	uint32_t hundreds = value * 5243 >> 19;
	uint32_t pairs = hundreds | (value - hundreds * 100) << 16;
	uint32_t tens = pairs * 103 >> 10 & 0x000f000f;

	return tens | (pairs - tens * 10) << 8;
}

/* decimal_put() for 10000 and more. */
char *decimal_put_long(char *to, uint64_t value);

/* Writes the digits, and returns their end. It may change any of DECIMAL_MAX_BYTES bytes. */
static inline char *decimal_put(char *to, uint64_t value)
{
	if (UNLIKELY(value >= 10000))
		return decimal_put_long(to, value);

	uint32_t digits = decimal_four_digits((uint32_t)value);
	unsigned zeros = (unsigned)__builtin_ctz(digits | 1U << 24) / 8;

	digits = (digits | 0x30303030) >> 8 * zeros;
	memcpy(to, &digits, sizeof(digits));
	return to + sizeof(digits) - zeros;
}

/* How many bytes hexadecimal_put() writes. */
static inline size_t hexadecimal_size(uint64_t value)
{
	return strlen("0x") + (size_t)(67 - __builtin_clzll(value | 1)) / 4;
}

/* Writes a number such as 0x1a40, with no terminator. */
void hexadecimal_put(char *to, uint64_t value);

#endif
