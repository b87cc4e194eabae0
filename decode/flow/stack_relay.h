/*
 * Passes a thread's stack on from each visit to a sink (decode/task/visits.h) to the next. If the
 * later one is decoded first, it starts floating, and gets its callers when the earlier has come.
 */
#ifndef DECODE_FLOW_STACK_RELAY_H
#define DECODE_FLOW_STACK_RELAY_H

#include "decode/count/compaction.h"

struct flow;
struct flow_set;

/* Before a stack is resumed: finds the visit that this is, and gives it any stack that is due. */
void stack_relay_arrive(struct flow *flow);

/* Afterwards: if the visit began at `pc` with no stack, it waits for the one before it. */
void stack_relay_wait(struct flow *flow, uint64_t pc);

/* After a chunk: gives callers to the visits whose wait is over. Call nodes may be renumbered. */
void stack_relay_catch_up(struct flow_set *set);

/* Names the visits' stacks for a compaction. */
void stack_relay_keep(struct flow_set *set, struct compaction *compaction);

#endif
