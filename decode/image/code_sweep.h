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

/*
 * As symbols_find(), after adding unnamed functions in any code around `address` that no symbol
 * has. Most of a library never runs, and so is never read. The table must be sorted; its entries
 * may move.
 */
struct symbol_match code_sweep_find(struct symbols *symbols, struct open_elf file,
				    uint64_t address);

#endif
