/*
 * The walk for ETMv3, which has an atom for every instruction and not only for branches.
 *
 * A block runs when the atom of its last instruction comes. Until then its atoms are only counted,
 * as the walk's `loose` instructions. Anything that breaks the flow must first run those, with
 * walk_settle() (decode/fast/straight_walk.h).
 */
#ifndef DECODE_FAST_INSTRUCTION_WALK_H
#define DECODE_FAST_INSTRUCTION_WALK_H

#include "decode/fast/walk.h"

/* As walk_atoms(). The target stays pending until its block has run. */
uint64_t walk_instructions(struct walk *walk, uint64_t atoms);

/* As careful_walk_atoms(). ETMv3 has no return stack, so it cannot fail. */
bool careful_walk_instructions(struct walk *walk, uint64_t atoms);

#endif
