/*
 * The fast engine's way through code whose end the trace states, by an address or a count: before
 * an exception, up to a source address, or within a Q element. No branch on the way was taken.
 *
 * Each needs a target that has been resolved. The first three are as in decode/flow/engine.h.
 */
#ifndef DECODE_FAST_STRAIGHT_WALK_H
#define DECODE_FAST_STRAIGHT_WALK_H

#include "decode/fast/walk.h"

/* Runs the instructions before an exception, or counts why it cannot. */
void walk_to_exception(struct walk *walk, uint64_t return_address);

/* Runs up to the taken branch at `source`; only that branch, if the way there is unknown. */
void walk_to_source(struct walk *walk, uint64_t source);

/* Runs `count` instructions that lead to `next`, or counts them as having no path. */
void walk_q_element(struct walk *walk, uint32_t count, uint64_t next);

/* Runs up to and including the instruction at `last`, as a PTM's waypoint update asks. */
void walk_through(struct walk *walk, uint64_t last);

/* Runs the walk's loose instructions, if it has any. */
void walk_settle(struct walk *walk);

/* Takes an address that the trace has given. If the loose instructions lead there, they stay. */
void walk_go_to(struct walk *walk, uint64_t place);

#endif
