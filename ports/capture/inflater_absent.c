/* Stand-ins for a build without zstd. */
#include "ports/capture/inflater.h"

struct inflater *inflater_new(struct error *error)
{
	error_set(error, "it was recorded with -z, and this build has no CONFIG_ZSTD");
	return NULL;
}

void inflater_free(struct inflater *inflater)
{
	(void)inflater;
}

void inflater_feed(struct inflater *inflater, const uint8_t *bytes, size_t size)
{
	(void)inflater;
	(void)bytes;
	(void)size;
}

int inflater_read(struct inflater *inflater, uint8_t *buffer, size_t *size, struct error *error)
{
	(void)inflater;
	(void)buffer;
	(void)size;
	return fail(error, "this build has no CONFIG_ZSTD");
}
