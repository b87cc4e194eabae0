/*
 * One CPU's flow of execution. An engine says what the trace means, in the calls below; the flow
 * finds the code and keeps the counts. Because both engines speak only through it, they give the
 * same profile.
 *
 * An edge is counted when its target arrives, and any break in between drops it.
 */
#ifndef DECODE_FLOW_FLOW_H
#define DECODE_FLOW_FLOW_H

#include "decode/flow/disagreement.h"
#include "decode/flow/flow_time.h"

/* Joins `set` for as long as that lasts, so the flow must not move. */
void flow_init(struct flow *flow, struct flow_set *set, const struct tracer *tracer,
	       size_t switch_bytes);
void flow_fini(struct flow *flow);

/* Replaces the tracer's registers. Call it between chunks. */
void flow_configure(struct flow *flow, const struct tracer *tracer);

/*
 * Notes a switch to another thread on this CPU. Call it between chunks, in time order. `sink` is a
 * number other than 0 that all CPUs on this one's sink share.
 */
void flow_note_switch(struct flow *flow, const struct task_event *next, uint64_t time,
		      uint64_t sink);

/*
 * Notes that this CPU's tracer has started, likewise. Tracers on one sink start one after another,
 * so a program can begin unseen on the last while the first is already filling the chunk.
 */
void flow_note_tracer_start(struct flow *flow, uint64_t time);

/* Bracket the CPU's trace in one chunk. Only what decode/stack keeps carries over. */
void flow_begin(struct flow *flow, const struct chunk_facts *chunk);
void flow_end(struct flow *flow);

/* Says which engine the instructions from now on are credited to. */
void flow_set_engine(struct flow *flow, enum engine_kind engine);

/* Some of this CPU's trace is missing here. The caller counts the loss. */
void flow_gap(struct flow *flow);

/* An Armv7 core's tracer has sent an alignment sync, as it does when an event enables it. */
void flow_restart(struct flow *flow);

/* The tracer has started again, after code that it was told not to trace or after a gap. */
void flow_trace_on(struct flow *flow);

/* Takes a context packet, which may change the thread and so the address space. */
void flow_context(struct flow *flow, const struct trace_context *context);

/* Takes a timestamp packet's value. Zero says that the generator is off. */
void flow_timestamp(struct flow *flow, uint64_t ticks);

/* The trace says that the last instruction returned from an exception. */
void flow_exception_return(struct flow *flow, bool is_a64);

/* Counts a jump to code that cannot be read, and waits for an address that can. */
void flow_undecodable(struct flow *flow, uint64_t pc);

/* Says that the trace shows branches being run while the flow has no address to run them from. */
void flow_skip(struct flow *flow);

/* The thread is at `pc`, which may show that it has called exec. Returns whether it is in scope. */
bool flow_reach(struct flow *flow, uint64_t pc);

/* Whether flow_reach() can learn anything from an address, while no block is running. */
static inline bool flow_watches_addresses(const struct flow *flow)
{
	return !flow->time.is_perf_time ||
	       (flow->thread.process && flow->thread.process->has_ignored_program);
}

/*
 * Finds the code at `pc` and makes room for one block, which may renumber all rows. Returns NULL,
 * having counted the loss, if there is none. The region is valid until the next call.
 */
const struct region *flow_locate(struct flow *flow, uint64_t pc);

/* Finds the code at `pc` for reading ahead, and counts nothing. Returns NULL if there is none. */
const struct region *flow_peek(struct flow *flow, uint64_t pc);

/*
 * Says that the next block is at `pc`. If the code cannot lead there, that is a gap. Call it before
 * looking for the block's node, which depends on the cursor.
 */
void flow_expect(struct flow *flow, uint64_t pc);

/* Counts a node's block as run at `pc`. The node must be one for the present cursor. */
void flow_execute(struct flow *flow, uint32_t number, uint64_t pc, bool taken);

/*
 * An engine may walk ahead of the flow: it moves the cursor and logs paths by itself. Before it
 * gives the flow time, it must call flow_take_tallies() and flow_take_steps(), and before any
 * other call flow_catch_up() too.
 */

/* Counts `instructions`, and empties the queue of the call steps among them. */
static inline void flow_take_steps(struct flow *flow, struct step_queue *queue,
				   uint32_t instructions)
{
	struct step_list list = step_queue_list(queue);

	flow->instructions += instructions;
	stacks_take_back(flow->set->stacks);
	if (list.count)
		cpu_stack_take_steps(&flow->stack, &list, instructions);
	else
		cpu_stack_run(&flow->stack, instructions);
	queue->count = 0;
}

/* Takes over at the cursor. A node's `start` plus `origin` is its run-time place. */
void flow_catch_up(struct flow *flow, uint64_t origin);

/* Counts `instructions` that an engine has given to the flow's stack by itself. */
static inline void flow_count_instructions(struct flow *flow, uint32_t instructions)
{
	flow->instructions += instructions;
}

/* Whether the block that ran last is in the same mapping of the same image as `region`. */
static inline bool flow_is_within(const struct flow *flow, const struct region *region)
{
	uint32_t function = path_node_at(&flow->counters->graph, flow->at.node)->function;

	return flow->bias == region->bias &&
	       function_at(flow->counters->functions, function)->image == region->image;
}

/* Whether the flow is paused, and a timestamp has said when it will go on. */
static inline bool flow_knows_when(const struct flow *flow)
{
	return !flow->at.node && flow->time.is_fresh;
}

#endif
