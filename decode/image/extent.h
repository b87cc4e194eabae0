#ifndef DECODE_IMAGE_EXTENT_H
#define DECODE_IMAGE_EXTENT_H

#include <stdint.h>

/* Bytes of a file that are at `address` in the image. */
struct extent {
	uint64_t address, offset, size;
};

#endif
