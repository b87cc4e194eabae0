#include "decode/watch/schedule_log.h"

#include <stdlib.h>

#include "decode/base/bytes.h"

enum { ENTRIES = 8192 };

static const struct schedule_entry *entry_at(const struct schedule_log *log, uint64_t number)
{
	return &log->entries[number % ENTRIES];
}

void schedule_log_add(struct schedule_log *log, const struct schedule_event *event, uint64_t time)
{
	if (!log->entries)
		log->entries = calloc(ENTRIES, sizeof(*log->entries));
	if (!log->entries || event->change == SCHEDULE_LOSS) {
		log->first = log->end;
		return;
	}
	log->entries[log->end++ % ENTRIES] = (struct schedule_entry){ time, *event };
	log->first += log->end - log->first > ENTRIES;
}

void schedule_log_fini(struct schedule_log *log)
{
	free(log->entries);
}

bool schedule_previous_wait(const struct schedule_log *log, int32_t tid, uint64_t since,
			    struct wait *wait)
{
	uint64_t number = wait->first_entry;
	bool may_be_open = number == log->end;

	*wait = (struct wait){ .waker = NO_TASK };
	while (number > log->first) {
		const struct schedule_entry *entry = entry_at(log, --number);
		const struct schedule_event *event = &entry->event;

		if (!wait->in && entry->time < since && !may_be_open)
			return false;
		wait->out = entry->time;
		wait->first_entry = number;
		if (event->change == SCHEDULE_WAKE && event->to == tid) {
			wait->runnable = entry->time;
			wait->waker = event->from;
		} else if (event->change != SCHEDULE_WAKE && event->to == tid) {
			if (entry->time < since)
				return false;
			*wait = (struct wait){ entry->time, 0,          entry->time, number,
					       NO_TASK,     event->cpu, event->cpu };
		} else if (event->change != SCHEDULE_WAKE && event->from == tid) {
			wait->left_cpu = event->cpu;
			wait->cpu = (int16_t)(wait->in ? wait->cpu : event->cpu);
			wait->in = wait->in ? wait->in : entry_at(log, log->end - 1)->time;
			if (event->change == SCHEDULE_PREEMPT)
				wait->runnable = entry->time;
			break;
		}
	}
	wait->runnable = wait->runnable ? wait->runnable : wait->in;
	return wait->in;
}

/* Joins the wait before, if `*run` begins with a preemption. Adds the time between to `*gaps`. */
static bool extend_run(const struct schedule_log *log, int32_t tid, struct wait *run,
		       uint64_t *gaps)
{
	struct wait later = *run;

	if (later.runnable != later.out || !schedule_previous_wait(log, tid, 0, run))
		return false;
	*gaps += later.out - run->in;
	run->in = later.in;
	run->cpu = later.cpu;
	return true;
}

bool schedule_match_wait(const struct schedule_log *log, int32_t tid, uint64_t since,
			 uint64_t length_ns, struct wait *match)
{
	/* An absence also has the kernel's work on either side of the wait. */
	enum { KERNEL_NS = 200000 };
	uint64_t least = KERNEL_NS + length_ns / 8;
	struct wait wait = { .first_entry = log->end };

	match->in = 0;
	while (schedule_previous_wait(log, tid, since - min64(since, KERNEL_NS), &wait)) {
		struct wait run = wait;
		uint64_t gaps = 0;

		do {
			uint64_t miss =
				gaps + (uint64_t)llabs((long long)(run.in - run.out - length_ns));

			if (miss < least) {
				least = miss;
				*match = run;
			}
		} while (gaps < least && run.in - run.out < length_ns &&
			 extend_run(log, tid, &run, &gaps));
	}
	return match->in;
}

struct turn_walk {
	const struct schedule_log *log;
	uint64_t first_entry;
	turn_visitor *visit;
	void *context;
};

static void visit_cpu(const struct turn_walk *walk, int32_t cpu, uint64_t from, uint64_t to)
{
	for (uint64_t number = walk->first_entry; number < walk->log->end && from < to; number++) {
		const struct schedule_entry *entry = entry_at(walk->log, number);

		if (entry->event.change == SCHEDULE_WAKE || entry->event.cpu != cpu ||
		    entry->time <= from)
			continue;
		if (entry->event.from)
			walk->visit(walk->context, &entry->event, from, min64(entry->time, to));
		from = entry->time;
	}
}

void schedule_visit_turns(const struct schedule_log *log, const struct wait *wait,
			  turn_visitor *visit, void *context)
{
	struct turn_walk walk = { log, wait->first_entry, visit, context };
	uint64_t moved = wait->cpu == wait->left_cpu ? wait->in : wait->runnable;

	visit_cpu(&walk, wait->left_cpu, wait->out, moved);
	visit_cpu(&walk, wait->cpu, moved, wait->in);
}

struct own_sum {
	struct tasks *tasks;
	uint64_t since, ns;
};

static void add_own_turn(void *context, const struct schedule_event *end, uint64_t from,
			 uint64_t to)
{
	struct own_sum *sum = context;
	const struct task *process = tasks_find(sum->tasks, end->from_pid);

	if (process && process->is_ignored)
		sum->ns += to - min64(to, max64(from, sum->since));
}

uint64_t schedule_own_ns(const struct schedule_log *log, const struct wait *wait,
			 struct tasks *tasks)
{
	struct own_sum sum = { tasks, wait->runnable, 0 };

	schedule_visit_turns(log, wait, add_own_turn, &sum);
	return sum.ns;
}

uint64_t schedule_own_ns_between(const struct schedule_log *log, int32_t tid, uint64_t since,
				 uint64_t until, struct tasks *tasks)
{
	uint64_t ns = 0;

	for (struct wait wait = { .first_entry = log->end };
	     schedule_previous_wait(log, tid, since, &wait);)
		ns += wait.in <= until ? schedule_own_ns(log, &wait, tasks) : 0;
	return ns;
}

bool schedule_began_with_own(const struct schedule_log *log, struct wait wait, struct tasks *tasks)
{
	wait.in = wait.out + 1;
	wait.cpu = wait.left_cpu;
	return schedule_own_ns(log, &wait, tasks);
}

const struct schedule_event *schedule_find_thread(const struct schedule_log *log, int32_t tid)
{
	for (uint64_t number = log->end; number-- > log->first;) {
		const struct schedule_event *event = &entry_at(log, number)->event;

		if (event->change != SCHEDULE_WAKE && event->from == tid)
			return event;
	}
	return NULL;
}
