/* A Trace Memory Controller (Arm DDI 0461): an ETF with its SRAM, or an ETR with a flat buffer. Or
 * the older ETB (Arm DDI 0314), which has nearly the same registers as an ETF. */
#ifndef TESTS_BOARD_PLUGIN_TMC_H
#define TESTS_BOARD_PLUGIN_TMC_H

#include "tests/generator/formatter.h"

struct tmc {
	uint32_t *registers;
	uint8_t *sram; /* NULL in an ETR */
	uint32_t sram_bytes;
	bool is_etb;
	struct tmc *downstream; /* where trace goes while this is not a sink */
	struct gen_formatter formatter;
	bool is_capturing;
	bool hides_fill;  /* its write pointer moves only when it stops */
	uint64_t written; /* in this capture */
	uint32_t unread;  /* of the SRAM, once it has stopped */
};

/* Resets an ETF or an ETB if there is a device `downstream`, and otherwise an ETR. */
void tmc_init(struct tmc *tmc, uint32_t *registers, struct tmc *downstream, uint32_t sram_bytes,
	      bool is_etb);

/* Takes a tracer's bytes. They are dropped unless this device or one downstream is capturing. */
void tmc_put(struct tmc *tmc, uint8_t trace_id, const struct gen_bytes *bytes);

/* React to the driver, which has just written or read the register at a word's `index`. */
void tmc_written(struct tmc *tmc, unsigned index);
void tmc_read(struct tmc *tmc, unsigned index);

#endif
