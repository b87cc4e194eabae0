/*
 * Where the stacks of threads that are not running are kept, and how far they can be trusted: that
 * is, whether a thread can have run unseen since its stack was parked.
 *
 * A live source says where its gaps are. A file may have gaps between its chunks that no record
 * flags, so a file must earn trust: each thread that goes on where it stopped lowers the doubt, and
 * each thread that does not raises the doubt again.
 */
#ifndef DECODE_STACK_PARKING_H
#define DECODE_STACK_PARKING_H

#include "decode/stack/state.h"

enum trust {
	TRUST_NONE,
	TRUST_AS_GUESS, /* the callers stay a guess, which the rest of the chunk can refute */
	TRUST_FULL,
};

/* Starts the first epoch, with some doubt. */
void parking_init(struct stacks *stacks);

/* Voids every parked stack, because any thread may have run unseen. */
void parking_void_all(struct stacks *stacks);

/* Whether a stack is parked there, and has not been voided. */
static inline bool parking_holds(const struct stacks *stacks, const struct parked_stack *parked)
{
	return parked->resumption != RESUME_NONE && parked->epoch == stacks->epoch;
}

/*
 * Whether the kernel has taken a branch for a thread that goes on at `pc` after an exception, as it
 * does for a probe on that branch.
 */
static inline bool parked_branch_was_taken(const struct parked_stack *parked, uint64_t pc)
{
	return parked->pending && pc != parked->pc && pc != parked->pc + sizeof(uint32_t);
}

/* Where the CPU's thread parks its stacks. */
static inline struct thread_stacks *parking_place(struct cpu_stack *cpu)
{
	if (cpu->period) {
		struct sink_period *period = sink_periods_get(&cpu->stacks->periods, cpu->period);

		return period ? &period->stacks : &cpu->nameless;
	}
	/* Every CPU's idle thread has the number 0. */
	return cpu->thread.task && cpu->thread.tid ? &cpu->thread.task->stacks : &cpu->nameless;
}

/* Where a task's user code should go on; 0 if that is not known. */
uint64_t parking_user_pc(const struct stacks *stacks, const struct task *task);

/* The node in which a task last stopped, in user code if that is known; 0 if none is parked. */
uint32_t parking_last_node(const struct stacks *stacks, const struct task *task);

/* How far to trust a stack from an earlier chunk, if the source does not say what lies between. */
enum trust parking_trust_in_source(const struct stacks *stacks);

/* Says that a thread has, or has not, gone on in a later chunk as if there were no gap. */
void parking_note_check(struct stacks *stacks, bool has_passed);

#endif
