#include "agent/server/spool.h"

#include <unistd.h>

#include "decode/base/bytes.h"
#include "decode/base/file.h"

void spool_clear(struct spool *spool)
{
	if (spool->is_open)
		close(spool->fd);
	*spool = (struct spool){ 0 };
}

bool spool_add(struct spool *spool, const char *line, size_t size)
{
	struct error ignored;

	if (!spool->is_open)
		spool->fd = file_open_scratch(&ignored);
	spool->is_open = spool->fd >= 0;
	if (!spool->is_open || spool->size + size > SPOOL_MAX_BYTES ||
	    file_write(spool->fd, line, size))
		return false;
	spool->size += size;
	return true;
}

size_t spool_read(const struct spool *spool, uint64_t position, char *buffer, size_t room)
{
	size_t size =
		file_read_at(spool->fd, buffer, min_size(room, spool->size - position), position);
	const char *last = memrchr(buffer, '\n', size);

	return last ? (size_t)(last + 1 - buffer) : 0;
}
