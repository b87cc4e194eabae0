/*
 * When each CPU runs: they take equal turns on one clock, and may be slow to leave an idle state.
 */
#ifndef TESTS_BOARD_PLUGIN_TURNS_H
#define TESTS_BOARD_PLUGIN_TURNS_H

#include <stdint.h>

/* CPU `ran` has run so many instructions, and CPU `next` starts a block. This may end its turn. */
void turns_pass(unsigned ran, uint64_t instructions, unsigned next);

/*
 * QEMU's clock when the present turn began. Only this shows the time that idle CPUs have skipped.
 */
uint64_t turns_clock_ns(void);

/* Stops the running CPU after its present block, for that long. */
void turns_delay(unsigned cpu, uint64_t ns);

#endif
