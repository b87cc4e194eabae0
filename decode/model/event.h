/*
 * What every source gives the decoder, live or from a file: a description of the tracers, then
 * chunks of trace and the sideband events that explain them.
 *
 * Times are nanoseconds on perf's clock; a source without a clock counts upwards instead, or leaves
 * them zero. Send sideband in time order, and before the chunks that it explains. Pointers in an
 * event need only last until it has been delivered.
 */
#ifndef DECODE_MODEL_EVENT_H
#define DECODE_MODEL_EVENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "decode/base/error.h"
#include "decode/model/coverage.h"
#include "decode/model/histogram.h"
#include "decode/model/loss.h"

enum {
	NO_CPU = -1,
	NO_TASK = -1,    /* as a mapping's pid: the kernel, which every process sees */
	MAX_CPUS = 4096, /* CPU numbers are below this */
	BUILD_ID_MAX = 20,
	COMM_SIZE = 16,
};

enum trace_protocol { PROTOCOL_ETM3, PROTOCOL_PTM, PROTOCOL_ETM4, PROTOCOL_ETE };
enum core_profile { CORE_PROFILE_A, CORE_PROFILE_R, CORE_PROFILE_M };

/* One CPU's tracer. Sending a CPU again replaces its description. */
struct tracer {
	int32_t cpu;
	enum trace_protocol protocol;
	enum core_profile profile;
	uint32_t config;       /* TRCCONFIGR, or ETMCR */
	uint32_t idr[14];      /* TRCIDR0-13; for ETMv3 and PTM, idr[0] is ETMIDR */
	uint32_t ccer;         /* ETMv3 and PTM */
	uint32_t devarch;      /* ETE */
	bool counts_perf_time; /* ts_source is 1, so that struct trace_clock applies */
};

/* Says that a CPU's trace reaches `sink` under `id`. Sink 0 stands for every sink not named. */
struct trace_route {
	int32_t cpu;
	uint32_t sink;
	uint8_t id;
};

/* perf's conversion from counter ticks to nanoseconds (TIME_CONV, or the ring's first page). */
struct trace_clock {
	uint64_t zero, mult, shift;
	uint64_t cycles, mask; /* mask is zero unless the counter is short */
};

/* As measured, each in a second; zero if unknown. */
struct clock_rates {
	uint64_t ticks;  /* of the timestamp generator */
	uint64_t cycles; /* of a core; given only if the generator is off */
};

/* An ELF file's build ID, or for a file that has none, the fingerprint of its code. */
struct build_id {
	uint8_t size; /* zero if unknown */
	uint8_t bytes[BUILD_ID_MAX];
};

enum mapping_kind {
	MAPPING_FILE,   /* an ELF file, or anonymous code if the path names no file */
	MAPPING_KERNEL, /* the kernel's text; `offset` is the run-time address of `anchor` */
	MAPPING_MODULE, /* a kernel module's text */
	MAPPING_DUMP,   /* raw memory; `path` is a file on this machine */
	MAPPING_ELF,    /* an ELF file on this machine, its addresses moved up by `offset` */
};

/* Whether a mapping of this kind holds the kernel's text or a module's. */
static inline bool mapping_is_kernel(enum mapping_kind kind)
{
	return kind == MAPPING_KERNEL || kind == MAPPING_MODULE;
}

/* Which security states and exception levels see a dump. Zero means all. */
enum { SPACE_SECURE = 1, SPACE_NONSECURE = 2, SPACE_HYPERVISOR = 4, SPACE_MONITOR = 8 };

/* Stands for the mtime of a file that has been written since it was mapped. */
enum { LOST_MTIME = 1 };

#define VDSO_PATH "[vdso]"

/* Executable memory. */
struct mapping_event {
	int32_t pid;
	enum mapping_kind kind;
	uint64_t start, size, offset;
	const char *path;   /* as the board knows it */
	const char *anchor; /* MAPPING_KERNEL: a symbol, such as "_text" */
	struct build_id build_id;
	uint64_t inode;       /* zero if unknown; tells a replaced file from its predecessor */
	uint64_t modified_ns; /* the file's mtime then, or LOST_MTIME; zero if unknown */
	int32_t cpu;          /* MAPPING_DUMP: the CPU that sees it, or NO_CPU for all */
	uint8_t spaces;       /* MAPPING_DUMP: SPACE_ flags */
	bool is_writable;
	bool is_preview; /* read ahead of its place in the input; used only if nothing else fits */
};

