/* The `perf record -z` dialect. It is here because the generator needs nothing but libc. */
#ifndef TESTS_SUPPORT_COMPRESSED_H
#define TESTS_SUPPORT_COMPRESSED_H

#include "tests/generator/perf_data.h"

void save_compressed_perf_data(const struct gen_machine *machine,
			       const struct gen_perf_options *options, const char *path);

#endif
