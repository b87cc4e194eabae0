/* The board's devices, wired as in coresight.dtsi, and the clock that they share. */
#ifndef TESTS_BOARD_PLUGIN_BOARD_H
#define TESTS_BOARD_PLUGIN_BOARD_H

#include "tests/board/plugin/core.h"
#include "tests/board/plugin/memory.h"

struct board {
	struct core cores[BOARD_CPUS];
	struct tmc etf, etr;
	uint32_t claim_tags[DEVICES];
	uint64_t time_ns;
	uint64_t timestamp; /* the tracers' counter, which is not the one behind perf's clock */
	const char *tally_path;
};

/* Resets every device; `guest_ram` must be known. The board must not move afterwards. */
void board_reset(struct board *board);

/* Lets time pass, at a nanosecond for each instruction of any CPU. */
void board_advance(struct board *board, uint64_t instructions);

/* Reacts to a 32-bit access that the guest has just made to a physical address, if a device's. */
void board_accessed(struct board *board, uint64_t address, bool is_store);

#endif
