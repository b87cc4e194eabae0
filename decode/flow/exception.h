/* Takes a flow into an exception. */
#ifndef DECODE_FLOW_EXCEPTION_H
#define DECODE_FLOW_EXCEPTION_H

#include "decode/flow/flow.h"
#include "decode/model/armv7_protocol.h"

/*
 * `place` is the return address, with THUMB_BIT in Thumb code, or NULL if unknown. The instructions
 * before it must have been reported.
 */
void flow_exception(struct flow *flow, const uint64_t *place, enum exception_kind kind);

/* By the number that ETMv3 and PTM give it. */
static inline enum exception_kind armv7_exception_kind(unsigned number)
{
	if (number == ARMV7_IRQ || number == ARMV7_FIQ)
		return EXCEPTION_INTERRUPT;
	return number == ARMV7_SVC || number == ARMV7_SMC || number == ARMV7_HYP ? EXCEPTION_CALL
										 : EXCEPTION_FAULT;
}

#endif
