#include "ports/capture/inflater.h"

#include <stdlib.h>
#include <zstd.h>

struct inflater {
	ZSTD_DStream *stream;
	ZSTD_inBuffer input;
};

struct inflater *inflater_new(struct error *error)
{
	struct inflater *inflater = calloc(1, sizeof(*inflater));

	if (inflater && (inflater->stream = ZSTD_createDStream()))
		return inflater;
	free(inflater);
	error_set(error, "out of memory");
	return NULL;
}

void inflater_free(struct inflater *inflater)
{
	if (inflater)
		ZSTD_freeDStream(inflater->stream);
	free(inflater);
}

void inflater_feed(struct inflater *inflater, const uint8_t *bytes, size_t size)
{
	inflater->input = (ZSTD_inBuffer){ bytes, size, 0 };
}

int inflater_read(struct inflater *inflater, uint8_t *buffer, size_t *size, struct error *error)
{
	ZSTD_outBuffer output = { .size = *size };

	output.dst = buffer;
	do {
		size_t result = ZSTD_decompressStream(inflater->stream, &output, &inflater->input);

		if (ZSTD_isError(result))
			return fail(error, "a compressed record is damaged: %s",
				    ZSTD_getErrorName(result));
	} while (!output.pos && inflater->input.pos < inflater->input.size);
	*size = output.pos;
	return 0;
}
