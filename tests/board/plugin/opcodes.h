/* What instructions do to the flow. This shares nothing with the decoder's own tables. */
#ifndef TESTS_BOARD_PLUGIN_OPCODES_H
#define TESTS_BOARD_PLUGIN_OPCODES_H

#include "tests/board/plugin/block.h"

/*
 * Adds the instruction at `bytes` to a block that has its address and instruction set, and for
 * Thumb room for its offsets. Returns the opcode, of which a wide Thumb one has its first half on
 * top. `it_state` is the core's ITSTATE, and moves on.
 */
uint32_t opcodes_append(struct block *block, const uint8_t *bytes, unsigned *it_state);

#endif