struct task_event {
	int32_t pid, tid;
	int32_t parent_pid, parent_tid; /* EVENT_FORK */
	int32_t cpu;                    /* EVENT_SWITCH: where `tid` runs from now on */
	bool is_cpu_wide;               /* EVENT_SWITCH: the CPU is traced whichever thread runs */
	bool is_exec;                   /* EVENT_COMM */
	char comm[COMM_SIZE];           /* EVENT_COMM and EVENT_IGNORE; terminated */
};

/* Trace that was collected without a break: one AUX record, or one read of a sink. */
struct chunk {
	int32_t cpu;         /* whose buffer held it, or NO_CPU; frames may hold any CPU's trace */
	int32_t pid, tid;    /* the thread that it belongs to if nothing else says, or NO_TASK */
	bool is_formatted;   /* CoreSight frames, not one tracer's bare bytes */
	bool is_timed;       /* the event's time and `begin_time` are real nanoseconds */
	uint64_t begin_time; /* no trace in it is older; the event's time is its end */
	uint64_t held_ns;    /* for how long coretap has held the target since the last chunk */
	uint64_t size;
	/* With none of these three, as in most files, the decoder checks for gaps by itself. */
	bool is_continuous; /* nothing in scope ran untraced since the chunks before it */
	bool follows_gap;   /* something may have, on any CPU */
	bool precedes_gap;  /* tracing stopped by itself at its end, as when a buffer fills */
	/*
	 * The chunk is the flight recorder's, so nothing in it is counted. Such chunks come in a
	 * row, and may repeat earlier trace.
	 */
	bool is_for_trigger;
	bool is_recorded; /* it is counted, and the recorder gives it again if a trigger needs it */
	/*
	 * The bytes: in memory if pieces[0] is set (two pieces if a ring wrapped), else in a file.
	 */
	const uint8_t *pieces[2];
	size_t first_piece_size;
	int fd;
	uint64_t file_offset;
};

enum { THREAD_STACK_FRAMES = 128 };

/* Where a thread stood in user space, by the kernel or by its memory, and then its callers. */
struct thread_stack {
	int32_t pid, tid;
	uint32_t count;
	uint64_t link; /* the link register, or 0 if unknown */
	uint64_t addresses[THREAD_STACK_FRAMES];
};

enum trigger_cause { TRIGGER_REQUEST, TRIGGER_CRASH, TRIGGER_LATE_CALL };

/* Makes an incident of the trace so far. */
struct trigger_event {
	enum trigger_cause cause;
	int32_t pid; /* of a crash */
	int signal;  /* likewise
		      */
	/* Of the threads that are blocked. A late call's own, at its entry, comes before those. */
	const struct thread_stack *stacks;
	unsigned stack_count;
	/* The rest are of a late call. */
	unsigned watch;
	int32_t cpu;
	bool has_returned;
	bool is_inherited; /* it may not be late; it began before `begin_time`, when probes took
			      over */
	uint64_t begin_time, end_time;
	uint64_t own_ns;       /* the part of that time which was coretap's */
	uint64_t preempted_ns; /* and the part for which others had taken its CPU */
};

/* A thread gets a signal that kills with a core dump, unless it has a handler. */
struct signal_event {
	int number; /* 0 says that all such signals will be told of */
	int32_t cpu;
	bool is_fatal; /* it has no handler */
	bool is_sent;  /* by a process, and not for a fault */
	const struct thread_stack *stack;
};

enum schedule_change {
	SCHEDULE_BLOCK,   /* `from` sleeps, and `to` gets the CPU */
	SCHEDULE_PREEMPT, /* `to` gets the CPU, and `from` waits for it */
	SCHEDULE_WAKE,    /* `from` wakes `to`; 0 is an interrupt */
	SCHEDULE_LOSS,    /* some of these events are missing */
};

/* What the scheduler does on any CPU, to any thread. Thread 0 idles. */
struct schedule_event {
	int32_t from_pid, from, to;
	int16_t cpu;
	uint8_t change;            /* enum schedule_change */
	char from_comm[COMM_SIZE]; /* of a switch; terminated */
};

/* The calls of one watched function that probes have seen. */
struct probed_calls {
	uint64_t begun, ended;
	uint64_t dropped;    /* late ones that were not among the worst */
	struct histogram ns; /* of the ended ones, but for those that coretap disturbed too much */
};

