/*
 * What a user can ask to be timed, and the rows that answer: latency, time away, and incidents.
 * Unlike other rows these carry their functions' names, so they need no declarations.
 */
#ifndef DECODE_MODEL_TIMING_H
#define DECODE_MODEL_TIMING_H

#include "decode/model/event.h"

enum { MAX_WATCHES = 16 };

/* A function whose calls are timed. See decode/image/function_search.h for its names. */
struct watch_request {
	const char *function;
	const char *trigger; /* as the user wrote it; NULL if no call is an incident */
	uint64_t slow_ns;    /* a call that takes longer is an incident; with 0, each call is */
};

/* The calls of all threads within a time. The latest that the decoder has room for are kept. */
struct timeline_request {
	unsigned max_spans;      /* the longest are kept; 0 if no timeline is wanted */
	uint64_t from_ns, to_ns; /* 0 for the start and the end of the trace */
};

/* All zero, nothing is watched. The strings must outlive the decoder. */
struct timing_settings {
	/* Each request has a row. A function may be in several requests. */
	struct watch_request watches[MAX_WATCHES];
	unsigned watch_count;
	struct watch_request wake_up; /* its `function` is a thread's name, or "" for any */
	bool triggers_on_crash;
	bool triggers_on_request;         /* EVENT_INCIDENT may come, so what runs must be kept */
	unsigned max_incidents;           /* beyond so many, only worse incidents are sent */
	unsigned max_spans;               /* in an incident's timeline; the longest are kept */
	struct timeline_request timeline; /* its time limits incidents too */
	uint64_t timestamp_hz;            /* of timestamps that are not on perf's clock, or 0 */
};

/* Whether anything can become an incident. */
static inline bool timing_has_triggers(const struct timing_settings *settings)
{
	bool has = settings->triggers_on_crash || settings->triggers_on_request ||
		   settings->wake_up.trigger;

	for (unsigned i = 0; i < settings->watch_count; i++)
		has |= settings->watches[i].trigger != NULL;
	return has;
}

/* Whether the decoder must log every call and return. */
static inline bool timing_needs_log(const struct timing_settings *settings)
{
	return timing_has_triggers(settings) || settings->timeline.max_spans;
}

/* The severities of the worst incidents so far. */
struct worst {
	uint64_t *severities; /* room for `limit` */
	unsigned count, limit;
};

/* The least severity that is among the worst, or 0 while there is room. */
uint64_t worst_floor(const struct worst *worst);

/* Adds a severity, in place of the mildest if there is no room. */
void worst_add(struct worst *worst, uint64_t severity);

/* What is known of a watched function. The numbers are part of the recording format. */
enum watch_fact {
	WATCH_FOUND = 1 << 0,  /* an image that ran has it */
	WATCH_IFUNC = 1 << 1,  /* it is an IFUNC whose choices are not known */
	WATCH_PROBED = 1 << 2, /* probes have timed it */
	WATCH_MISSED = 1 << 3, /* calls may have gone unseen before those were in */
};

struct call_counts {
	uint64_t traced_entries;         /* of calls that probes did not see */
	uint64_t probed_entries, probed; /* the latter have ended, and have no instructions */
	unsigned facts;                  /* enum watch_fact */
};

/* The calls of one watched function since the last such row. */
struct latency_row {
	const char *name;
	uint64_t cut; /* calls whose start or end was not traced; they are in no histogram */
	/* The last has every whole call that was decoded. The others may lack some of those. */
	const struct histogram *ns, *cycles, *instructions;
	struct call_counts counts;
};

/* Why a thread ran no traced code. The numbers are part of the recording format. */
enum away_kind {
	AWAY_NOT,
	AWAY_SYSTEM_CALL, /* with any sleep in it */
	AWAY_INTERRUPT,
	AWAY_FAULT,
	AWAY_PREEMPTED, /* an interrupt after which others ran */
	AWAY_KINDS
};

_Static_assert(AWAY_NOT == 0, "the reasons for being away are those after it");

struct named_function {
	const char *name;  /* "" if no symbol covers it */
	const char *image; /* its path; "" for code that could not be read */
	struct build_id build_id;
	uint64_t start;
};

