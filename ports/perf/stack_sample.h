/* PERF_RECORD_SAMPLE records with a call chain, as they are in a live ring and in a file alike. */
#ifndef PORTS_PERF_STACK_SAMPLE_H
#define PORTS_PERF_STACK_SAMPLE_H

#include "ports/perf/record.h"

enum { SAMPLE_REGS_USER = 1 << 12, SAMPLE_STACK_USER = 1 << 13, SAMPLE_REGS_INTR = 1 << 18 };

/* In a mask of registers: the frame pointers of Thumb and of A32. */
enum { SAMPLED_R7_AND_R11 = 1 << 7 | 1 << 11 };

/* In a mask of arm64's: x30; and those two, x29 and the stack pointer. */
#define SAMPLED_LINK_REGISTER (UINT64_C(1) << 30)
#define SAMPLED_POINTERS (UINT64_C(5) << 29 | SAMPLED_R7_AND_R11)

/* In a mask of 32-bit Arm's: those two, and r13 to r15. */
enum { SAMPLED_AARCH32 = 7 << 13 | SAMPLED_R7_AND_R11 };

/* From the event's attributes. */
struct stack_layout {
	uint64_t sample_type, regs_user, regs_intr;
};

/* Whether such samples have a thread and a call chain, and no field that cannot be stepped over. */
bool stack_layout_is_usable(const struct stack_layout *layout);

/*
 * Gives a sample from record_parse() its thread, time and CPU, and cuts those fields off its body.
 * Returns false if it is too short.
 */
bool stack_sample_locate(struct record *record, uint64_t sample_type);

/*
 * Turns a located sample into an EVENT_STACK that points into it. Returns false if it does not fit
 * the layout. A 32-bit thread's chain is cut to its first address, since its code seldom has frame
 * records. A layout with SAMPLE_STACK_USER gives a copy of the stack too. Its registers must be
 * SAMPLED_AARCH32 if it has no chain, and else SAMPLED_LINK_REGISTER and SAMPLED_POINTERS.
 */
bool stack_sample_to_event(const struct record *record, const struct stack_layout *layout,
			   struct event *event);

#endif