/* Probes time these watched functions from here on, and the decoder times the others. */
struct probe_event {
	uint16_t watches; /* a bit for each request */
	uint16_t missed;  /* of those: some calls may have come before a file had its probes */
	bool inherits; /* they began before the trace broke off, so will see its open calls return
			*/
	const struct probed_calls *calls; /* by request, since the last such event; or NULL */
};

/* Where a thread was, and then the return addresses in its frame records, from the innermost. */
struct address_chain {
	const uint8_t *addresses; /* 64 bits each, perhaps not aligned */
	uint32_t count;
	uint64_t link; /* the link register, or 0 */
	/* May be NULL: the stack, from its pointer up. The chain of 32-bit code has one address. */
	const uint8_t *copy;
	uint32_t copy_size;
	/* Beside a copy. 32-bit code has two frame pointers: r7 in the lower half, and r11. */
	uint64_t stack_pointer, frame_pointer;
};

/* A stack sample, taken by an interrupt while the thread was being traced. */
struct stack_event {
	int32_t pid, tid, cpu; /* the CPU may be NO_CPU */
	struct address_chain kernel, user;
};

enum event_type {
	EVENT_TRACER,
	EVENT_ROUTE,
	EVENT_CLOCK,
	EVENT_TICK_RATE, /* measured, for timestamps that are not on perf's clock */
	EVENT_MAPPING,
	EVENT_COMM,
	EVENT_FORK,
	EVENT_EXIT,
	EVENT_SWITCH,
	EVENT_TRACER_START, /* that of `task.cpu` */
	/*
	 * Leave out process `task.pid`; with NO_TASK, every thread that no event has named. Unless
	 * `task.comm` is empty, also leave out each program whose file has that name.
	 */
	EVENT_IGNORE,
	EVENT_INCIDENT,
	EVENT_SIGNAL,
	EVENT_SCHEDULE,
	EVENT_PROBES,
	EVENT_STACK,
	EVENT_CHUNK,
	EVENT_BARRIER, /* a live source has read all its sinks once more */
	EVENT_LOSS,
	EVENT_WARNING,
	EVENT_COVERAGE, /* since the last such event */
};

struct event {
	enum event_type type;
	uint64_t time;
	union {
		struct tracer tracer;
		struct trace_route route;
		struct trace_clock clock;
		struct clock_rates rates;
		struct mapping_event mapping;
		struct task_event task;
		struct trigger_event trigger;
		struct signal_event signal;
		struct schedule_event schedule;
		struct probe_event probes;
		struct stack_event stack;
		struct chunk chunk;
		struct {
			enum loss_cause cause;
			uint64_t amount;
		} loss;
		struct coverage coverage;
		struct warning warning; /* repeats are shown once */
	};
};

/* Where a source sends its events. Delivery cannot fail: what goes wrong is counted as loss. */
struct event_consumer {
	void (*deliver)(struct event_consumer *consumer, const struct event *event);
};

/* Delivers an EVENT_COVERAGE. */
void event_consumer_coverage(struct event_consumer *consumer, const struct coverage *coverage);

/* Delivers an EVENT_LOSS, unless the amount is zero. */
void event_consumer_loss(struct event_consumer *consumer, enum loss_cause cause, uint64_t amount);

/* Delivers an EVENT_WARNING. */
void event_consumer_warn(struct event_consumer *consumer, enum error_code code, const char *format,
			 ...) PRINTF_LIKE(3);

/* Nanoseconds on perf's clock for a trace timestamp. */
static inline uint64_t trace_clock_ns(const struct trace_clock *clock, uint64_t ticks)
{
	unsigned shift = clock->shift & 63;

	if (clock->mask)
		ticks = clock->cycles + ((ticks - clock->cycles) & clock->mask);

	/* In two parts, because ticks times mult does not fit 64 bits. */
	uint64_t whole = ticks >> shift;
	uint64_t fraction = ticks - (whole << shift);

	return clock->zero + whole * clock->mult + (fraction * clock->mult >> shift);
}

/* Writes lower-case hex and a terminator, and returns `text`. A fingerprint gives `otherwise`, as
 * an unknown ID does. */
const char *build_id_text(const struct build_id *id, char text[2 * BUILD_ID_MAX + 1],
			  const char *otherwise);

/* The stand-in for a build ID that holds a fingerprint. */
struct build_id build_id_of_fingerprint(uint64_t fingerprint);

/* Zero unless the ID is such a stand-in. */
uint64_t build_id_fingerprint(const struct build_id *id);

/* True unless both are known and differ. Old perf pads a short ID with zeros. */
bool build_id_agrees(const struct build_id *a, const struct build_id *b);

#endif
