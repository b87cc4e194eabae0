#include "decode/flow/thread_search.h"

#include "decode/stack/parking.h"

/* How many spells are tried. After the chunk's last come its first, to undo a wrong step. */
enum { REACH = 32 };

/* How well a thread explains an address, the worst first. */
enum fit {
	FIT_IDLE,
	FIT_UNMAPPED,
	FIT_IGNORED, /* its mappings are not kept */
	FIT_MAPPED,
	FIT_LIKELY, /* the thread may have stopped anywhere, or a signal's handler may start here */
	FIT_EXACT,
};

/* The kernel goes back by an instruction to restart a system call. */
static bool has_stopped_at(const struct flow *flow, const struct task *task, uint64_t pc)
{
	return task && parking_user_pc(flow->set->stacks, task) - pc <= sizeof(uint32_t);
}

static enum fit fit_by_mappings(struct flow *flow, const struct switch_record *spell,
				const struct task *task, uint64_t pc)
{
	struct tasks *tasks = flow->set->tasks;
	const struct task *process = tasks_find(tasks, task ? task->pid : spell->pid);

	if (process ? process->is_ignored : tasks->ignores_unnamed)
		return FIT_IGNORED;

	enum landing landing = process ? address_space_landing(&flow->space, process, pc) : 0;

	if (!landing)
		return address_space_landing(&flow->space, &tasks->kernel, pc) ? FIT_MAPPED
									       : FIT_UNMAPPED;
	if (landing == LANDING_AT_PROGRAM)
		return FIT_EXACT;
	return landing == LANDING_AT_FUNCTION || !task || !parking_user_pc(flow->set->stacks, task)
		       ? FIT_LIKELY
		       : FIT_MAPPED;
}

struct thread_id thread_search(struct flow *flow, uint64_t pc, bool *is_sure)
{
	struct thread_tracker *thread = &flow->thread;
	struct thread_id found = { thread->pid, thread->tid };
	uint64_t count = thread->spells.end - thread->spells.first;
	uint64_t start = thread->spell - thread->spells.first + thread->has_restarted;
	enum fit best = FIT_IDLE;

	/* The mappings take far longer to ask, and are seldom needed. */
	for (int asks_mappings = 0; asks_mappings < 2 && best != FIT_EXACT; asks_mappings++) {
		for (uint64_t i = 0; i < min64(count, REACH); i++) {
			uint64_t number = thread->spells.first + (start + i) % count;
			const struct switch_record *spell = switches_get(&thread->switches, number);
			const struct task *task = tasks_find(thread->tasks, spell->tid);
			enum fit fit = spell->tid <= 0 ? FIT_IDLE
				       : asks_mappings ? fit_by_mappings(flow, spell, task, pc)
				       : has_stopped_at(flow, task, pc) ? FIT_EXACT
									: FIT_IDLE;

			if (fit > best) {
				best = fit;
				found = (struct thread_id){ spell->pid, spell->tid };
				thread->spell = number;
				*is_sure = fit >= FIT_LIKELY;
			}
			*is_sure &= fit < best || spell->tid == found.tid || start + i >= count;
		}
	}
	return found;
}
