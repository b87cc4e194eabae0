#include "agent/compact/number.h"

uint8_t *put_long_number(uint8_t *to, uint64_t value)
{
	for (; value >= ONE_BYTE_NUMBERS; value >>= DIGIT_BITS)
		*to++ = (uint8_t)(DIGIT_MORE + (value & DIGIT_MASK));
	*to = (uint8_t)(DIGIT_LAST + value);
	return to + 1;
}

uint8_t *put_bytes(uint8_t *to, const void *bytes, size_t size)
{
	to = put_long_number(to, size);
	for (const uint8_t *at = bytes; size; size--)
		to = put_long_number(to, *at++);
	return to;
}

void put_checksum(uint8_t *to, uint32_t checksum)
{
	for (size_t i = 0; i < CHECKSUM_DIGITS; i++, checksum >>= DIGIT_BITS)
		to[i] = (uint8_t)(DIGIT_MORE + (checksum & DIGIT_MASK));
}

uint64_t get_number(struct cursor *cursor)
{
	uint64_t value = 0;

	for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += DIGIT_BITS) {
		uint64_t byte = *cursor->at++;

		if (byte < DIGIT_LAST)
			break;
		if (byte < DIGIT_MORE)
			return value | (byte - DIGIT_LAST) << shift;
		value |= (byte - DIGIT_MORE) << shift;
	}
	cursor->is_spoilt = true;
	return 0;
}

uint32_t get_small(struct cursor *cursor, uint32_t most)
{
	uint64_t value = get_number(cursor);

	cursor->is_spoilt |= value > most;
	return value > most ? 0 : (uint32_t)value;
}

size_t get_bytes(struct cursor *cursor, void *bytes, size_t room)
{
	size_t size = get_small(cursor, (uint32_t)room);

	for (size_t i = 0; i < size; i++)
		((uint8_t *)bytes)[i] = (uint8_t)get_small(cursor, UINT8_MAX);
	return size;
}

const char *get_text(struct cursor *cursor, char *text, size_t room)
{
	text[get_bytes(cursor, text, room - 1)] = '\0';
	return text;
}
