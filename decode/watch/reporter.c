#include "decode/watch/reporter.h"

#include <stdlib.h>

#include "decode/stack/parking.h"

int reporter_init(struct reporter *reporter, size_t log_bytes)
{
	struct call_log *log = &reporter->log;
	unsigned limit = reporter->settings->max_incidents;

	if (!timing_needs_log(reporter->settings))
		return 0;
	for (log->capacity = 1; 2 * log->capacity * sizeof(*log->entries) <= log_bytes;)
		log->capacity *= 2;
	log->entries = calloc(log->capacity, sizeof(*log->entries));
	reporter->histories = calloc(1, sizeof(*reporter->histories));
	reporter->worst = (struct worst){ calloc((size_t)limit + 1, sizeof(uint64_t)), 0, limit };
	return log->entries && reporter->histories && reporter->worst.severities ? 0 : -1;
}

void reporter_fini(struct reporter *reporter)
{
	free(reporter->log.entries);
	free(reporter->histories);
	free(reporter->worst.severities);
	schedule_log_fini(&reporter->schedule);
}

/* A log whose first entry is not number 0 has lost its start. */
void reporter_forget(struct reporter *reporter)
{
	reporter->log.first = ++reporter->log.end;
	if (reporter->histories)
		memset(reporter->histories, 0, sizeof(*reporter->histories));
}

struct branch_history *reporter_history(struct reporter *reporter, struct cpu_stack *cpu)
{
	struct branch_history *history = branch_history_of(reporter->histories, cpu->thread.tid);

	branch_history_absorb(history, reporter->counters, &watched_cpu_of(cpu)->recent);
	return history;
}

bool reporter_admit(struct reporter *reporter, uint64_t severity)
{
	struct worst *worst = &reporter->worst;
	uint64_t floor = worst_floor(worst);

	if (worst->count == worst->limit) {
		diagnostics_lose(reporter->stacks->diagnostics, LOSS_DROPPED_INCIDENTS, 1);
		if (!worst->limit || severity < floor + (severity < SEVERITY_REQUEST) ||
		    (reporter->sent_since_flush >= 2 * worst->limit &&
		     severity < floor + floor / 32))
			return false;
		reporter->sent_since_flush++;
	}
	worst_add(worst, severity);
	return true;
}

struct incident_source reporter_source(struct reporter *reporter, int32_t tid)
{
	const struct task *task = tasks_find(reporter->stacks->tasks, tid);

	return (struct incident_source){
		.stacks = reporter->stacks,
		.tags = reporter->tags,
		.log = &reporter->log,
		.schedule = &reporter->schedule,
		.descent = &reporter->descent,
		.branches = branch_history_of(reporter->histories, tid),
		.max_spans = reporter->settings->max_spans,
		.node = task ? parking_last_node(reporter->stacks, task) : 0,
	};
}

struct incident_row *reporter_make(struct reporter *reporter, struct incident_row *row,
				   const struct incident_source *source)
{
	const struct task *task = tasks_find(reporter->stacks->tasks, row->tid);

	row->comm = task ? task->comm : "";
	row->limit = reporter->settings->max_incidents;
	for (const struct cpu_stack *cpu = reporter->stacks->first; cpu; cpu = cpu->next)
		row->is_timed |= cpu->stopwatch.has_stamp;
	return incident_make(row, source);
}

void reporter_send(struct reporter *reporter, enum row_type type, struct incident_row *made)
{
	struct diagnostics *diagnostics = reporter->stacks->diagnostics;

	if (made)
		diagnostics->consumer->put(diagnostics->consumer,
					   &(struct row){ .type = type, .incident = made });
	else
		diagnostics_lose(diagnostics, LOSS_DROPPED_INCIDENTS, 1);
	free(made);
}
