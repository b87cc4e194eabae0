/* Real-time scheduling of the agent's own threads. */
#ifndef PORTS_LINUX_OS_REALTIME_H
#define PORTS_LINUX_OS_REALTIME_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* A scheduling policy, such as SCHED_OTHER, and the priority within it. */
struct policy {
	int kind, priority;
};

/* A thread's present policy. Thread zero is the caller, here and below. */
struct policy policy_of(int32_t tid);

/* Returns false if the kernel refuses. Threads that the thread starts do not inherit the policy. */
bool policy_set(int32_t tid, struct policy policy);

/* The highest SCHED_FIFO priority that this process may take; zero if none. Finds out by trying. */
int realtime_top_priority(void);

/* The percentage of a CPU's time that real-time threads get before the kernel runs the others. */
unsigned realtime_percent(void);

/* Whether a sleep can end between two of the kernel's ticks (CONFIG_HIGH_RES_TIMERS). */
bool timers_are_fine(void);

/* Starts a thread with a small stack, which takes no signals. Returns an error number, or zero. */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

#endif
