/* What the fuzzers share. Each runs in a scratch folder that holds one program under sysroot/. */
#ifndef TESTS_FUZZ_HARNESS_H
#define TESTS_FUZZ_HARNESS_H

#include "decode/profile/profile.h"
#include "ports/source.h"
#include "tests/generator/machine.h"

#define FUZZ_PATH "/bin/app"
#define FUZZ_ADDRESS 0x400000

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A finished run of that program; the seeds are made of these. */
struct gen_machine *fuzz_machine(uint64_t seed, const struct gen_trace_options *options);

/* The path of a file in the scratch folder, valid until the next call. */
const char *fuzz_path(const char *name);
const char *fuzz_write(const char *name, const uint8_t *data, size_t size);

/* Decodes all of a source, which may be NULL, frees it, and checks that the rows add up. */
void fuzz_decode(struct source *source);

void fuzz_profile_init(struct profile *profile);

/* Aborts unless it holds. */
void fuzz_require(bool holds, const char *what);

#endif
