/*
 * Finds the thread that goes on after an exception, in trace with neither thread IDs nor time.
 *
 * The switch records say in which order threads ran, but not where in the trace each began. A
 * thread goes on where it stopped, so the address at which trace resumes picks among those that are
 * due.
 */
#ifndef DECODE_FLOW_THREAD_SEARCH_H
#define DECODE_FLOW_THREAD_SEARCH_H

#include "decode/flow/state.h"

/*
 * Returns the likeliest thread to resume at `pc`, and moves the tracker's spell to that thread's.
 * `*is_sure` says whether no other thread fits as well. The tracker must have spells.
 */
struct thread_id thread_search(struct flow *flow, uint64_t pc, bool *is_sure);

#endif
