/* Reads code up to the next instruction that a tracer reports, in any instruction set. */
#ifndef DECODE_FLOW_CODE_SCAN_H
#define DECODE_FLOW_CODE_SCAN_H

#include "decode/count/block.h"

/*
 * Takes a block that has only its image, start, form and `is_thumb`, and fills in all else but its
 * function. It also stops at the end of the code, and once it has `limit` bytes or as many as any
 * block may. The form must not be BLOCK_STATED.
 */
void code_scan(struct images *images, struct block *block, uint32_t limit);

#endif
