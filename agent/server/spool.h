/*
 * One window's lines in a scratch file, for a link so slow that the history is overwritten before a
 * window has crossed it. It does no locking.
 */
#ifndef AGENT_SERVER_SPOOL_H
#define AGENT_SERVER_SPOOL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SPOOL_MAX_BYTES ((uint64_t)64 << 20)

/* Starts as all zero. The file is made when it is first needed. */
struct spool {
	int fd;
	bool is_open;
	uint64_t size;
};

/* Empties it and closes the file, after which it holds nothing. */
void spool_clear(struct spool *spool);

/* Returns false if the line could not be kept, or would pass SPOOL_MAX_BYTES. */
bool spool_add(struct spool *spool, const char *line, size_t size);

/* Copies as many whole lines as fit `room`, from `position` on. Returns their size; 0 on failure.
 */
size_t spool_read(const struct spool *spool, uint64_t position, char *buffer, size_t room);

#endif
