/* Kernel symbols from /proc/kallsyms, or a copy of it. */
#ifndef DECODE_IMAGE_KALLSYMS_H
#define DECODE_IMAGE_KALLSYMS_H

#include "decode/image/symbols.h"

/*
 * Adds the text symbols within `size` bytes of the run-time address `start`, as offsets from it.
 * Returns a scratch file that holds their names, or -1: seeking in /proc/kallsyms is far too slow.
 */
int kallsyms_load(struct symbols *symbols, const char *path, uint64_t start, uint64_t size,
		  struct error *error);

#endif
