/* The other threads in an incident: those of its process, and those that it waited for. */
#include <stdio.h>
#include <stdlib.h>

#include "decode/stack/parking.h"
#include "decode/watch/incident_builder.h"

/* Returns the thread's place among the row's, or NULL if there is no room. */
static struct incident_thread *add_thread(struct builder *builder, int32_t tid,
					  enum thread_role role)
{
	struct incident_row *row = builder->row;
	struct incident_thread *thread = builder->threads;

	while (thread < builder->threads + row->thread_count && thread->tid != tid)
		thread++;
	if (thread == builder->threads + INCIDENT_MAX_THREADS)
		return NULL;
	thread->roles |= (uint8_t)role;
	if (thread < builder->threads + row->thread_count)
		return thread;

	const struct task *task = tasks_find(builder->source->stacks->tasks, tid);
	const struct schedule_event *named = schedule_find_thread(builder->source->schedule, tid);

	row->thread_count++;
	thread->tid = tid;
	thread->pid = named ? named->from_pid : task ? task->pid : tid;
	snprintf(thread->comm, COMM_SIZE, "%s",
		 !tid    ? "interrupt"
		 : named ? named->from_comm
		 : task  ? task->comm
			 : "");
	return thread;
}

static void add_last_calls(struct builder *builder, struct incident_thread *thread)
{
	const struct call_log *log = builder->source->log;
	uint16_t *oldest = thread->calls + THREAD_MAX_CALLS;

	for (uint64_t number = log->end; number-- > log->first && oldest > thread->calls;) {
		const struct log_entry *entry = call_log_at(log, number);

		if (entry->tid == thread->tid && entry->type == LOG_RESTART)
			break;
		if (entry->tid == thread->tid && entry->pushes)
			*--oldest = builder_index(builder, entry->to);
	}
	thread->call_count = (uint8_t)(thread->calls + THREAD_MAX_CALLS - oldest);
	memmove(thread->calls, oldest, thread->call_count * sizeof(*oldest));
}

static bool has_stack_of(const struct incident_source *source, int32_t tid)
{
	for (unsigned i = 0; i < source->stack_count; i++)
		if (source->found[i].tid == tid)
			return true;
	return false;
}

static void add_process(struct builder *builder)
{
	const struct incident_source *source = builder->source;
	const struct incident_row *row = builder->row;
	const struct tasks *tasks = source->stacks->tasks;
	struct call_stack stack;

	for (const struct task *task = tasks->slots + 1; task < tasks->slots + tasks->end; task++) {
		bool has_gone = task->has_exited && task->exit_time < source->alive_at;

		if (!task->is_used || has_gone ||
		    (task->pid != row->pid && !has_stack_of(source, task->tid)))
			continue;

		struct incident_thread *thread = add_thread(builder, task->tid, THREAD_OF_PROCESS);

		if (!thread)
			return;
		builder_find_stack(builder, task->tid,
				   task->tid == row->tid ? source->node
							 : parking_last_node(source->stacks, task),
				   &stack);
		thread->is_stack_whole = stack.is_whole;
		thread->depth = (uint8_t)builder_put_stack(builder, &stack, thread->stack,
							   THREAD_MAX_DEPTH);
		add_last_calls(builder, thread);
	}
}

static void add_turn(struct builder *builder, struct incident_span turn)
{
	turn.begin_ns -= builder->clock_offset;
	turn.end_ns -= builder->clock_offset;
	if (builder->turn_count < MAX_TURNS)
		builder->turns[builder->turn_count++] = turn;
}

static void add_meanwhile(void *context, const struct schedule_event *end, uint64_t from,
			  uint64_t to)
{
	struct builder *builder = context;
	const struct task *process = tasks_find(builder->source->stacks->tasks, end->from_pid);

	/* A thread that has exited has no number at its last switch. */
	if (end->from == NO_TASK || (process && process->is_ignored))
		return;

	struct incident_thread *thread = add_thread(builder, end->from, THREAD_MEANWHILE);

	if (!thread)
		return;
	thread->ns += to - from;
	add_turn(builder, (struct incident_span){ from, to, .tid = end->from });
}

