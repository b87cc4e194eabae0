/* Places where the trace cannot have come from the code that the decoder has. */
#ifndef DECODE_FLOW_DISAGREEMENT_H
#define DECODE_FLOW_DISAGREEMENT_H

#include "decode/flow/state.h"

/* Counts a place where the trace cannot have come from this image's code, and warns once. */
void flow_disagree(struct flow *flow, uint32_t image);

/* The same, for the block that ran last. */
void flow_disagree_here(struct flow *flow);

/* Call it as the flow leaves a block: counts a disagreement if its branch cannot go that way. */
static inline void flow_check_branch(struct flow *flow)
{
	if (UNLIKELY(!flow->at.is_counted && cursor_defies_code(&flow->counters->graph, &flow->at)))
		flow_disagree_here(flow);
}

#endif
