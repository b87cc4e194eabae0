/*
 * Threads, processes and their executable mappings, as sideband describes them.
 *
 * Trace arrives after the sideband that it needs, so nothing is forgotten at exit or exec. When a
 * table is full, what goes first is what can no longer run: processes that have exited, then
 * mappings that exec replaced. Only after those does the least recently active task go.
 */
#ifndef DECODE_TASK_TASKS_H
#define DECODE_TASK_TASKS_H

#include "decode/image/images.h"
#include "decode/task/thread_stacks.h"

struct mapping {
	struct extent extent;
	uint64_t map_time;
	uint64_t exec_time; /* of the program that mapped it, which identifies that program */
	uint32_t next;      /* older mappings of the process */
	int16_t cpu;
	uint16_t image;
	uint8_t spaces;
	bool is_preview;
	bool is_ignored_program; /* the executable of a program that is out of scope */
	bool is_replacement;     /* of other code at its address; see replacements.h */
	bool has_run;
};

/* How far one chunk of a process's trace has come through its replacements. */
struct turns {
	uint64_t chunk;
	uint64_t reached; /* the map_time of the latest replacement that is in force; or zero */
	bool has_closed_file, has_run_latest;
	bool has_spare_call; /* it has mapped a file since, with no replacement left to reach */
	bool is_guessing;
};

/* Which of a process's mappings are in force. Equal sets resolve all addresses alike. */
struct mapping_set {
	uint64_t exec_time;
	uint64_t cutoff; /* the map_time of the newest mapping that is in force */
};

/* How a thread's trace has ended so far. decode/watch keeps this, to recognise a crash. */
struct ending {
	uint64_t traced_until; /* the end of the chunk that has it */
	uint64_t pc;           /* where it entered the kernel; 0 if it has come back since */
	uint32_t epoch;        /* as in a parked stack */
	int32_t cpu;
	bool may_be_fatal; /* it ended with a fault, or with raising a signal */
};

struct task {
	int32_t tid, pid;
	uint32_t next; /* in its hash chain, or the free list */
	bool is_used, has_exited, is_ignored;
	uint64_t last_active;
	char comm[COMM_SIZE], comm_before_exec[COMM_SIZE];
	struct thread_stacks stacks;
	bool is_new, has_forked; /* it has run no user code since its fork; it has made others */
	int32_t creator;
	uint64_t fork_time, exit_time;
	struct ending ending;
	struct thread_sink last_sink;
	/* The rest is about a process, and is kept in the task whose tid is the pid. */
	bool has_ended;           /* by a crash that has been told of, or by asking to exit */
	bool may_patch;           /* its present program has had a file's code writable */
	bool has_ignored_program; /* among its mappings, now or earlier */
	uint32_t mappings;
	uint32_t tag; /* names `tagged_set` in caches */
	struct mapping_set tagged_set;
	struct mapping_set latest;
	uint64_t resumed_in,
		resumed_at; /* the program and the address where its trace last resumed */
	uint64_t reached; /* exec_time of a program that chunk `reached_in` has been seen to run */
	uint64_t reached_in;
	uint64_t replaced_time; /* the map_time of its newest replacement */
	struct turns turns;
	bool maps_files; /* by its trace; assumed of one that was there before the trace began */
};

enum { MAX_IGNORED_PROGRAMS = 2 };

struct tasks {
	struct task *slots; /* slot 0 is never used */
	uint32_t *buckets;
	uint32_t capacity, end, free, bucket_mask;
	struct mapping *mappings; /* nor is mapping 0 */
	uint32_t mapping_capacity, mapping_end, free_mapping;
	struct task kernel;   /* its mappings are seen by all */
	bool has_dumps;       /* some of them depend on the CPU or the security state */
	bool ignores_unnamed; /* only the processes in the table are in scope */
	char ignored_programs[MAX_IGNORED_PROGRAMS][COMM_SIZE]; /* their files' names, or empty */
	bool follows_only_clients; /* those programs are in scope, and nothing else is */
	uint64_t client_entries;   /* times that a thread has been found in one of them */
	uint64_t guessed_turns;    /* in this chunk; see replacements.h */
	uint64_t clock;
	struct images *images;
};

/*
 * Reserves `bytes` for tasks and mappings. `images` must outlive them. Returns -1 if memory is
 * short; they need tasks_fini() either way.
 */
int tasks_init(struct tasks *tasks, size_t bytes, struct images *images);

/* Frees the tables. Also takes tasks that are all zero. */
void tasks_fini(struct tasks *tasks);

/* Returns NULL for a thread that sideband has not named. Pointers lapse at the next change. */
struct task *tasks_find(struct tasks *tasks, int32_t tid);

/* Returns the thread, making it if it is new, which may evict others. Never NULL. */
struct task *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid);

/* Names a thread. After an exec, mappings from `time` on belong to the new program. */
void tasks_comm(struct tasks *tasks, const struct task_event *event, uint64_t time);

/* Adds a thread with its creator's name. A new process gets a copy of its parent's mappings. */
void tasks_fork(struct tasks *tasks, const struct task_event *event, uint64_t time);

/* Marks a thread as one of the first to evict. Its trace may still be to come. */
void tasks_exit(struct tasks *tasks, const struct task_event *event, uint64_t time);

/*
 * Adds a mapping of `image`, a number from images_intern(), made at `time`. It may evict others,
 * and counts that as loss. If it makes a file's code writable, it warns and tells the audit.
 */
void tasks_map(struct tasks *tasks, const struct mapping_event *event, uint32_t image,
	       uint64_t time);

/* Whether `newer` puts other code where `older` had some, in the same program. */
bool mapping_displaces(const struct mapping *newer, const struct mapping *older);

/* Takes an EVENT_IGNORE. A program's name holds for the mappings that are added from now on. */
void tasks_ignore(struct tasks *tasks, const struct task_event *event);

/* Forgets some tasks or mappings by the rule above, so that images may fall out of use. */
void tasks_make_room(struct tasks *tasks);

#endif