/* Returns false if the row cannot be placed on perf's clock. */
static bool find_clock_offset(struct builder *builder)
{
	const struct incident_source *source = builder->source;
	struct wait wait;

	builder->clock_offset = source->clock_offset;
	if (source->is_on_perf_clock)
		return true;
	if (!builder->longest_away_ns ||
	    !schedule_match_wait(source->schedule, builder->row->tid,
				 source->alive_at -
					 min64(source->alive_at, builder->row->duration_ns),
				 builder->longest_away_ns, &wait))
		return false;
	builder->clock_offset = (wait.out + wait.in) / 2 -
				(builder->longest_away_at + builder->longest_away_ns / 2);
	return true;
}

/* Times from the trace and from the scheduler may overlap. The surest reasons come first. */
static void fit_time_away(struct incident_row *row, uint64_t running_ns)
{
	static const enum away_kind kinds[] = { AWAY_SYSTEM_CALL, AWAY_PREEMPTED, AWAY_FAULT,
						AWAY_INTERRUPT };
	uint64_t left = row->duration_ns;

	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		row->away_ns[kinds[i]] = min64(row->away_ns[kinds[i]], left);
		left -= row->away_ns[kinds[i]];
		left -= kinds[i] == AWAY_SYSTEM_CALL ? min64(left, running_ns) : 0;
	}
}

static void add_waits(struct builder *builder)
{
	const struct incident_source *source = builder->source;
	struct incident_row *row = builder->row;
	uint64_t begin = row->time_ns + builder->clock_offset;
	uint64_t end = begin + row->duration_ns + source->own_ns, asleep = 0, waiting = 0;
	struct wait wait = { .first_entry = source->schedule->end }, longest = { .waker = NO_TASK };

	while (schedule_previous_wait(source->schedule, row->tid, begin, &wait)) {
		if (wait.out >= end)
			continue;
		wait.out = max64(wait.out, begin);
		wait.in = min64(wait.in, end);
		wait.runnable = min64(max64(wait.runnable, wait.out), wait.in);
		asleep += wait.runnable - wait.out;
		waiting += wait.in - wait.runnable -
			   schedule_own_ns(source->schedule, &wait, source->stacks->tasks);
		schedule_visit_turns(source->schedule, &wait, add_meanwhile, builder);
		if (wait.waker != NO_TASK && wait.in - wait.out >= longest.in - longest.out)
			longest = wait;
	}
	if (longest.waker != NO_TASK)
		add_thread(builder, longest.waker, THREAD_WAKER);
	if (row->is_wake_up)
		add_turn(builder, (struct incident_span){ begin, end, .tid = row->tid,
							  .away = AWAY_PREEMPTED });
	/* Such a row's trace may have gaps, or lack some of coretap's own pauses. */
	if (source->is_on_perf_clock && source->schedule->end) {
		uint64_t taken = row->away_ns[AWAY_INTERRUPT] + row->away_ns[AWAY_PREEMPTED];

		row->away_ns[AWAY_SYSTEM_CALL] = max64(row->away_ns[AWAY_SYSTEM_CALL], asleep);
		waiting = max64(waiting, source->preempted_ns);
		row->away_ns[AWAY_PREEMPTED] = waiting;
		row->away_ns[AWAY_INTERRUPT] =
			taken - min64(taken, waiting + source->own_ns - builder->left_out_ns);
	}
	fit_time_away(row, builder->running_ns);
}

static int compare_threads(const void *left, const void *right)
{
	const struct incident_thread *a = left, *b = right;

	return a->ns != b->ns ? compare64(b->ns, a->ns) : a->tid - b->tid;
}

void builder_add_threads(struct builder *builder)
{
	builder->row->threads = builder->threads;
	if (builder->source->is_one_call && find_clock_offset(builder))
		add_waits(builder);
	if (builder->source->lists_threads)
		add_process(builder);
	qsort(builder->threads, builder->row->thread_count, sizeof(*builder->threads),
	      compare_threads);
}
