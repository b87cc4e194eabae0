/*
 * The latest context switches and signals on one CPU, from which the strobe learns what its own
 * visit there did to the target (see fairness.h).
 */
#ifndef PORTS_LINUX_SCHEDULE_SWITCH_LOG_H
#define PORTS_LINUX_SCHEDULE_SWITCH_LOG_H

#include "ports/linux/os/tracefs.h"
#include "ports/linux/tracing/fairness.h"

/* All zero is closed, and a closed log has seen nothing. */
struct switch_log {
	struct event_list events;
	struct perf_event_mmap_page *page;
	uint32_t mark; /* the position of the first record after switch_log_mark() */
};

/*
 * Needs leave to trace whole CPUs. `signals` is the tracepoint signal_deliver, if there is one.
 * After a failure the log sees nothing, and must still be closed.
 */
void switch_log_open(struct switch_log *log, int32_t cpu, struct tracepoint signals);

/* Accepts a log that is closed. */
void switch_log_close(struct switch_log *log);

/*
 * For a thread that runs on the log's CPU, and is about to sleep. Returns false if the log has not
 * seen that thread arrive, as when the CPU has been offline since the log was opened.
 */
bool switch_log_mark(struct switch_log *log, int32_t own_tid);

/* Finds what that thread's sleep has shown so far. Any thread may ask. */
struct upset switch_log_upset(const struct switch_log *log);

#endif
