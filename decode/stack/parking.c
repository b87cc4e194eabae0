#include "decode/stack/parking.h"

/*
 * After FIRST_DOUBT checks have passed, stacks are trusted. After a check has failed, as many must
 * pass before stacks are taken up even as guesses.
 */
enum { FIRST_DOUBT = 6, DOUBT_AFTER_GAP = 2 * FIRST_DOUBT };

void parking_init(struct stacks *stacks)
{
	stacks->epoch = 1;
	stacks->doubt = FIRST_DOUBT;
}

void parking_void_all(struct stacks *stacks)
{
	stacks->epoch++;
	coroutines_forget(&stacks->coroutines);
}

static const struct thread_stacks *last_place(const struct stacks *stacks, const struct task *task)
{
	const struct sink_period *period =
		sink_periods_get(&stacks->periods, task->last_sink.period);

	return period && period->has_run ? &period->stacks : &task->stacks;
}

uint64_t parking_user_pc(const struct stacks *stacks, const struct task *task)
{
	const struct parked_stack *parked = &last_place(stacks, task)->user;

	return parking_holds(stacks, parked) ? parked->pc : 0;
}

uint32_t parking_last_node(const struct stacks *stacks, const struct task *task)
{
	const struct thread_stacks *parked = last_place(stacks, task);

	if (parking_holds(stacks, &parked->user))
		return stacks_node(stacks, parked->user.node);
	return parking_holds(stacks, &parked->kernel) ? stacks_node(stacks, parked->kernel.node)
						      : 0;
}

enum trust parking_trust_in_source(const struct stacks *stacks)
{
	if (stacks->doubt > FIRST_DOUBT)
		return TRUST_NONE;
	return stacks->doubt ? TRUST_AS_GUESS : TRUST_FULL;
}

void parking_note_check(struct stacks *stacks, bool has_passed)
{
	if (has_passed) {
		stacks->doubt -= stacks->doubt > 0;
		return;
	}
	stacks->doubt = DOUBT_AFTER_GAP;
	coroutines_forget(&stacks->coroutines);
}
