/* ETE packets spelled out, for trace that the generator's encoder would not write. */
#ifndef TESTS_SUPPORT_RAW_PACKETS_H
#define TESTS_SUPPORT_RAW_PACKETS_H

#include "tests/support/scenario.h"

#define SYNC 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x80
#define TRACE_INFO 0x01, 0x00
#define TRACE_ON 0x04
#define IRQ 0x06, 0x1d
#define IRQ_AT_TARGET 0x06, 0x5c
#define TAKEN 0xf7
#define NOT_TAKEN 0xf6
#define TRANSACTION 0x0a, 0x0b
#define COMMIT(count) 0x2d, (count)
#define CANCEL(count) 0x2e, (count)
#define MISPREDICT 0x30

/* Addresses are offsets from APP_ADDRESS, below 64 KiB. */
#define LOW_32(offset) (offset) / 4 % 128, (offset) / 512, 0x40, 0
#define ADDRESS(offset) 0x9d, LOW_32(offset), 0, 0, 0, 0
#define ADDRESS_AND_CONTEXT(offset) 0x85, LOW_32(offset), 0, 0, 0, 0, 0x30
#define ADDRESS_AND_AARCH32(offset) 0x82, LOW_32(offset), 0x20
#define SOURCE(offset) 0xb6, LOW_32(offset)
#define Q(count, offset) 0xaa, LOW_32(offset), (count)

/* The start of a trace, at the start of the program. */
#define BEGIN SYNC, TRACE_INFO, TRACE_ON, ADDRESS_AND_CONTEXT(0)

/* Adds bytes to the trace of the thread's CPU. */
#define PUT(thread, ...)                                                          \
	gen_encode_raw(&(thread)->cpu->encoder, (const uint8_t[]){ __VA_ARGS__ }, \
		       sizeof((const uint8_t[]){ __VA_ARGS__ }))

#endif