/* Writes the name; without one "libc.so.6+0x1a40", or "[unknown]" with no image. Returns `text`. */
const char *named_function_label(char *text, size_t size, const struct named_function *function);

/* The function's id, as in other rows; FUNCTION_UNKNOWN if it has no image. */
uint64_t named_function_id(const struct named_function *function);

/* Time away from traced code, by the place where threads left it. Rows add up. */
struct away_row {
	struct named_function function;
	enum away_kind kind;
	uint64_t count, ns;
};

struct incident_function {
	struct named_function function;
	uint64_t instructions, cycles, calls; /* its own; all 0 if it is only referred to */
};

/* A call, or with `away` a time away within the function's call. */
struct incident_span {
	uint64_t begin_ns, end_ns; /* from the incident's `time_ns` */
	int32_t tid;
	uint16_t function, depth; /* spans of one thread nest; the outermost are at depth 0 */
	uint8_t away;             /* enum away_kind */
	bool began_earlier, ends_later;
	uint32_t
		order; /* in which they began, by which the decoder sorts them; readers ignore it */
};

struct incident_branch {
	uint16_t from_function, to_function; /* the latter is NO_INCIDENT_FUNCTION if unreadable */
	uint8_t kind;                        /* enum branch_kind */
	uint64_t from, to; /* in their images; `to` is the run-time address if it is unreadable */
};

enum { NO_INCIDENT_FUNCTION = UINT16_MAX, INCIDENT_MAX_BRANCHES = 32 };

/* Why an incident has a thread. The numbers are part of the recording format. */
enum thread_role {
	THREAD_OF_PROCESS = 1 << 0,
	THREAD_MEANWHILE = 1 << 1, /* it had the CPU while the incident's thread was away */
	THREAD_WAKER = 1 << 2, /* it ended that thread's longest wait; thread 0 is an interrupt */
};

enum { INCIDENT_MAX_THREADS = 64, THREAD_MAX_DEPTH = 48, THREAD_MAX_CALLS = 8 };

struct incident_thread {
	uint64_t ns; /* for which it had the CPU meanwhile */
	int32_t pid, tid;
	char comm[COMM_SIZE];
	uint8_t roles; /* enum thread_role */
	bool is_stack_whole;
	uint8_t depth, call_count;
	uint16_t stack[THREAD_MAX_DEPTH]; /* outermost first */
	uint16_t calls[THREAD_MAX_CALLS]; /* the last that it made, oldest first */
};

enum incident_kind { INCIDENT_SLOW_CALL, INCIDENT_CALL, INCIDENT_CRASH, INCIDENT_REQUEST };

/* What led up to a trigger: for a slow call that call, and otherwise all that was still kept. */
struct incident_row {
	enum incident_kind kind;
	const char *trigger;
	int32_t pid, tid, cpu;
	const char *comm; /* the thread's name */
	int signal;       /* of a crash; 0 if unknown */
	/* A reader keeps the `limit` incidents of the highest severity, the earlier of equals. */
	uint64_t severity;
	unsigned limit;
	bool is_timed; /* otherwise "nanoseconds" here are cycles, or failing that instructions */
	bool is_truncated;  /* the trace lacks its start, or has gaps */
	bool is_unfinished; /* a slow call that had yet to return */
	bool is_wake_up;    /* and no call, though its kind is that of a slow one */
	uint32_t gaps;
	uint64_t time_ns, duration_ns, away_ns[AWAY_KINDS];
	uint64_t instructions, cycles;
	uint64_t omitted_spans;
	const struct incident_function *functions; /* the lists below hold indexes into this */
	const uint16_t *stack;                     /* at the trigger, outermost first */
	const struct incident_span *spans;         /* by their beginning, the outer of two first */
	const struct incident_branch *branches;    /* the last taken, oldest first */
	const struct incident_thread *threads;     /* those that had the CPU longest first */
	uint32_t function_count, depth, span_count, branch_count, thread_count;
	bool is_stack_whole;
};

/* Returns a copy with all that it points to, for free(); or NULL if memory is short. */
struct incident_row *incident_copy(const struct incident_row *row);

#endif
