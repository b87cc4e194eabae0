/*
 * What ETMv3 (Arm IHI 0014) and PTM (Arm IHI 0035) share: register fields, and exceptions' numbers.
 */
#ifndef DECODE_MODEL_ARMV7_PROTOCOL_H
#define DECODE_MODEL_ARMV7_PROTOCOL_H

enum {
	ETMCR_DATA = 3 << 2 | 1 << 20, /* ETMv3 traces values or addresses, or only those */
	ETMCR_CYCLE_ACCURATE = 1 << 12,
	ETMCR_TIMESTAMPS = 1 << 28,
	ETMCR_RETURN_STACK = 1 << 29, /* PTM */
};

enum {
	ETMCCER_RETURN_STACK = 1 << 23,
	ETMCCER_FENCES_ARE_WAYPOINTS = 1 << 24, /* a PTM gives DMB and DSB an atom */
	ETMCCER_BINARY_TIME = 1 << 28,          /* and not Gray code */
	ETMCCER_LONG_TIME = 1 << 29,            /* 64 bits, and not 48 */
};

/* On the A and R profiles. */
enum {
	ARMV7_SMC = 2,
	ARMV7_HYP = 3,
	ARMV7_SVC = 10,
	ARMV7_OTHER_FAULT = 13,
	ARMV7_IRQ = 14,
	ARMV7_FIQ = 15,
};

#endif
