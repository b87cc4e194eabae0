/* Makes incidents of calls, of late wake-ups, and on request. Crashes are in crashes.h. */
#ifndef DECODE_WATCH_TRIGGERS_H
#define DECODE_WATCH_TRIGGERS_H

#include "decode/watch/open_calls.h"
#include "decode/watch/reporter.h"

/* All zero but for the first two members at first. */
struct triggers {
	struct reporter *reporter;
	const struct trace_clocks *clocks;
	bool has_estimated; /* a call's time, which is warned of once */
	/* perf's clock less the trace's, a few microseconds too high; and when that was seen. */
	uint64_t clock_offset, offset_time;
};

/* The CPU's thread has just entered a function that `watches` match. */
void triggers_see_call(struct triggers *triggers, struct cpu_stack *cpu, uint16_t watches);

/* A call has ended and its time is final, or a gap has cut it. */
void triggers_see_return(struct triggers *triggers, struct cpu_stack *cpu,
			 const struct open_call *call);

/* A chunk that ends at `time` has been decoded. Call this and the rest between chunks. */
void triggers_see_chunk_end(struct triggers *triggers, uint64_t time);

/* Takes an EVENT_SCHEDULE. */
void triggers_see_schedule(struct triggers *triggers, const struct schedule_event *event,
			   uint64_t time);

/*
 * Takes an EVENT_INCIDENT for a late call, and returns its duration without coretap's own time. One
 * that probes inherited has `node` for its stack.
 */
uint64_t triggers_see_late_call(struct triggers *triggers, const struct trigger_event *event,
				uint32_t node);

/* Takes one for a request. */
void triggers_see_request(struct triggers *triggers, const struct trigger_event *event,
			  uint64_t time);

/* Sends all threads' calls that are still in the log as a ROW_TIMELINE. No limit applies. */
void triggers_send_timeline(struct triggers *triggers);

#endif
