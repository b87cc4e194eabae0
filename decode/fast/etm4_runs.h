/* The run parsers of ETMv4 and ETE. They take atoms, addresses, cycle counts and timestamps. */
#ifndef DECODE_FAST_ETM4_RUNS_H
#define DECODE_FAST_ETM4_RUNS_H

#include "decode/fast/run_parser.h"

/*
 * The state of each is the last three addresses, the newest last. The first spells them by
 * address_pack(), and needs run_formats_prepare(). The second spells them plainly.
 */
extern const struct run_parser a64_run_parser, aarch32_run_parser;

#endif
