/* The CoreSight formatter: bytes from several trace IDs in, 16-byte frames out. */
#ifndef TESTS_GENERATOR_FORMATTER_H
#define TESTS_GENERATOR_FORMATTER_H

#include "tests/generator/base.h"

#define GEN_FRAME_SIZE 16

/* All zero is empty. Release `out` with gen_bytes_fini(). */
struct gen_formatter {
	struct gen_bytes out;
	uint8_t frame[GEN_FRAME_SIZE];
	unsigned used;
	uint8_t id;
};

/* Adds one source's bytes. Whole frames go to `out`. */
void gen_formatter_put(struct gen_formatter *formatter, uint8_t id, const uint8_t *data,
		       size_t size);

/* Pads the last frame with the null ID, so that the next frame names its ID again. */
void gen_formatter_flush(struct gen_formatter *formatter);

/* Flushes, and adds the frame with which the kernel marks lost trace. */
void gen_formatter_barrier(struct gen_formatter *formatter);

/* Overwrites the frame at `frame` with that mark. */
void gen_write_barrier(uint8_t *frame);

#endif
