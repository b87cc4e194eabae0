/*
 * Finds functions in code that has neither symbols nor unwind entries, as BusyBox's has not.
 *
 * A function starts where a call leads. One that is only called through pointers starts where the
 * code before it has ended, and none of that code's branches leads further.
 */
#ifndef DECODE_IMAGE_CODE_SWEEP_H
#define DECODE_IMAGE_CODE_SWEEP_H

#include "decode/image/symbols.h"

/* Adds unnamed functions in the parts of .text that no symbol has. The table must be sorted. */
void code_sweep(struct symbols *symbols, int fd, const struct elf_file *file);

#endif
