/* C++ names as people write them. */
#ifndef DECODE_IMAGE_DEMANGLE_H
#define DECODE_IMAGE_DEMANGLE_H

#include <stddef.h>

/* Rewrites `name` in place, cut to `size` bytes. Any other name is left alone. */
void demangle(char *name, size_t size);

#endif
