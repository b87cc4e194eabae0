/*
 * The trace units of Armv7 cores. ETMv3 (Arm IHI 0014) gives an atom for every instruction, and PTM
 * (Arm IHI 0035) only for waypoints.
 *
 * Of struct gen_trace_options they heed the thread's ID, timestamps, cycle counts, branch
 * broadcast, the sync period, and in PTM the return stack. With `variety`, ETMv3 also fails some
 * instructions' conditions, cancels an instruction at an interrupt, and syncs within a block; if
 * that is odd, it has the later encoding of branches.
 */
#ifndef TESTS_GENERATOR_ARMV7_ENCODER_H
#define TESTS_GENERATOR_ARMV7_ENCODER_H

#include "tests/generator/encoder.h"

enum gen_armv7_protocol { GEN_NOT_ARMV7, GEN_ETM3, GEN_PTM };

/* All zero but for the first three fields is a unit that has just been enabled. */
struct gen_armv7_encoder {
	enum gen_armv7_protocol protocol;
	struct gen_encoder
		*common;         /* has its options, clocks and output, and is otherwise unused */
	bool has_old_exceptions; /* ETMv3's original form; for user code only */

	bool synced, overflowed;
	unsigned plain;              /* instructions since the last waypoint */
	struct gen_place last_plain; /* the latest of those */
	struct gen_place given;      /* the last address in the trace */
	unsigned atoms, atom_count;  /* not yet in a packet: a PTM's, or the E atoms of an ETMv3 */
	size_t bytes_since_sync;
	uint64_t timestamp;
	struct gen_place returns[GEN_RETURN_STACK_DEPTH];
	unsigned return_count;
};

struct gen_armv7_registers {
	uint32_t etmcr, etmccer, etmidr;
};

/* A Cortex-A7's ETMv3.5, or a Cortex-A15's PTM. */
struct gen_armv7_registers gen_armv7_registers_for(enum gen_armv7_protocol protocol,
						   const struct gen_trace_options *options);

/* Trace starts or resumes at `place`; or with `is_periodic`, goes on there after a sync. */
void gen_armv7_start(struct gen_armv7_encoder *encoder, const struct gen_place *place,
		     bool is_periodic);

/* So many instructions ran that are no waypoints, the last of them at `last`. */
void gen_armv7_plain(struct gen_armv7_encoder *encoder, unsigned count,
		     const struct gen_place *last);

/* These three are as in encoder.h. */
void gen_armv7_waypoint(struct gen_armv7_encoder *encoder, enum gen_kind kind, bool taken,
			const struct gen_place *after, const struct gen_place *next);
void gen_armv7_exception(struct gen_armv7_encoder *encoder, enum gen_exception type,
			 const struct gen_place *handler);
void gen_armv7_flush(struct gen_armv7_encoder *encoder);

#endif
