#include "decode/flow/pause.h"

#include "decode/flow/disagreement.h"

void flow_end_path(struct flow *flow)
{
	flow_check_branch(flow);
	tally_path_end(flow->counters, &flow->at);
	flow_take_tallies(flow);
}

void flow_pause(struct flow *flow, enum pause why, struct stack_stop *stop)
{
	struct flow_observer *observer = flow->set->observer;

	flow_end_path(flow);
	if (stop) {
		stop->pending = cursor_pending_branch(&flow->counters->graph, &flow->at);
		cpu_stack_stop(&flow->stack, stop, &flow->time);
	}
	if (flow->at.node) {
		flow->last_node = flow->at.node;
		trace_time_age(&flow->time);
	}
	flow->at = (struct cursor){ 0 };
	if (observer)
		observer->paused(observer, flow, why);
	flow->knows_next &= why == PAUSE_SWITCH;
}
