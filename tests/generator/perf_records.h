/* The data section of a perf.data, for perf_data.c. */
#ifndef TESTS_GENERATOR_PERF_RECORDS_H
#define TESTS_GENERATOR_PERF_RECORDS_H

#include "tests/generator/perf_data.h"

#define GEN_PMU_TYPE 8

/* The sample IDs of the two events. */
enum gen_perf_event { GEN_TRACE_EVENT = 1, GEN_SIDEBAND_EVENT };

/* The sample_type of the file's events. */
uint64_t gen_perf_sample_type(const struct gen_perf_options *options);

/* Appends the records to `file`, and each AUXTRACE record's offset and size to `index`. */
void gen_put_perf_records(const struct gen_machine *machine, const struct gen_perf_options *options,
			  struct gen_bytes *file, struct gen_bytes *index);

/* A record is its header, any content, and then padding and its size. */
size_t gen_begin_perf_record(struct gen_bytes *out, uint32_t type, unsigned misc);
void gen_end_perf_record(struct gen_bytes *out, size_t start);

#endif
