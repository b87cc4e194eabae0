/*
 * For cpu.c: the trace units of Armv7 cores, with context IDs and no other option. ETMv3 (Arm IHI
 * 0014) gives an atom for every instruction, and PTM only for waypoints.
 */
#ifndef TESTS_GENERATOR_ARMV7_ENCODER_H
#define TESTS_GENERATOR_ARMV7_ENCODER_H

#include "tests/generator/encoder.h"

enum gen_armv7_protocol { GEN_NOT_ARMV7, GEN_ETM3, GEN_PTM };

/* All zero but for the first two fields is a unit that has just been enabled. */
struct gen_armv7_encoder {
	enum gen_armv7_protocol protocol;
	struct gen_bytes *out;

	bool synced, overflowed;
	unsigned plain;         /* instructions since the last waypoint */
	uint64_t last_plain;    /* the address of the latest */
	struct gen_place given; /* the last address in the trace */
};

struct gen_armv7_registers {
	uint32_t etmcr, etmccer, etmidr;
};

/* A Cortex-A7's ETMv3.5, or a Cortex-A15's PTM. */
struct gen_armv7_registers gen_armv7_registers_for(enum gen_armv7_protocol protocol);

/* Trace starts or resumes at `place`; or with `is_periodic`, goes on there after a sync. */
void gen_armv7_start(struct gen_armv7_encoder *encoder, const struct gen_place *place,
		     bool is_periodic);

/* An instruction that is no waypoint ran at `address`. */
void gen_armv7_plain(struct gen_armv7_encoder *encoder, uint64_t address);

/* A waypoint ran, and `next` comes after it. */
void gen_armv7_waypoint(struct gen_armv7_encoder *encoder, enum gen_kind kind, bool taken,
			const struct gen_place *next);

/* An exception goes to a kernel that is not traced; gen_armv7_start() comes next. */
void gen_armv7_exception(struct gen_armv7_encoder *encoder, enum gen_exception type);

#endif
