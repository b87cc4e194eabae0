/*
 * Follows one CPU from the blocks that QEMU starts on it, and tells its tracer which instructions
 * completed, where each branch went, and which exceptions were taken.
 *
 * A plugin of QEMU 7.2 cannot read registers, so an exception's return address and SPSR are
 * read from the stack, where Linux's entry code keeps them. The blocks of the entry wait until
 * then.
 */
#ifndef TESTS_BOARD_PLUGIN_CORE_H
#define TESTS_BOARD_PLUGIN_CORE_H

#include "tests/board/model/mailbox.h"
#include "tests/board/plugin/etm.h"

enum { MAX_ENTRY_BLOCKS = 128 };

/* Of a program status register. Any of the last bits is set outside user mode, in either state. */
enum { PSR_THUMB = 1 << 5, PSR_AARCH32 = 1 << 4, PSR_PRIVILEGED = 0xf };

/* A block, and how many of its instructions have begun. The last may yet fault. */
struct visit {
	struct block *block;
	unsigned begun;
};

struct core {
	struct etm etm;
	struct mailbox *mailbox;
	struct gen_place place; /* of the oldest visit */
	struct tally_thread *thread;
	uint64_t restored_state; /* the SPSR_EL1 that the next ERET will use */
	bool is_idle;            /* its latest block ends in WFI */
	bool is_waking; /* from a deep idle state, and so stopped for a while after its latest block
			 */
	bool has_new_context_id; /* which takes effect at the next ISB */
	/* Those that the tracer has not been told of: one, or more during an exception's entry. */
	struct visit visits[1 + MAX_ENTRY_BLOCKS];
	unsigned visit_count;
};

/* Resets the CPU and its tracer, as etm_init() does. */
void core_init(struct core *core, unsigned cpu, enum gen_armv7_protocol armv7, struct tmc *output,
	       const struct trace_bus *bus);

/* The CPU has begun `count` more instructions of its latest block. */
void core_advance(struct core *core, unsigned count);

/* It starts another block. */
void core_enter(struct core *core, struct block *block);

/* The kernel has stored what, during an exception's entry, are its return address and SPSR. */
void core_saved_state(struct core *core, uint64_t address, uint64_t spsr);

#endif
