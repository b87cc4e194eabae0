/* The processes that are running now, their threads and their code, from /proc. */
#ifndef PORTS_LINUX_OS_PROCFS_H
#define PORTS_LINUX_OS_PROCFS_H

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

#include "decode/model/event.h"

/* Some processes with all their descendants but coretap; with no roots, every process. */
struct process_set {
	const int32_t *roots;
	size_t count;
	bool is_lone; /* there is one root, and it is known to have no child */
};

/* A walk over the threads of a process set. Each process comes whole, its main thread first. */
struct thread_walk {
	const struct process_set *set;
	DIR *processes, *threads;
	int32_t pid, tid;
};

/* The set must last until thread_walk_end(). Threads that start meanwhile may be missed. */
void thread_walk_begin(struct thread_walk *walk, const struct process_set *set);

/* Begins a walk over the agent's own threads. */
void thread_walk_begin_own(struct thread_walk *walk);

/* Sets `pid` and `tid` to the next thread, or returns false at the end. */
bool thread_walk_next(struct thread_walk *walk);

/* Closes what the walk has open, whether or not it came to the end. */
void thread_walk_end(struct thread_walk *walk);

/* A walk over one process's executable mappings. */
struct map_walk {
	FILE *file;
	struct mapping_event mapping;
	char line[PATH_MAX + 128];
};

/* If the mappings are not readable, `file` is NULL, errno says why, and the walk is empty. */
void map_walk_begin(struct map_walk *walk, int32_t pid);

/* Sets `mapping`, whose path lasts until the next call, or returns false at the end. */
bool map_walk_next(struct map_walk *walk);

/* Closes the file. */
void map_walk_end(struct map_walk *walk);

/*
 * Makes a mapping read the same from /proc as from perf. The 32-bit and the 64-bit vdso share a
 * name, so their widths stand in for inodes.
 */
void mapping_identify(struct mapping_event *mapping);

/* False once the process has exited, even if nobody has waited for it. */
bool process_is_running(int32_t pid);

/*
 * The number under which /proc shows a process's memory and files: its own, or another thread's if
 * the main one has exited.
 */
int32_t process_folder(int32_t pid);

/* Whether a thread is on a CPU, or waiting for one. */
bool thread_is_runnable(int32_t tid);

/* False once the thread has exited, even as a zombie. */
bool thread_is_alive(int32_t tid);

/* Whether the signal is in the thread's mask. */
bool thread_blocks(int32_t tid, int signal);

/* The thread that is attached to it with ptrace; zero if there is none. */
int32_t thread_tracer(int32_t tid);

/* Whether the agent's numbers for threads differ from the kernel's, as in a container. */
bool agent_has_own_pid_namespace(void);

/* The process to which a thread belongs; NO_TASK if there is no such thread. */
int32_t process_of_thread(int32_t tid);

/* Delivers the set's threads and mappings, as of `time`. Warns if some are not readable. */
void procfs_describe(const struct process_set *set, uint64_t time, struct event_consumer *consumer);

#endif
