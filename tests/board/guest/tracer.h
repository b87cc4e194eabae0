/*
 * The workload's own tracer: it encodes what the calling thread has just run, with its real thread
 * ID and addresses, as the driver has configured this CPU's ETM, and hands that to the model.
 */
#ifndef TESTS_BOARD_GUEST_TRACER_H
#define TESTS_BOARD_GUEST_TRACER_H

#include <stdint.h>

/* `turns` of a loop of `length` instructions; or, with no turns, that many in a straight line. */
struct activity {
	uint64_t address;
	unsigned length, turns;
	unsigned exception_level;
};

void tracer_open(void);

/* Waits until tracing is on, and then sends `count` copies at once, unless a filter hides them. */
void tracer_emit(const struct activity *activity, unsigned count);

#endif
