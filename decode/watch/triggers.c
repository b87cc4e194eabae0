#include "decode/watch/triggers.h"

#include <stdlib.h>

#include "decode/watch/probed_call.h"

static void send(struct triggers *triggers, struct incident_row *row,
		 const struct incident_source *source)
{
	reporter_send(triggers->reporter, ROW_INCIDENT,
		      reporter_make(triggers->reporter, row, source));
}

static struct incident_row row_for(const struct cpu_stack *cpu, enum incident_kind kind,
				   const char *trigger)
{
	return (struct incident_row){ .kind = kind,
				      .trigger = trigger,
				      .pid = cpu->thread.pid,
				      .tid = cpu->thread.tid,
				      .cpu = cpu->number };
}

static struct incident_source source_for(struct triggers *triggers, struct cpu_stack *cpu,
					 uint32_t node)
{
	reporter_history(triggers->reporter, cpu);

	struct incident_source source = reporter_source(triggers->reporter, cpu->thread.tid);

	source.node = node;
	source.alive_at = cpu->chunk.begin_time;
	return source;
}

void triggers_see_call(struct triggers *triggers, struct cpu_stack *cpu, uint16_t watches)
{
	for (unsigned i = 0; watches >> i; i++) {
		const struct watch_request *request = &triggers->reporter->settings->watches[i];
		struct incident_row row = row_for(cpu, INCIDENT_CALL, request->trigger);

		if (!(watches >> i & 1) || !request->trigger || request->slow_ns ||
		    !reporter_admit(triggers->reporter, 0))
			continue;

		struct incident_source source = source_for(triggers, cpu, cpu->node);

		send(triggers, &row, &source);
	}
}

/* With the timestamp generator off, a call is judged by its cycles, or else its instructions. */
static uint64_t estimate_ns(struct triggers *triggers, struct cpu_stack *cpu,
			    const struct open_call *call)
{
	bool has_cycles = cpu->stopwatch.least_count;
	uint64_t rate = triggers->clocks->cycles_per_second ? triggers->clocks->cycles_per_second
							    : NS_PER_SECOND;

	if (!triggers->has_estimated)
		diagnostics_warn(cpu->stacks->diagnostics, ERROR_LIVE_SOURCE,
				 "the timestamp generator is off, so triggers go by %s at %s %u "
				 "MHz, and do not "
				 "see time away",
				 has_cycles ? "cycles" : "instructions",
				 triggers->clocks->cycles_per_second ? "a measured" : "an assumed",
				 (unsigned)((rate + 500000) / 1000000));
	triggers->has_estimated = true;
	return scale64(has_cycles ? call->cost.cycles : call->cost.instructions, NS_PER_SECOND,
		       rate);
}

void triggers_see_return(struct triggers *triggers, struct cpu_stack *cpu,
			 const struct open_call *call)
{
	struct reporter *reporter = triggers->reporter;
	uint64_t span = call->end_ns - call->begin_ns;

	for (unsigned i = 0;
	     (call->is_timed || triggers->clocks->is_generator_off) && call->watches >> i; i++) {
		const struct watch_request *request = &reporter->settings->watches[i];
		struct incident_row row = row_for(cpu, INCIDENT_SLOW_CALL, request->trigger);

		if (!(call->watches >> i & 1) || !request->slow_ns)
			continue;

		uint64_t duration = call->is_timed ? span : estimate_ns(triggers, cpu, call);

		row.severity = min64(duration, SEVERITY_REQUEST - 1);
		if (duration <= request->slow_ns || !reporter_admit(reporter, row.severity))
			continue;

		struct incident_source source =
			source_for(triggers, cpu, stacks_node(reporter->stacks, call->node));

		row.time_ns = call->begin_ns;
		row.duration_ns = span;
		row.is_truncated = call->log_entry < reporter->log.first;
		row.is_unfinished = !call->has_ended;
		row.gaps = row.is_unfinished;
		source.is_one_call = true;
		source.has_end = call->has_ended;
		source.branches = call->has_ended ? source.branches : NULL;
		source.has_start = !row.is_truncated;
		source.first = call->log_entry;
		source.end = call->log_end;
		send(triggers, &row, &source);
	}
}

/* No timestamp is later than its chunk's end. The two clocks may drift by a part in 10,000. */
void triggers_see_chunk_end(struct triggers *triggers, uint64_t time)
{
	enum { DRIFT = 10000 };

	for (const struct cpu_stack *cpu = triggers->reporter->stacks->first; cpu;
	     cpu = cpu->next) {
		uint64_t offset = time - cpu->stopwatch.stamp_ns;
		uint64_t drift = (time - min64(time, triggers->offset_time)) / DRIFT;

		if (!cpu->stopwatch.has_stamp || cpu->chunk.end_time != time ||
		    (triggers->offset_time &&
		     (int64_t)(offset - triggers->clock_offset - drift) > 0))
			continue;
		triggers->clock_offset = offset;
		triggers->offset_time = time;
	}
}

static bool is_subject(const struct triggers *triggers, const struct task *task)
{
	const char *name = triggers->reporter->settings->wake_up.function;
	const struct task *process =
		task ? tasks_find(triggers->reporter->stacks->tasks, task->pid) : NULL;

	return process && !process->is_ignored && process->mappings &&
	       (!*name || !strncmp(name, task->comm, COMM_SIZE - 1));
}

