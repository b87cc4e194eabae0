/*
 * The state of all call stacks, and of each CPU's. Only decode/stack writes it. A listener may read
 * it; those who feed steps need only decode/stack/stacks.h and decode/stack/cpu_stack.h.
 */
#ifndef DECODE_STACK_STATE_H
#define DECODE_STACK_STATE_H

#include "decode/image/frame_rules.h"
#include "decode/stack/coroutines.h"
#include "decode/stack/listener.h"
#include "decode/stack/sequence_shortcuts.h"
#include "decode/stack/sink_periods.h"
#include "decode/stack/stack_samples.h"
#include "decode/stack/stopwatch.h"
#include "decode/task/chunk_facts.h"
#include "decode/task/switches.h"
#include "decode/task/tasks.h"

struct stack_thread {
	int32_t pid, tid;
	struct task *task; /* NULL if sideband has not named the thread, and between chunks */
};

/* The stack of the thread that one CPU is running. */
struct cpu_stack {
	uint32_t node;      /* 0 while the thread is stopped, and without call paths */
	uint64_t position;  /* how many instructions the CPU has run */
	uint32_t held_back; /* how many of those the next flush leaves out */
	struct stacks *stacks;
	bool is_running;
	bool is_in_kernel; /* which of the thread's two stacks `node` is */
	bool is_guess;     /* the stack was taken up from an earlier chunk of a file, on trust */
	struct row_ref last_node; /* where the thread stopped, for cycle counts that come late */
	struct row_ref undecided; /* where a switch of coroutines led, while several stacks fit */
	struct stopwatch stopwatch;

	int32_t number;
	struct stack_thread thread;
	struct chunk_facts chunk;
	const struct switches *switches;
	uint64_t sink;                 /* as of the last switch */
	uint64_t period;               /* that the thread is in, from sink_periods_find() */
	struct thread_stacks nameless; /* of the idle thread, or of a thread with no task */
	struct sample_cursor samples;
	uint64_t landed_at;    /* the position of the last long jump, or 0 */
	uint64_t wary_until;   /* the position up to which the last sample may prove to be torn */
	uint64_t signalled_at; /* where a signal last interrupted the thread, or 0 */
	uint32_t last_gap;     /* the number of this CPU's last gap, among those of all CPUs */
	uint64_t gaps_from; /* the earliest that this CPU's first gap in the chunk can have begun */

	void *listener_state; /* the listener's own */
	struct cpu_stack *next;
};

/* A call that a stack sample has shown, and the function that makes it. */
struct call_site {
	uint32_t address; /* the low half, in the function's image */
	uint32_t function;
};

enum { CALL_SITES = 1024 };

struct stacks {
	bool keeps_paths;
	struct call_tree tree;
	struct sequence_shortcuts sequences;
	struct coroutines coroutines;
	struct sink_periods periods;
	struct stack_samples samples;
	struct call_site call_sites[CALL_SITES];
	struct frame_rules *frame_rules; /* NULL until a sample needs one */
	struct cpu_stack *first;         /* one for each CPU, linked by `next` */

	/* For decode/stack/parking.h. */
	uint32_t epoch;    /* a stack that was parked in another epoch is void */
	uint32_t cpu_gaps; /* counts the gaps on single CPUs */
	unsigned doubt;    /* about gaps that no record flags */
	bool has_seen_user_code;

	struct tasks *tasks;
	struct diagnostics *diagnostics;
	struct stack_listener *listener; /* may be NULL */

	/* For decode/stack/lending.h. */
	struct helper *helper; /* may be NULL */
	bool is_lent;
};

/* Tells the listener, if there is one. */
static inline void stacks_notify(const struct stacks *stacks, const struct stack_notice *notice)
{
	if (stacks->listener)
		stacks->listener->hear(stacks->listener, notice);
}

static inline enum steps_wanted stacks_steps_wanted(const struct stacks *stacks)
{
	return stacks->listener ? stacks->listener->steps : STEPS_NONE;
}

/* The number of a node that is held, or 0. */
static inline uint32_t stacks_node(const struct stacks *stacks, struct row_ref ref)
{
	return call_nodes_number(&stacks->tree.nodes, ref);
}

/* A reference by which to hold a node. */
static inline struct row_ref stacks_hold(const struct stacks *stacks, uint32_t node)
{
	return call_nodes_ref(&stacks->tree.nodes, node);
}

/* The root for the CPU's thread on that CPU. There must be room for a node. */
static inline uint32_t cpu_stack_root(const struct cpu_stack *cpu)
{
	return call_nodes_root(&cpu->stacks->tree.nodes,
			       &(struct owner){ cpu->thread.pid, cpu->thread.tid, cpu->number });
}

/* Moves the CPU's node by a step, and tells no listener. There must be room for that. */
void cpu_stack_follow(struct cpu_stack *cpu, struct call_step step, uint64_t site);

/*
 * Code that leaves its stack first loads the other's frame pointer, so a sample from just before is
 * torn: it has callers from both. Call this as the thread leaves its stack, or passes out of sight.
 */
void cpu_stack_drop_torn_sample(struct cpu_stack *cpu);

/* The CPU's time, as decode/stack/stopwatch.h tells it. */
static inline uint64_t cpu_stack_now(struct cpu_stack *cpu)
{
	return stopwatch_read(&cpu->stopwatch, cpu->position);
}

#endif
