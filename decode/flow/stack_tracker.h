/*
 * Keeps each thread's call stack while the thread is off its CPU, and decides whether the stack
 * still holds when the thread comes back. While a thread runs, its stack is in the flow's cursor.
 */
#ifndef DECODE_FLOW_STACK_TRACKER_H
#define DECODE_FLOW_STACK_TRACKER_H

#include "decode/count/call_tree.h"
#include "decode/count/compaction.h"
#include "decode/flow/thread_tracker.h"
#include "decode/flow/time_tracker.h"

/* What all CPUs' trackers share. The stacks themselves are in the tasks. */
struct parked_stacks {
	struct counters *counters;
	struct tasks *tasks;
	uint32_t epoch; /* a stack that was parked under another is void */
};

/* One CPU's. It reads the other three members of its flow, and changes none of them. */
struct stack_tracker {
	struct parked_stacks *parked;
	const struct thread_tracker *thread;
	const struct time_tracker *time;
	const struct chunk_facts *chunk;
	struct parked_stack nameless; /* of the idle thread, or one that sideband has not named */
};

/* The counters and tasks must outlive it. There is nothing to free. */
void parked_stacks_init(struct parked_stacks *parked, struct counters *counters,
			struct tasks *tasks);

/* Voids every parked stack, because any thread may have run unseen. */
void parked_stacks_void(struct parked_stacks *parked);

/* These two name, for a compaction, the stacks that are parked in tasks and in one tracker. */
void parked_stacks_keep(struct parked_stacks *parked, struct compaction *compaction);
void stack_tracker_keep(struct stack_tracker *stack, struct compaction *compaction);

/* Says that the thread tracker has another thread now. */
void stack_tracker_change_thread(struct stack_tracker *stack);

/* Parks the stack that `at` has, if any, with the current thread. */
void stack_tracker_park(struct stack_tracker *stack, const struct cursor *at, enum pause why);

/* Whether the call tree has room for stack_tracker_resume(). If not, compact it first. */
bool stack_tracker_has_room(struct stack_tracker *stack);

/* Returns the call node in which the current thread goes on with `block` on `cpu`. Never 0. */
uint32_t stack_tracker_resume(struct stack_tracker *stack, int32_t cpu, const struct block *block);

#endif
