#include "decode/stack/trust.h"

enum { WORD_SIZE = 4, THUMB_SIZE = 2 };

/* Whether the thread can have run in a gap on some CPU. Switch records may show that it did not. */
static bool may_have_run_in_gap(const struct cpu_stack *cpu, const struct parked_stack *parked,
				const struct trace_time *time)
{
	if (parked->cpu_gaps == cpu->stacks->cpu_gaps)
		return false;
	for (const struct cpu_stack *other = cpu->stacks->first; other; other = other->next) {
		uint64_t from = max64(other->gaps_from, time->is_perf_time ? parked->time : 0);
		uint64_t to = time->is_perf_time ? time->now : cpu->chunk.end_time;

		if (other->last_gap > parked->cpu_gaps &&
		    switches_may_have_run(other->switches, cpu->thread.tid, from, to))
			return true;
	}
	return false;
}

enum trust trust_in_parked(const struct cpu_stack *cpu, const struct parked_stack *parked,
			   const struct trace_time *time)
{
	enum trust trust =
		trust_needs_check(cpu, parked) ? parking_trust_in_source(cpu->stacks) : TRUST_FULL;

	/* The thread's later trace on another CPU has been decoded first. */
	if (time->is_fresh && parked->time > time->now)
		return TRUST_NONE;
	return trust == TRUST_FULL && may_have_run_in_gap(cpu, parked, time) ? TRUST_AS_GUESS
									     : trust;
}

enum fit { FIT_NONE, FIT_POSSIBLE, FIT_EXACT };

static enum fit fit_after_exception(const struct stacks *stacks, const struct parked_stack *parked,
				    const struct code_point *point)
{
	uint64_t back = parked->pc - point->pc;

	if (!back)
		return FIT_EXACT;
	/* The kernel may restart a system call, or emulate the instruction that trapped. */
	if (parked_branch_was_taken(parked, point->pc))
		return FIT_POSSIBLE;
	if (parked->exception == EXCEPTION_CALL
		    ? back == WORD_SIZE || back == THUMB_SIZE
		    : parked->exception == EXCEPTION_FAULT && -back == WORD_SIZE)
		return FIT_POSSIBLE;

	const struct call_node *node =
		call_node_at(&stacks->tree, stacks_node(stacks, parked->node));
	bool leaves_handler = node->kind == NODE_INTERRUPT;

	return !parked->pc || leaves_handler || call_tree_may_be_handler(&stacks->tree, point)
		       ? FIT_POSSIBLE
		       : FIT_NONE;
}

/* Whether the thread goes on where it would if nothing had run since the stack was parked. */
static inline enum fit fit_of(const struct stacks *stacks, const struct parked_stack *parked,
			      const struct code_point *point)
{
	switch (parked->resumption) {
	case RESUME_EXCEPTION:
	case RESUME_CHILD:
		return fit_after_exception(stacks, parked, point);
	case RESUME_STRAIGHT:
	case RESUME_THREAD:
		return !parked->pc ? FIT_POSSIBLE : parked->pc == point->pc ? FIT_EXACT : FIT_NONE;
	default:
		return FIT_POSSIBLE;
	}
}

void trust_check_for_gap(const struct cpu_stack *cpu, const struct parked_stack *parked,
			 const struct code_point *point)
{
	enum fit fit = fit_of(cpu->stacks, parked, point);

	if (fit == FIT_POSSIBLE)
		return;
	parking_note_check(cpu->stacks, fit == FIT_EXACT);
	diagnostics_lose(cpu->stacks->diagnostics, LOSS_UNFLAGGED_GAPS, fit == FIT_NONE);
}

enum trust trust_at_resumption(const struct cpu_stack *cpu, const struct parked_stack *parked,
			       const struct code_point *point, const struct trace_time *time)
{
	enum trust trust = trust_in_parked(cpu, parked, time);

	if (trust == TRUST_FULL && !parked_in_earlier_chunk(cpu, parked))
		return trust;
	/* A thread's own tracer stops and starts within the kernel's scheduler, with no loss. */
	if (trust_needs_check(cpu, parked) && !cpu->is_in_kernel)
		trust_check_for_gap(cpu, parked, point);

	enum fit fit = fit_of(cpu->stacks, parked, point);

	if (fit != FIT_POSSIBLE)
		return fit == FIT_EXACT ? trust : TRUST_NONE;
	/* Trace that comes on again at a function's entry is far commoner than a signal. */
	if (!cpu->is_in_kernel && parked->resumption == RESUME_EXCEPTION &&
	    code_point_is_entry(&cpu->stacks->tree, point) &&
	    may_have_run_in_gap(cpu, parked, time))
		return TRUST_NONE;
	return trust == TRUST_FULL && trust_needs_check(cpu, parked) ? TRUST_AS_GUESS : trust;
}
