#include "agent/output/digits.h"

char *decimal_put_long(char *to, uint64_t value)
{
	uint32_t digits = decimal_four_digits((uint32_t)(value % 10000)) | 0x30303030;

	to = decimal_put(to, value / 10000);
	memcpy(to, &digits, sizeof(digits));
	return to + sizeof(digits);
}

void hexadecimal_put(char *to, uint64_t value)
{
	to[0] = '0';
	to[1] = 'x';
	for (size_t at = hexadecimal_size(value); --at > 1; value /= 16)
		to[at] = "0123456789abcdef"[value % 16];
}
