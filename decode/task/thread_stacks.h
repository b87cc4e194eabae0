/* What a task keeps on behalf of decode/stack, whose parking.h has the rules. */
#ifndef DECODE_TASK_THREAD_STACKS_H
#define DECODE_TASK_THREAD_STACKS_H

#include "decode/base/row_ref.h"

enum exception_kind {
	EXCEPTION_INTERRUPT, /* IRQ or FIQ */
	EXCEPTION_CALL,      /* SVC, HVC or SMC */
	EXCEPTION_FAULT,     /* any other */
};

/* What must come next for a parked stack to go on. */
enum resumption {
	RESUME_NONE,      /* nothing is parked */
	RESUME_STRAIGHT,  /* the instruction at `pc`, or the target of the `pending` branch */
	RESUME_EXCEPTION, /* the return address `pc`, or a handler */
	RESUME_NO_IMAGE,  /* whatever the unreadable code calls or returns to */
	RESUME_RETURNED,  /* whatever an exception interrupted, which this floating stack lacks */
	RESUME_CHILD,     /* as after an exception, but `node` is the forking parent's */
	RESUME_THREAD,    /* a new thread's first instruction, at `pc` */
};

/* A thread's call stack while the thread is not running, and where the thread stopped. */
struct parked_stack {
	uint64_t pc;         /* 0 if unknown */
	uint64_t time;       /* as in struct trace_time, or 0 */
	uint64_t left_ns;    /* a finer time, if the thread is away from then on; else 0 */
	struct row_ref node; /* not set if call paths are not kept */
	uint32_t epoch, cpu_gaps, chunk; /* as they were when the stack was parked */
	int16_t cpu;
	uint8_t resumption;
	uint8_t pending;   /* enum branch_kind */
	uint8_t exception; /* enum exception_kind */
	bool awaits_child; /* it stopped to fork, and no record has yet named the child */
};

/* The kernel's stack goes on outwards in the user's, where both are known. */
struct thread_stacks {
	struct parked_stack user, kernel;
	bool is_in_kernel; /* the thread last ran there, and was not seen to return */
};

/* Where a thread was last switched in. All zero, it has not been seen on any sink. */
struct thread_sink {
	uint64_t sink;
	uint64_t period; /* the number of its latest period (decode/stack/sink_periods.h), or 0 */
	int32_t cpu;
};

#endif
