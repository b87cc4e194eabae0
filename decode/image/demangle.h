/*
 * C++ and Rust names as people write them, in bounded time and memory. A mangled name can refer to
 * its own earlier parts, so that 200 bytes of it stand for gigabytes.
 */
#ifndef DECODE_IMAGE_DEMANGLE_H
#define DECODE_IMAGE_DEMANGLE_H

#include <stddef.h>

/*
 * Rewrites `name` in place, cut to `size` bytes. Rust's hashes are left out. Any other name is left
 * alone, and so is one that would cost too much. Without CONFIG_LIBIBERTY that includes Rust's, and
 * deeply nested C++ names; a host that has it demangles those when it reads them.
 */
void demangle(char *name, size_t size);

#endif
