/* Seeded random programs, flows and whole systems, for property tests, fuzzers and soak tests. */
#ifndef TESTS_GENERATOR_RANDOM_RUN_H
#define TESTS_GENERATOR_RANDOM_RUN_H

#include "tests/generator/flow.h"

/* A program of `functions` functions, f0 and up, and a `main` that calls them for ever. */
struct gen_image *gen_random_image(struct gen_random *random, const char *path, uint64_t address,
				   unsigned functions, enum gen_isa isa);

/* Runs `count` instructions of such a program, each conditional branch with a bias of its own. */
void gen_wander(struct gen_thread *thread, struct gen_random *random, unsigned count);

/* Any mix of features that real cores use. */
struct gen_trace_options gen_random_options(struct gen_random *random);

struct gen_random_system {
	unsigned cpus, processes;
	unsigned instructions; /* about this many in all */
	bool gaps;             /* also overflows, and several trace records */
	bool aarch32;          /* the last process is a 32-bit one */
};

/*
 * Adds CPUs (with sparse numbers) and processes (at the same addresses) to an empty machine, and
 * runs them with interrupts, context switches and migration. The caller finishes the machine.
 */
void gen_run_random_system(struct gen_machine *machine, struct gen_random *random,
			   const struct gen_random_system *system);

#endif
