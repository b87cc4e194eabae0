/* Runs atoms when the flow is up to date: by a walk where that can, and else a block at a time. */
#ifndef DECODE_FAST_CAREFUL_WALK_H
#define DECODE_FAST_CAREFUL_WALK_H

#include "decode/fast/walk.h"

/* Returns false if the atoms need a return address that the stack lacks. */
bool careful_walk_atoms(struct walk *walk, uint64_t atoms);

/*
 * The two halves of showing the flow one block. The first finds its node and place. If there is
 * none, it counts the loss and returns 0, and atoms mean nothing until the next address.
 */
uint32_t careful_find_block(struct walk *walk, uint64_t *place);
void careful_enter_block(struct walk *walk, uint32_t number, uint64_t place, bool is_taken);

#endif
