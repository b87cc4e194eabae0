/* Breaks a flow off, so that no edge and no block path leads to the next block. */
#ifndef DECODE_FLOW_PAUSE_H
#define DECODE_FLOW_PAUSE_H

#include "decode/flow/state.h"

/* Counts the open block path, if there is one. The cursor stays on its last block. */
void flow_end_path(struct flow *flow);

/*
 * Completes `stop` with the branch that is pending, and stops the thread with it. With NULL, the
 * caller must tell the stack of a gap.
 */
void flow_pause(struct flow *flow, enum pause why, struct stack_stop *stop);

#endif
