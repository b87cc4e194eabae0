/*
 * The call stack of the thread that one CPU is running.
 *
 * When the flow breaks off, the stack is parked with the thread. It is taken up again, on any CPU
 * and in any later chunk, if no trace of the thread can have been lost and the thread goes on where
 * it stopped. Otherwise the thread starts with a floating stack (decode/count/call_tree.h).
 */
#ifndef DECODE_FLOW_STACK_TRACKER_H
#define DECODE_FLOW_STACK_TRACKER_H

#include "decode/flow/parked_stacks.h"
#include "decode/flow/step_queue.h"
#include "decode/task/stack_samples.h"

struct flow;

struct stack_tracker {
	uint32_t node;     /* 0 while the flow is paused, and without call paths */
	uint32_t landed;   /* the node that a switch to a coroutine led to, while several fit it */
	uint32_t function; /* of `node`, during a compaction */
	bool is_in_kernel; /* which of the thread's stacks `node` is */
	bool is_guess;     /* it was taken up from an earlier chunk of a file, on trust */
	struct sample_cursor samples;
	uint64_t visit;                /* that the thread is on, as from visits_find() */
	struct thread_stacks nameless; /* of the idle thread, or one that sideband has not named */
	/* This CPU's last gap: its number among all CPUs', and when the chunk's first can have
	 * begun. */
	uint32_t last_gap;
	uint64_t gaps_from;
};

/* Where and why a flow stops. */
struct stop {
	enum resumption resumption;
	uint64_t pc;              /* at which it should go on; 0 if unknown */
	enum branch_kind pending; /* a taken branch whose target has not run */
	enum exception_kind exception;
	bool may_fork; /* it is a system call that can make a thread or a process */
};

/* These read the flow's thread, time and chunk, and change only its `stack`, and parked stacks. */

/* Names the flow's own stacks for a compaction. */
void stack_tracker_keep(struct flow *flow, struct compaction *compaction);

/* Says that the flow has another thread now. */
void stack_tracker_change_thread(struct flow *flow);

/* Parks the running thread's stack. */
void stack_tracker_park(struct flow *flow, const struct stop *stop);

/* Forgets the stacks of the flow's thread, which may have run unseen, and casts doubt on others. */
void stack_tracker_gap(struct flow *flow);

/* Sets `node` for the thread to go on with `block` at `pc`. Call nodes may be renumbered. */
void stack_tracker_resume(struct flow *flow, const struct block *block, uint64_t pc);

/* Starts a floating stack in `function`, in place of one that a compaction has dropped. */
void stack_tracker_restart(struct flow *flow, uint32_t function);

/* Takes one step. Call nodes may be renumbered. */
void stack_tracker_follow(struct flow *flow, struct call_step step);

/* Takes the queue's steps and empties it, and counts the `instructions` that ran meanwhile. */
void stack_tracker_follow_queue(struct flow *flow, struct step_queue *queue, uint32_t instructions);

/* The root for the flow's thread on its CPU. It needs room for a node. */
uint32_t stack_tracker_root(const struct flow *flow);

/* Makes room for so many nodes, which may renumber them. Returns false if it cannot. */
bool stack_tracker_make_room(struct flow *flow, uint32_t nodes);

/* Where the flow's thread parks its stacks. */
struct thread_stacks *stack_tracker_parking(struct flow *flow);

#endif
