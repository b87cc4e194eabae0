#include "tests/support/compressed.h"

#include <zstd.h>

/* As in perf, the whole file is one frame that is flushed but never ended. */
static void compress_piece(void *stream, const struct gen_bytes *in, struct gen_bytes *out)
{
	ZSTD_inBuffer input = { in->data, in->size, 0 };
	size_t left;

	do {
		char block[4096];
		ZSTD_outBuffer output = { block, sizeof(block), 0 };

		left = ZSTD_compressStream2(stream, &output, &input, ZSTD_e_flush);
		if (ZSTD_isError(left))
			gen_die("zstd: %s", ZSTD_getErrorName(left));
		gen_put(out, block, output.pos);
	} while (left);
}

void save_compressed_perf_data(const struct gen_machine *machine,
			       const struct gen_perf_options *options, const char *path)
{
	struct gen_perf_options compressed = *options;

	compressed.compress = compress_piece;
	compressed.stream = ZSTD_createCCtx();
	if (!compressed.stream)
		gen_die("out of memory");
	gen_save_perf_data(machine, &compressed, path);
	ZSTD_freeCCtx(compressed.stream);
}
