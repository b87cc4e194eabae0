/*
 * What the call stacks must know of code beyond its branches' kinds and its functions' names. It is
 * found out as each block first runs, so a call step costs nothing more for it.
 */
#ifndef DECODE_COUNT_CODE_ROLES_H
#define DECODE_COUNT_CODE_ROLES_H

#include "decode/count/block.h"

/*
 * Gives a new block's function the roles that its code shows. If the block's jump completes a call
 * that a BL in the same function began, the jump becomes that call.
 */
void code_roles_review(struct functions *functions, struct block *block);

#endif
