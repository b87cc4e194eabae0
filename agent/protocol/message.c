#include "agent/protocol/message.h"

#include <string.h>
#include <zlib.h>

#define CHECKSUM_START ",\"crc\":\""

enum { DIGITS = 8 };

static const char *checksum_of(char text[DIGITS + 1], const char *bytes, size_t size)
{
	snprintf(text, DIGITS + 1, "%08x", (unsigned)crc32(0, (const Bytef *)bytes, (uInt)size));
	return text;
}

void message_end(struct json *json)
{
	char text[DIGITS + 1];

	json_string(json, "crc", checksum_of(text, json->buffer, json->used));
	json_end_line(json);
}

enum checksum_state message_check(const char *line)
{
	size_t size = strlen(line);
	char text[DIGITS + 1];

	if (size <= CHECKSUM_BYTES)
		return CHECKSUM_ABSENT;
	size -= CHECKSUM_BYTES + strlen("}");
	if (strncmp(line + size, CHECKSUM_START, strlen(CHECKSUM_START)) != 0)
		return CHECKSUM_ABSENT;
	return memcmp(line + size + strlen(CHECKSUM_START), checksum_of(text, line, size), DIGITS)
		       ? CHECKSUM_WRONG
		       : CHECKSUM_RIGHT;
}
