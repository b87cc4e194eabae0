/*
 * One line of the stream. Each ends in a checksum, `,"crc":"1a2b3c4d"}`: the CRC-32 of the bytes
 * before that comma. Readers that do not know the field ignore it.
 */
#ifndef AGENT_PROTOCOL_MESSAGE_H
#define AGENT_PROTOCOL_MESSAGE_H

#include "agent/output/json.h"

enum { CHECKSUM_BYTES = sizeof(",\"crc\":\"1a2b3c4d\"") - 1 };

enum checksum_state { CHECKSUM_ABSENT, CHECKSUM_RIGHT, CHECKSUM_WRONG };

/* Adds the checksum and ends the line. The whole line must be in the buffer, from its start. */
void message_end(struct json *json);

/* Checks a line that is without its newline. */
enum checksum_state message_check(const char *line);

#endif
