/*
 * What the model knows to have happened, for tests to hold coretap's answers against. It counts
 * instructions as they run, and never looks at the packets. docs/tracing-board.md has the file's
 * format.
 */
#ifndef TESTS_BOARD_PLUGIN_TALLY_H
#define TESTS_BOARD_PLUGIN_TALLY_H

#include "tests/board/plugin/block.h"

/* One thread's totals. */
struct tally_thread {
	uint32_t pid, tid;
	uint32_t parent_pid; /* when it first ran */
	uint64_t user;       /* instructions that it ran at EL0, traced or not */
	uint64_t aarch32;    /* those of them that were A32 or Thumb */
	uint64_t traced;     /* at any level */
	struct tally_thread *next;
};

/* The totals of the sinks, which tmc.c adds to. */
struct tally_sinks {
	uint64_t bytes;     /* received */
	uint64_t wraps;     /* captures that overwrote their own start */
	uint64_t overflows; /* of the tracers' FIFOs, which etm.c adds to */
};

extern struct tally_sinks tally_sinks;

/* Finds or makes a thread's totals, which last as long as QEMU does. */
struct tally_thread *tally_thread(uint32_t pid, uint32_t tid);

/* The first `count` instructions of a block have been shown in the trace, once more. */
void tally_add(struct block *block, unsigned count, struct tally_thread *thread, unsigned cpu);

/*
 * The same for a block that has run at EL0, traced or not. It does nothing unless that is wanted.
 */
void tally_add_run(struct block *block, unsigned count, struct tally_thread *thread);
extern bool tally_wants_runs;

/* Appends all counts to `text`, and starts them again from zero. */
void tally_take(struct gen_bytes *text);

#endif
