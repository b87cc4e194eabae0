/*
 * The call stacks of all threads. Each CPU's steps go in through decode/stack/cpu_stack.h, and call
 * rows come out. Nothing in this folder knows of packets, blocks or engines.
 *
 * The call tree makes its own room, which may send call rows at any step.
 */
#ifndef DECODE_STACK_STACKS_H
#define DECODE_STACK_STACKS_H

#include "decode/count/compaction.h"
#include "decode/stack/state.h"
#include "decode/task/address_space.h"

struct stacks_budget {
	size_t nodes, sequences, periods, samples; /* bytes */
};

/*
 * Without `keeps_paths` there are no stacks and no rows: threads are only followed from each stop
 * to their resumption, which shows the gaps that no record flags. `functions` and `tasks` must
 * outlive the stacks, which must not move. Returns -1 if memory is short; they need stacks_fini()
 * either way.
 */
int stacks_init(struct stacks *stacks, const struct stacks_budget *budget, bool keeps_paths,
		struct functions *functions, struct tasks *tasks);

/* Also takes stacks that are all zero. */
void stacks_fini(struct stacks *stacks);

/* Gives the stacks their one listener, which must outlive them. It needs call paths. */
void stacks_listen(struct stacks *stacks, struct stack_listener *listener);

/* Keeps a stack sample until the trace reaches it. Samples must come in time order. */
void stacks_add_sample(struct stacks *stacks, const struct stack_event *event, uint64_t time);

/* A stack as functions, innermost first. */
struct call_stack {
	uint16_t functions[CALL_MAX_DEPTH];
	uint32_t depth;
	bool is_whole;
};

/*
 * Names a stack that was not traced, as far as the code bears it out. `space` must have been
 * entered for its process. It may add functions, until their table is full.
 */
void stacks_unwind(struct stacks *stacks, const struct address_space *space,
		   const struct thread_stack *found, struct call_stack *stack);

/* Earlier trace is about to come again, and needs its stack samples. */
void stacks_rewind_samples(struct stacks *stacks);

/* Call it after each chunk, once every CPU has ended it. */
void stacks_end_chunk(struct stacks *stacks);

/* Says that any thread may have run unseen. Call it while no CPU is in a chunk. */
void stacks_gap(struct stacks *stacks);

/* Sends all counts so far as call rows, within the present batch (decode/count/functions.h). */
void stacks_flush(struct stacks *stacks);

/* Right after a flush: removes the nodes that are on no stack, so that their functions may go. */
void stacks_sweep(struct stacks *stacks);

/* Stops every CPU and forgets every stack, counting that as loss. */
void stacks_drop(struct stacks *stacks);

/* Keeps the nodes' functions through a compaction. `holder` is the struct stacks. */
row_keeper stacks_keep_functions;

/* After tasks_fork(): gives the child its stack, if the last chunk ended within that fork. */
void stacks_fork(struct stacks *stacks, const struct task_event *event);

#endif