void triggers_see_schedule(struct triggers *triggers, const struct schedule_event *event,
			   uint64_t time)
{
	struct reporter *reporter = triggers->reporter;
	const struct watch_request *request = &reporter->settings->wake_up;
	struct tasks *tasks = reporter->stacks->tasks;

	schedule_log_add(&reporter->schedule, event, time);
	if (!request->trigger || event->change >= SCHEDULE_WAKE || !event->to ||
	    !is_subject(triggers, tasks_find(tasks, event->to)))
		return;

	struct wait wait = { .first_entry = reporter->schedule.end };

	if (!schedule_previous_wait(&reporter->schedule, event->to, 0, &wait) ||
	    wait.waker == NO_TASK || wait.in - wait.runnable <= request->slow_ns)
		return;

	struct incident_source source = reporter_source(reporter, event->to);

	source.own_ns = schedule_own_ns(&reporter->schedule, &wait, tasks);
	source.is_one_call = source.is_on_perf_clock = true;
	source.branches = NULL;

	uint64_t delay = wait.in - wait.runnable - source.own_ns;

	if (delay > request->slow_ns && reporter_admit(reporter, delay))
		send(triggers,
		     &(struct incident_row){ .kind = INCIDENT_SLOW_CALL,
					     .trigger = request->trigger,
					     .pid = tasks_find(tasks, event->to)->pid,
					     .tid = event->to,
					     .cpu = event->cpu,
					     .severity = delay,
					     .is_timed = true,
					     .is_wake_up = true,
					     .time_ns = wait.runnable,
					     .duration_ns = delay },
		     &source);
}

/* A call that was left by an exception or a long jump passes no probe, and only seems to last. */
static bool has_been_left(const struct incident_row *made)
{
	for (const struct incident_thread *thread = made->threads;
	     made->depth && thread < made->threads + made->thread_count; thread++) {
		bool has_call = false;

		for (size_t i = 0; i < thread->depth; i++)
			has_call |= thread->stack[i] == made->stack[made->depth - 1];
		if (thread->tid == made->tid)
			return !has_call && thread->is_stack_whole;
	}
	return false;
}

uint64_t triggers_see_late_call(struct triggers *triggers, const struct trigger_event *event,
				uint32_t node)
{
	struct reporter *reporter = triggers->reporter;
	struct incident_source source = reporter_source(reporter, event->stacks->tid);
	struct incident_row row = {
		.kind = INCIDENT_SLOW_CALL,
		.trigger = reporter->settings->watches[event->watch].trigger,
		.pid = event->stacks->pid,
		.tid = event->stacks->tid,
		.cpu = event->cpu,
		.is_timed = true,
		.is_unfinished = !event->has_returned,
		.time_ns = event->begin_time - triggers->clock_offset,
		.duration_ns = event->end_time - event->begin_time - event->own_ns,
	};

	source.node = node;
	source.entry_stack = event->is_inherited ? NULL : event->stacks;
	source.found = event->stacks + 1;
	source.stack_count = event->stack_count - 1;
	source.alive_at = event->begin_time;
	source.is_one_call = source.is_on_perf_clock = true;
	source.lists_threads = row.is_unfinished;
	source.watches = (uint16_t)(1U << event->watch);
	source.clock_offset = triggers->clock_offset;
	source.own_ns = event->own_ns;
	source.preempted_ns = event->preempted_ns;
	/* The thread has run on since the call, so its last branches are of something else. */
	source.branches = row.is_unfinished ? source.branches : NULL;
	probed_call_find(&source, &row);
	row.severity = min64(row.duration_ns, SEVERITY_REQUEST - 1);
	if (row.duration_ns <= reporter->settings->watches[event->watch].slow_ns)
		return row.duration_ns;

	struct incident_row *made = reporter_make(reporter, &row, &source);

	if ((made && has_been_left(made)) || !reporter_admit(reporter, row.severity))
		free(made);
	else
		reporter_send(reporter, ROW_INCIDENT, made);
	return row.duration_ns;
}

/* Starts the row for all that is in the log, about the thread that ran last. */
static struct incident_source take_whole_log(const struct triggers *triggers,
					     struct incident_row *row)
{
	const struct call_log *log = &triggers->reporter->log;

	if (log->end > log->first) {
		row->pid = call_log_at(log, log->end - 1)->pid;
		row->tid = call_log_at(log, log->end - 1)->tid;
	}

	const struct task *task = tasks_find(triggers->reporter->stacks->tasks, row->tid);
	struct incident_source source = reporter_source(triggers->reporter, row->tid);

	row->cpu = task && task->ending.traced_until ? task->ending.cpu : NO_CPU;
	row->kind = INCIDENT_REQUEST;
	row->trigger = "request";
	row->severity = SEVERITY_REQUEST;
	row->is_truncated = log->first;
	source.has_all_threads = true;
	return source;
}

void triggers_see_request(struct triggers *triggers, const struct trigger_event *event,
			  uint64_t time)
{
	struct incident_row row = { .pid = event->stack_count ? event->stacks->pid : NO_TASK,
				    .tid = event->stack_count ? event->stacks->tid : NO_TASK };
	struct incident_source source = take_whole_log(triggers, &row);

	source.found = event->stacks;
	source.stack_count = event->stack_count;
	source.alive_at = time;
	source.lists_threads = true;
	if (reporter_admit(triggers->reporter, row.severity))
		send(triggers, &row, &source);
}

void triggers_send_timeline(struct triggers *triggers)
{
	struct incident_row row = { .pid = NO_TASK, .tid = NO_TASK };
	struct incident_source source = take_whole_log(triggers, &row);

	source.adds_all_threads = true;
	source.max_spans = triggers->reporter->settings->timeline.max_spans;
	reporter_send(triggers->reporter, ROW_TIMELINE,
		      reporter_make(triggers->reporter, &row, &source));
}
