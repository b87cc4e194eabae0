/*
 * Cycle counts, and what every timestamp does. Inline, because some trace is mostly made of them.
 */
#ifndef DECODE_FLOW_FLOW_TIME_H
#define DECODE_FLOW_FLOW_TIME_H

#include "decode/flow/state.h"
#include "decode/stack/lending.h"

/*
 * Takes a cycle count, or 0 for an unknown one. It covers all that ran since the last, and goes to
 * the block that ran last: a long stall lands where it happened, and the rest is shared out as by
 * sampling.
 */
static inline void flow_cycles(struct flow *flow, uint32_t cycles)
{
	cycles = cpu_stack_cycles(&flow->stack, cycles, !flow->thread.is_ignored);
	if (flow->thread.is_ignored || !cycles)
		return;
	flow->cycles += cycles;
	count_extra(flow->counters, flow->at.node ? flow->at.node : flow->last_node, EXTRA_CYCLES,
		    cycles);
}

/* Takes the cycles since the last cycle count, from the timestamp packet that is taken next. */
static inline void flow_cycles_so_far(struct flow *flow, uint32_t cycles)
{
	cpu_stack_cycles_so_far(&flow->stack, cycles);
}

/* Whether a timestamp can change neither the thread nor its mappings. */
static inline bool flow_timestamp_is_quiet(const struct flow *flow, uint64_t ticks)
{
	return !flow->has_perf_clock || (flow->is_settled && ticks >= flow->time.ticks);
}

/* Sets the time, and gives it to the stack. Returns false if the generator is off. */
static inline bool flow_take_timestamp(struct flow *flow, uint64_t ticks)
{
	struct trace_clocks *clocks = &flow->set->clocks;
	uint64_t rate = clocks->ticks_per_second;

	clocks->is_generator_off =
		clocks->cycles_per_second || (!ticks && !cpu_stack_has_time(&flow->stack));
	if (!ticks || clocks->is_generator_off)
		return false;
	flow->set->timestamps++;
	trace_time_set(&flow->time, ticks, flow->has_perf_clock ? &clocks->perf : NULL);
	if (flow->has_perf_clock || rate)
		cpu_stack_time(&flow->stack, flow->has_perf_clock
						     ? flow->time.now
						     : ticks / rate * NS_PER_SECOND +
							       ticks % rate * NS_PER_SECOND / rate);
	return true;
}

/*
 * Takes a quiet timestamp and its cycles so far, for an engine that has run `instructions` more
 * than it has told the flow of. That must be 0 if cpu_stack_times_steps().
 */
static inline void flow_timestamp_ahead(struct flow *flow, uint64_t ticks, uint32_t cycles,
					uint32_t instructions)
{
	stacks_take_back(flow->set->stacks);
	cpu_stack_shift(&flow->stack, instructions);
	flow_cycles_so_far(flow, cycles);
	flow_take_timestamp(flow, ticks);
	cpu_stack_shift(&flow->stack, -(int64_t)instructions);
}

#endif
