/*
 * How the latest deep recursion began. A stack that overflows is too deep for the call tree and for
 * the kernel's samples, and yet its outer frames are what tells why.
 */
#ifndef DECODE_WATCH_DESCENT_H
#define DECODE_WATCH_DESCENT_H

#include "decode/stack/stacks.h"

/* A thread that has gone this much deeper since the last look may be in such a recursion. */
enum { DESCENT_STEP = 64, DESCENT_FRAMES = 32 };

/* All zero, none has been seen. */
struct descent {
	int32_t tid;
	uint16_t functions[DESCENT_FRAMES]; /* the outermost, and that one last */
};

/* Looks at a thread's stack. */
void descent_see(struct descent *descent, const struct call_nodes *nodes, int32_t tid,
		 uint32_t node);

/* If the thread's stack is lost in that recursion, puts the outer frames after FUNCTION_ELIDED. */
void descent_complete(const struct descent *descent, int32_t tid, struct call_stack *stack);

#endif
