/*
 * A core's tracer: it takes what the core does, and traces the part of it that its registers
 * select. It is a Cortex-A53's ETMv4 (Arm IHI 0064), or has the registers of etm3.h.
 */
#ifndef TESTS_BOARD_PLUGIN_ETM_H
#define TESTS_BOARD_PLUGIN_ETM_H

#include "tests/board/plugin/tally.h"
#include "tests/board/plugin/tmc.h"
#include "tests/generator/armv7_encoder.h"

/* What can be wrong with a real board, for tests of how coretap explains it. */
enum etm_fault {
	ETM_SOUND,
	ETM_LOCKED,       /* non-invasive debug is off: it can be programmed, and emits nothing */
	ETM_LOST_IN_IDLE, /* it is switched off whenever its core waits for an interrupt */
};

/* What all tracers share. */
struct trace_bus {
	uint64_t time_ns;
	uint64_t timestamp; /* the generator's counter, which is not the one behind perf's clock */
	unsigned bytes_per_us; /* that it takes from each tracer's FIFO; zero for no limit */
};

/* Instructions that have run, but that no atom or exception has shown yet. */
struct etm_run {
	struct block *block;
	unsigned count;
	struct tally_thread *thread;
};

struct etm {
	uint32_t *registers;
	unsigned cpu;
	struct tmc *output;
	enum etm_fault fault;
	bool is_enabled;
	bool is_tracing; /* the trace has said where the core is, and has followed it since */
	const struct trace_bus *bus;
	uint64_t fifo_empty_ps; /* when the bus will have taken all that is in the FIFO */
	bool has_overflowed;    /* and the FIFO has not been empty since */
	struct gen_encoder encoder;
	struct gen_armv7_encoder armv7; /* takes its place if it has a protocol */
	struct gen_cycle_counter cycles;
	struct etm_run *unshown;
	size_t unshown_count, unshown_capacity;
};

/* Resets the unit. `output` and `bus` must outlive it. */
void etm_init(struct etm *etm, unsigned cpu, enum gen_armv7_protocol armv7, struct tmc *output,
	      const struct trace_bus *bus);

/* Gives the unit a fault, or takes it away. */
void etm_set_fault(struct etm *etm, enum etm_fault fault);

/* Reacts to the driver, which has just written the register at a word's `index`. */
void etm_written(struct etm *etm, unsigned index);

/* The core has completed these instructions, starting at `place`. */
void etm_execute(struct etm *etm, const struct gen_place *place, const struct etm_run *run,
		 bool ends_in_waypoint);

/* The last of them was a branch or an ISB, and `after` follows it in memory. */
void etm_waypoint(struct etm *etm, enum gen_kind kind, bool taken, const struct gen_place *after,
		  const struct gen_place *next);

/* The core has taken an exception, and would return from it to `from`. */
void etm_exception(struct etm *etm, enum gen_exception type, const struct gen_place *from,
		   const struct gen_place *handler);

/* A new context ID has taken effect, just after a waypoint. */
void etm_context(struct etm *etm, const struct gen_place *place);

/* The core waits for an interrupt. */
void etm_idle(struct etm *etm);

/* It has stopped waiting, so a periodic timestamp is due. */
void etm_wake(struct etm *etm);

#endif
