/* The registers of a Cortex-A7's ETMv3.5 (Arm IHI 0014) and a Cortex-A15's PTM (Arm IHI 0035). */
#ifndef TESTS_BOARD_PLUGIN_ETM3_H
#define TESTS_BOARD_PLUGIN_ETM3_H

#include "tests/generator/armv7_encoder.h"

enum { ETMCR = 0x000 / 4, ETMTRACEIDR = 0x200 / 4 };

void etm3_reset(uint32_t *registers, enum gen_armv7_protocol protocol);

/* Call it when ETMCR has been written. Returns whether the unit is to trace. */
bool etm3_take_control(uint32_t *registers);

struct gen_trace_options etm3_options(const uint32_t *registers);

/* The specifications' TraceEnable. Of the address ranges, only the first is modelled. */
bool etm3_selects(const uint32_t *registers, const struct gen_place *place);

#endif
