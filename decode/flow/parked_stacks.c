#include "decode/flow/parked_stacks.h"

/* So many checks must pass before stacks are trusted; after a failure, as many again before that.
 */
enum { FIRST_DOUBT = 6, DOUBT_AFTER_GAP = 2 * FIRST_DOUBT };

void parked_stacks_init(struct parked_stacks *parked, struct counters *counters,
			struct tasks *tasks)
{
	*parked = (struct parked_stacks){
		.counters = counters, .tasks = tasks, .epoch = 1, .doubt = FIRST_DOUBT
	};
}

void parked_stacks_void(struct parked_stacks *parked)
{
	parked->epoch++;
	coroutines_forget(&parked->coroutines);
}

enum trust parked_stacks_trust_in_source(const struct parked_stacks *parked)
{
	if (parked->doubt > FIRST_DOUBT)
		return TRUST_NONE;
	return parked->doubt ? TRUST_AS_GUESS : TRUST_FULL;
}

void parked_stacks_note_check(struct parked_stacks *parked, bool has_passed)
{
	if (has_passed) {
		parked->doubt -= parked->doubt > 0;
		return;
	}
	parked->doubt = DOUBT_AFTER_GAP;
	coroutines_forget(&parked->coroutines);
}

void parked_stacks_keep_thread(const struct parked_stacks *parked, struct thread_stacks *stacks,
			       struct compaction *compaction)
{
	if (parked_stacks_hold(parked, &stacks->user))
		compaction_keep_stack(compaction, &stacks->user.node);
	if (parked_stacks_hold(parked, &stacks->kernel))
		compaction_keep_stack(compaction, &stacks->kernel.node);
}

void parked_stacks_keep(struct parked_stacks *parked, struct compaction *compaction)
{
	for (uint32_t i = 1; i < parked->tasks->end; i++)
		parked_stacks_keep_thread(parked, &parked->tasks->slots[i].stacks, compaction);
	coroutines_keep(&parked->coroutines, compaction);
}
