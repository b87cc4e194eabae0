/* What an incident or a timeline is made from. */
#ifndef DECODE_WATCH_INCIDENT_SOURCE_H
#define DECODE_WATCH_INCIDENT_SOURCE_H

#include "decode/stack/stacks.h"
#include "decode/watch/branch_history.h"
#include "decode/watch/call_log.h"
#include "decode/watch/descent.h"
#include "decode/watch/schedule_log.h"

/* By how much a time in the trace may miss perf's clock, once `clock_offset` is added. */
enum { CLOCK_ERROR_NS = 60000 };

struct incident_source {
	struct stacks *stacks;
	struct tags *tags;
	const struct call_log *log;
	const struct schedule_log *schedule;
	const struct descent *descent;
	const struct branch_history *branches; /* or NULL */
	unsigned max_spans;

	uint32_t node;                    /* the stack at the trigger, or 0 */
	const struct thread_stack *found; /* stacks that were not traced */
	unsigned stack_count;
	uint64_t alive_at;     /* a time on perf's clock, at the trigger or just before */
	bool has_all_threads;  /* in the timeline, and not only the row's */
	bool adds_all_threads; /* in the sums too */
	bool lists_threads;    /* of the process, each with its stack */

	/* The row has its time, and is of the thread's entries from `first` up to `end`. */
	bool is_one_call;
	uint64_t first, end;
	bool has_start, has_end; /* the first of those begins the call; the last ends it */
	uint16_t watches;        /* that match the function, if probes have timed it */
	const struct thread_stack *entry_stack; /* by those probes, in place of `node` */
	bool is_on_perf_clock;                  /* once `clock_offset` is added to its time */
	uint64_t clock_offset;
	uint64_t own_ns;       /* that coretap took, beyond the row's duration */
	uint64_t preempted_ns; /* by the probes, which know it even if the schedule's log has lost
				  it */
};

/* Names a function. The strings last until the functions are next compacted. */
struct named_function named_function_of(const struct functions *functions, uint32_t number);

#endif
