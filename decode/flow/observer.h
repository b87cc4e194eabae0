/*
 * Sees every block of every CPU in the order of the trace. That order is what the fast engine's
 * caches give up, so they are off while a decoder has an observer.
 */
#ifndef DECODE_FLOW_OBSERVER_H
#define DECODE_FLOW_OBSERVER_H

#include "decode/count/call_tree.h"

struct flow;

struct flow_observer {
	/* `block` has run at `pc`. It is empty if an exception came before its first instruction.
	 */
	void (*ran)(struct flow_observer *observer, struct flow *flow, const struct block *block,
		    uint64_t pc);
	/* The flow broke off. Also called when it was already paused. */
	void (*paused)(struct flow_observer *observer, struct flow *flow, enum pause why);
	/* All blocks so far ran before flow->time.now. */
	void (*timed)(struct flow_observer *observer, struct flow *flow);
	/* Whether calls from different places in one function need call nodes of their own. */
	bool wants_call_sites;
};

#endif
