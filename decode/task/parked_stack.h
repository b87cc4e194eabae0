/* A thread's call stacks while it is not running. decode/flow/stack_tracker.h has the rules. */
#ifndef DECODE_TASK_PARKED_STACK_H
#define DECODE_TASK_PARKED_STACK_H

#include <stdbool.h>
#include <stdint.h>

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

struct parked_stack {
	uint64_t pc;      /* 0 if unknown */
	uint64_t time;    /* on the flow's clock, or 0 */
	uint64_t left_ns; /* a finer time, if the thread is away from then on; else 0 */
	uint32_t node;
	uint32_t epoch, cpu_gaps, chunk; /* as they were when it was parked */
	int16_t cpu;
	uint8_t resumption;
	uint8_t pending;   /* enum branch_kind */
	uint8_t exception; /* enum exception_kind */
};

/* The kernel's stack goes on outwards in the user's, where both are known. */
struct thread_stacks {
	struct parked_stack user, kernel;
	bool is_in_kernel; /* it has not been seen to return since it last ran there */
};

#endif
