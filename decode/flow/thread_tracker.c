#include "decode/flow/thread_tracker.h"

#include "decode/model/registers.h"

void thread_tracker_init(struct thread_tracker *thread, struct tasks *tasks, size_t switch_bytes)
{
	*thread = (struct thread_tracker){ .tasks = tasks };
	switches_init(&thread->switches, switch_bytes);
}

void thread_tracker_fini(struct thread_tracker *thread)
{
	switches_fini(&thread->switches);
}

static void update_scope(struct thread_tracker *thread)
{
	thread->is_ignored =
		thread->is_in_firmware ||
		thread->is_in_ignored_program != thread->tasks->follows_only_clients ||
		(thread->process ? thread->process->is_ignored : thread->tasks->ignores_unnamed);
}

void thread_tracker_set(struct thread_tracker *thread, struct thread_id id)
{
	thread->tid = id.tid;
	thread->task = tasks_find(thread->tasks, id.tid);
	thread->pid = thread->task ? thread->task->pid : id.pid;
	thread->process = tasks_find(thread->tasks, thread->pid);
	thread_tracker_set_program(thread, false);
}

void thread_tracker_set_program(struct thread_tracker *thread, bool is_ignored)
{
	thread->is_in_ignored_program = is_ignored;
	thread->tasks->client_entries += is_ignored && !thread->process->is_ignored;
	update_scope(thread);
}

void thread_tracker_begin(struct thread_tracker *thread, const struct chunk_facts *chunk,
			  int32_t cpu)
{
	struct spells spells =
		switches_spells(&thread->switches, chunk->begin_time, chunk->end_time);
	const struct switch_record *sole = switches_sole_thread(&thread->switches, spells);
	bool is_per_thread = chunk->cpu == NO_CPU;
	bool ran_several = thread->switches.count && !is_per_thread;
	bool is_from_other_cpu = !is_per_thread && chunk->cpu != cpu && chunk->tid != NO_TASK;

	thread->is_in_firmware = thread->has_traced_tid = thread->has_restarted = false;
	thread->context = (struct trace_context){ .level = -1 };
	thread_tracker_set(thread, sole && !is_per_thread
					   ? (struct thread_id){ sole->pid, sole->tid }
					   : (struct thread_id){ chunk->pid, chunk->tid });
	thread->is_guessed = !sole && (ran_several || is_from_other_cpu);
	thread->spells = !sole && ran_several ? spells : (struct spells){ 0 };
	thread->spell = spells.first;
	thread_tracker_doubt(thread);
}

void thread_tracker_end(struct thread_tracker *thread)
{
	thread->task = thread->process = NULL;
}

void thread_tracker_merge_context(struct thread_tracker *thread,
				  const struct trace_context *context, bool is_firmware)
{
	struct trace_context *known = &thread->context;

	thread->is_in_firmware = is_firmware;
	update_scope(thread);
	known->level = context->level;
	known->is_nonsecure = context->is_nonsecure;
	if (context->has_context_id)
		known->context_id = context->context_id;
	if (context->has_vmid)
		known->vmid = context->vmid;
	known->has_context_id |= context->has_context_id;
	known->has_vmid |= context->has_vmid;
}

bool thread_tracker_traced_tid(const struct thread_tracker *thread, const struct tracer *tracer,
			       int32_t *tid)
{
	enum { ASID_BITS = 8 };
	const struct trace_context *context = &thread->context;

	/* Thread 0 runs no user code. Before Linux 5.12, a kernel at EL2 left the traced ID at
	 * that. */
	if (context->level == 0 && !context->context_id && !context->vmid && thread->switches.count)
		return false;
	if (context->has_vmid && tracer_has_thread_in_vmid(tracer) &&
	    (context->vmid || !context->has_context_id)) {
		*tid = (int32_t)context->vmid;
		return true;
	}
	/* A 32-bit kernel keeps the address space ID in the low bits. */
	*tid = (int32_t)(context->context_id >> (tracer_is_etm4(tracer) ? 0 : ASID_BITS));
	/* An ID that was never asked for is damage, and no later packet would put it right. */
	return context->has_context_id && tracer_has_thread_in_context_id(tracer);
}
