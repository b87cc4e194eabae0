/*
 * What a mode has found in one AUX record, in one read of a sink, or on starting a tracer. A
 * finding states facts, and completeness_judge() says what they mean for the trace.
 */
#ifndef PORTS_LINUX_TRACING_TRACE_FINDING_H
#define PORTS_LINUX_TRACING_TRACE_FINDING_H

#include "decode/model/event.h"

enum trace_fault {
	/* The kernel stopped the tracer, because its AUX ring was full. */
	FAULT_TRUNCATED = 1 << 0,
	/* The tracer did not start. With FAULT_TRUNCATED, the mode cannot tell which happened. */
	FAULT_NO_START = 1 << 1,
	FAULT_COLLISION = 1 << 2, /* as the AUX record's flag of that name */
	FAULT_PARTIAL = 1 << 3,   /* likewise */
	FAULT_WRAPPED = 1 << 4,   /* the sink overwrote its oldest trace */
	FAULT_CONTENDED = 1 << 5, /* two CPUs' events overlapped on the sink; see shared_sink.h */
	FAULT_STALE = 1 << 6,     /* the chunk's bytes are those of an earlier chunk */
	FAULT_UNFAIR = 1 << 7,    /* the chunk is left out of the sample; see fairness.h */
};

/* All zero is nothing found. */
struct trace_finding {
	int32_t cpu;
	unsigned faults;          /* enum trace_fault */
	uint64_t time;            /* when the chunk ended */
	struct chunk chunk;       /* of size zero if there is none; the judge sets its gaps */
	const char *cause;        /* of FAULT_NO_START, for people */
	uint64_t unclaimed_bytes; /* before the chunk, which no record announced */
	uint64_t missing_bytes;   /* which a record announced, and no ring holds */
	bool stops_when_full;     /* the sink is a TRBE; the others overwrite their oldest trace */
	bool is_start;            /* a tracer has come on, at `time` */
	bool is_sleep;            /* a traced thread has left its CPU by itself */
	int32_t tid;              /* the traced thread that a CPU has switched to; or zero */
	uint32_t position;        /* of the chunk in its AUX ring */
};

#endif
