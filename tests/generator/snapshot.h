/* Writes a finished machine as an Arm snapshot directory, or as a raw sink dump. */
#ifndef TESTS_GENERATOR_SNAPSHOT_H
#define TESTS_GENERATOR_SNAPSHOT_H

#include "tests/generator/machine.h"

/*
 * A snapshot has no processes: every core sees the kernel and what the first process has mapped,
 * as dumps named after the images. `core_type` is a name such as "Cortex-A53".
 */
void gen_save_snapshot(const struct gen_machine *machine, const char *core_type,
		       const char *folder);

/* Writes all that one sink gathered. Barriers separate formatted trace records. */
void gen_save_dump(const struct gen_machine *machine, unsigned sink, const char *path);

#endif
