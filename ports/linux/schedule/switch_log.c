#include "ports/linux/schedule/switch_log.h"

#include <string.h>
#include <sys/mman.h>

#include "ports/perf/record.h"

/* A switch leaves a record as one thread goes out, and another as the next comes in. */
struct log_record {
	struct perf_event_header header;
	int32_t other_pid, other_tid; /* the next thread or the previous; not of a signal */
	int32_t pid, tid;
	uint64_t time;
};

/* The kernel may be overwriting so many of the oldest records. */
enum { UNSAFE_RECORDS = 8 };

/* A signal was waiting if it is delivered within this part of the time that the visit took. */
enum { PROMPTNESS = 4 };

void switch_log_open(struct switch_log *log, int32_t cpu, struct tracepoint signals)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = PERF_ATTR_SIZE_VER5,
					.config = PERF_COUNT_SW_DUMMY,
					.sample_period = 1,
					.sample_type = SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME,
					.sample_id_all = true,
					.context_switch = true };

	if (event_list_add(&log->events, &attr, NO_TASK, cpu))
		return;
	log->page = kernel.map_event(log->events.fds[0], 2 * page_size(), 0, false);
	attr.type = PERF_TYPE_TRACEPOINT;
	attr.config = signals.id;
	attr.context_switch = false;
	if (signals.id && !event_list_add(&log->events, &attr, NO_TASK, cpu))
		kernel.control_event(log->events.fds[1], PERF_EVENT_IOC_SET_OUTPUT,
				     (uintptr_t)log->events.fds[0]);
}

void switch_log_close(struct switch_log *log)
{
	if (log->page)
		munmap(log->page, 2 * page_size());
	log->page = NULL;
	event_list_close(&log->events);
}

/* Positions are in bytes, of which a 32-bit kernel keeps only the low half. */
static uint32_t head_of(const struct switch_log *log)
{
	return (uint32_t)__atomic_load_n(&log->page->data_head, __ATOMIC_ACQUIRE);
}

/* Counts from the mark. A record that is yet to come, or may have been overwritten, is all zero. */
static struct log_record record_at(const struct switch_log *log, int index)
{
	uint32_t size = (uint32_t)page_size();
	uint32_t position = log->mark + (uint32_t)index * (uint32_t)sizeof(struct log_record);
	struct log_record record = { 0 };

	if (log->page && head_of(log) - position - 1 < size - UNSAFE_RECORDS * sizeof(record))
		memcpy(&record, (const char *)log->page + size + position % size, sizeof(record));
	return record;
}

bool switch_log_mark(struct switch_log *log, int32_t own_tid)
{
	log->mark = log->page ? head_of(log) : 0;
	return record_at(log, -1).tid == own_tid;
}

struct upset switch_log_upset(const struct switch_log *log)
{
	struct log_record arrival = record_at(log, -1), departure = record_at(log, 0);
	struct log_record next = record_at(log, 2);
	uint64_t resumed = record_at(log, 1).time;
	bool has_signal = next.header.type == PERF_RECORD_SAMPLE &&
			  next.time - resumed < (resumed - arrival.time) / PROMPTNESS;

	/* A thread that has preempted the visitor has not waited for it. */
	if (!resumed || (departure.header.misc & MISC_SWITCH_PREEMPT))
		return (struct upset){ 0 };
	if (departure.other_tid != arrival.other_tid)
		return (struct upset){ departure.other_pid, arrival.other_pid, arrival.other_tid,
				       !(record_at(log, -2).header.misc & MISC_SWITCH_PREEMPT) };
	return (struct upset){ .waiter_pid = has_signal ? departure.other_pid : 0 };
}
