/* One ETMv4 or ETE trace unit: what the core did goes in, packets come out. */
#ifndef TESTS_GENERATOR_ENCODER_H
#define TESTS_GENERATOR_ENCODER_H

#include "tests/generator/image.h"

#define GEN_RETURN_STACK_DEPTH 8

enum gen_thread_id { GEN_TID_IN_CONTEXT_ID, GEN_TID_IN_VMID, GEN_TID_NOT_TRACED };

/* All zero is a Cortex-A53 with context IDs, and no sync but the first. */
struct gen_trace_options {
	bool ete;         /* also makes wfi and wfe give atoms */
	bool unformatted; /* each CPU has its own sink and no frames, as with TRBE */
	enum gen_thread_id thread_id;
	bool timestamps, cycle_counts, return_stack, branch_broadcast;
	bool speculation;             /* explicit commits, and atoms that are cancelled */
	bool q_elements;              /* only in the registers: a test must write them itself */
	bool merge_exception_address; /* one address as both branch target and exception return */
	unsigned sync_period;         /* in bytes */
	uint64_t variety;             /* if not 0, seeds a choice among equivalent encodings */
};

struct gen_registers {
	uint32_t configr, idr0, idr1, idr2, idr8, authstatus, devarch;
};

/* The registers of a unit with these options. */
struct gen_registers gen_registers_for(const struct gen_trace_options *options);

/* Where the core is, at run time. */
struct gen_place {
	uint64_t address;
	enum gen_isa isa;
	unsigned exception_level;
	uint32_t tid;
};

enum gen_exception {
	GEN_EXCEPTION_CALL = 2,
	GEN_EXCEPTION_TRAP = 3,
	GEN_EXCEPTION_INSTRUCTION_FAULT = 11,
	GEN_EXCEPTION_DATA_FAULT = 12,
	GEN_EXCEPTION_IRQ = 14,
};

/* For a unit that counts a core's cycles. Without one, cycle counts are arbitrary numbers. */
struct gen_cycle_counter {
	uint64_t now;              /* the owner advances it */
	unsigned threshold;        /* TRCCCCTLR: the fewest cycles that a count reports */
	unsigned timestamp_period; /* in cycles; 0 for timestamps only at syncs and exceptions */
	uint64_t counted, stamped; /* when the last count and the last timestamp were sent */
};

/* All zero but for the first three fields is a unit that has just been enabled. */
struct gen_encoder {
	struct gen_trace_options options;
	const uint64_t *clock;            /* the counter that timestamps read */
	struct gen_cycle_counter *cycles; /* or NULL */
	struct gen_bytes out;             /* the owner takes bytes by setting the size to 0 */

	struct gen_random random;
	size_t bytes_since_sync;
	uint64_t atoms; /* not yet in a packet; the oldest is bit 0 */
	uint64_t timestamp;
	struct gen_place target; /* of the last branch */
	struct gen_place context, history[3], returns[GEN_RETURN_STACK_DEPTH];
	unsigned atom_count, atom_packets, history_count, return_count;
	bool synced, target_due, context_known, timestamp_known;
};

/* Trace starts or resumes at `place`: a sync if one is due, Trace On, address and context. */
void gen_encode_start(struct gen_encoder *encoder, const struct gen_place *place);

/* An instruction that gives an atom ran; `after` is the one that follows it in memory. */
void gen_encode_waypoint(struct gen_encoder *encoder, enum gen_kind kind, bool taken,
			 const struct gen_place *after, const struct gen_place *next);

/* `handler` is NULL if it is not traced; gen_encode_start() then comes next. */
void gen_encode_exception(struct gen_encoder *encoder, enum gen_exception type,
			  const struct gen_place *return_place, const struct gen_place *handler);

/* The thread changed, with no gap in the flow. */
void gen_encode_context(struct gen_encoder *encoder, const struct gen_place *place);

/* A periodic sync, for a core that is at `place`, just after a waypoint. */
void gen_encode_sync(struct gen_encoder *encoder, const struct gen_place *place);

/* Does nothing unless timestamps are on. */
void gen_encode_timestamp(struct gen_encoder *encoder);

/* Trace was lost; gen_encode_start() comes next. */
void gen_encode_overflow(struct gen_encoder *encoder);

/* Flushes, and adds bytes as they are, without following what they mean. */
void gen_encode_raw(struct gen_encoder *encoder, const void *bytes, size_t size);

/* Writes out what is held back for compression. */
void gen_encode_flush(struct gen_encoder *encoder);

/* The last branch went where the unit may not look: flushes, but leaves its target out. */
void gen_encode_leave(struct gen_encoder *encoder);

/* Flushes, and makes the next start begin with a sync. */
void gen_encode_disable(struct gen_encoder *encoder);

#endif
