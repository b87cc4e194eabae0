/*
 * Which thread one CPU is running. The best evidence is the ID in the trace's context packets.
 * Without that it is the kernel's switch records, by their times or by decode/flow/thread_search.h;
 * and without those the chunk's own thread.
 */
#ifndef DECODE_FLOW_THREAD_TRACKER_H
#define DECODE_FLOW_THREAD_TRACKER_H

#include "decode/model/trace_context.h"
#include "decode/task/chunk_facts.h"
#include "decode/task/switches.h"
#include "decode/task/tasks.h"

struct thread_id {
	int32_t pid, tid;
};

struct thread_tracker {
	int32_t pid, tid;
	struct task *task, *process; /* NULL if sideband has not named them, and between chunks */
	bool is_ignored;             /* it is out of scope, as the agent itself is */
	bool is_in_firmware, is_in_ignored_program;
	bool has_traced_tid;          /* in `context` */
	bool is_guessed;              /* another thread may have run since this one was chosen */
	struct trace_context context; /* all that the chunk's context packets have said */
	struct switches switches;
	bool has_own_events; /* the records are of threads' events, and not of the CPU's */
	/* For decode/flow/thread_search.h. */
	struct spells spells; /* the chunk's, if they are of several threads */
	uint64_t spell;       /* which of those the trace has come to */
	bool needs_search;    /* at the next instruction */
	bool has_restarted;   /* as the tracer does for each spell of a thread's own event */
	struct tasks *tasks;
};

/* `tasks` must outlive the tracker. It keeps up to `switch_bytes` of switch records. */
void thread_tracker_init(struct thread_tracker *thread, struct tasks *tasks, size_t switch_bytes);
void thread_tracker_fini(struct thread_tracker *thread);

/* Forgets the context, and takes the thread that `cpu` most likely starts this chunk with. */
void thread_tracker_begin(struct thread_tracker *thread, const struct chunk_facts *chunk,
			  int32_t cpu);

/* Lets go of the tasks, which sideband may move before the next chunk. */
void thread_tracker_end(struct thread_tracker *thread);

/* Says that trace has been off, so that the CPU may have changed threads. */
static inline void thread_tracker_doubt(struct thread_tracker *thread)
{
	thread->needs_search = thread->spells.first < thread->spells.end;
}

/* Makes `id` the current thread. Its pid is used only if sideband has not named the thread. */
void thread_tracker_set(struct thread_tracker *thread, struct thread_id id);

/* Says whether the thread's present program is out of scope, until the thread is next set. */
void thread_tracker_set_program(struct thread_tracker *thread, bool is_ignored);

/* Adds what a context packet says to `context`. It does not change the thread. Firmware is out of
 * scope. */
void thread_tracker_merge_context(struct thread_tracker *thread,
				  const struct trace_context *context, bool is_firmware);

/* Finds the thread's ID in `context`. Returns false if this tracer has not given one. */
bool thread_tracker_traced_tid(const struct thread_tracker *thread, const struct tracer *tracer,
			       int32_t *tid);

#endif
