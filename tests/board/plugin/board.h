/* The board's devices, wired as in coresight.dtsi, and the clock that they share. */
#ifndef TESTS_BOARD_PLUGIN_BOARD_H
#define TESTS_BOARD_PLUGIN_BOARD_H

#include <stdio.h>

#include "tests/board/plugin/core.h"
#include "tests/board/plugin/memory.h"

struct board {
	enum gen_armv7_protocol armv7; /* of its tracers, which also decides its small sink */
	struct core cores[BOARD_CPUS];
	struct tmc etf, etr; /* the first is an ETB beside a PTM */
	uint32_t claim_tags[DEVICES];
	struct trace_bus bus;
	bool stops_timestamps;
	struct gen_bytes tally; /* the last that was taken */
	size_t tally_read;
	FILE *results;
};

/*
 * Resets every device; `armv7` and `guest_ram` must be known. The board must not move afterwards.
 */
void board_reset(struct board *board);

/* Lets time pass, at a nanosecond for each instruction of any CPU. */
void board_advance(struct board *board, uint64_t instructions);

/* Lets the time that every CPU was idle for pass, up to `now_ns`. */
void board_catch_up(struct board *board, uint64_t now_ns);

/* Reacts to a 32-bit access that the guest has just made to a physical address, if a device's. */
void board_accessed(struct board *board, uint64_t address, bool is_store);

#endif
