/* Runs atoms when the flow is up to date: by a walk where that can, and else a block at a time. */
#ifndef DECODE_FAST_CAREFUL_WALK_H
#define DECODE_FAST_CAREFUL_WALK_H

#include "decode/fast/walk.h"

/* Returns false if the atoms need a return address that the stack lacks. */
bool careful_walk_atoms(struct walk *walk, uint64_t atoms);

/* The same for the first atom alone, which the flow sees itself. It is taken off the string. */
bool careful_walk_atom(struct walk *walk, uint64_t *atoms);

#endif
