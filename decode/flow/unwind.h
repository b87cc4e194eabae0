/*
 * Finds a running thread's callers again, from the kernel's stack samples.
 *
 * A sample's addresses are believed only as far as the code bears them out. The callers that it
 * gives are a guess until another sample or the thread's own returns confirm them.
 */
#ifndef DECODE_FLOW_UNWIND_H
#define DECODE_FLOW_UNWIND_H

#include <stdint.h>

struct flow;

/*
 * Call it at each interrupt, before the stack is parked, with its return address. If the interrupt
 * took a sample, the stack gets its callers. Call nodes may be renumbered.
 */
void unwind_at_interrupt(struct flow *flow, uint64_t pc);

#endif
