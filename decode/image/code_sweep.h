/*
 * Finds functions in code that has neither symbols nor unwind entries, as BusyBox's has not.
 *
 * A function starts where a call leads. One that is only reached through pointers or by tail calls
 * starts where the code before it has ended, and none of that code's branches leads further. No
 * branch leads to a switch's cases either, and a call may never return, so there it goes by whether
 * the code takes a frame of its own or frees the last function's.
 */
#ifndef DECODE_IMAGE_CODE_SWEEP_H
#define DECODE_IMAGE_CODE_SWEEP_H

#include "decode/image/symbols.h"

/* Adds unnamed functions in the parts of the code that no symbol has. The table must be sorted. */
void code_sweep(struct symbols *symbols, int fd, const struct elf_file *file);

#endif
