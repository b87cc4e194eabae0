/* Writes a finished machine as perf.data, in the dialects of several recorders. */
#ifndef TESTS_GENERATOR_PERF_DATA_H
#define TESTS_GENERATOR_PERF_DATA_H

#include "tests/generator/machine.h"

enum gen_metadata { GEN_METADATA_V1, GEN_METADATA_V0, GEN_METADATA_V2 };

/* With either kind of record, the metadata's trace IDs are the usual guess, 0x10 + 2 * CPU. */
enum gen_hw_id { GEN_HW_ID_NONE, GEN_HW_ID_GLOBAL, GEN_HW_ID_PER_SINK };

enum gen_build_ids { GEN_BUILD_IDS_IN_FEATURE, GEN_BUILD_IDS_IN_MMAP2, GEN_BUILD_IDS_NONE };

/* All zero is a per-CPU recording from perf 6.1. */
struct gen_perf_options {
	enum gen_metadata metadata;
	enum gen_hw_id hw_id;
	enum gen_build_ids build_ids;
	bool per_thread; /* one buffer, the first thread's; records have no time */
	bool pipe;
	bool snapshot; /* overwrite mode: an AUX record gives the end of its trace */
	bool simpleperf;
	bool switch_records;
	bool stack_samples; /* the sideband event has call chains, for gen_sample_stack() */
	bool no_time_conversion;
	bool trace_before_sideband; /* in the file only: records keep their times */
	bool aux_after_payload;     /* AUXTRACE comes before the AUX records that cut it */
	bool join_payloads;         /* one AUXTRACE a buffer, for all of its AUX records */
	const char *vdso_files[2];  /* as --tee saves them: the 32-bit one and the 64-bit one */

	/* For `perf record -z`: appends the next piece of one compressed stream to `out`. */
	void (*compress)(void *stream, const struct gen_bytes *in, struct gen_bytes *out);
	void *stream;
};

/* Writes a finished machine's records as a perf.data: into a buffer, or to a file. */
void gen_build_perf_data(const struct gen_machine *machine, const struct gen_perf_options *options,
			 struct gen_bytes *out);
void gen_save_perf_data(const struct gen_machine *machine, const struct gen_perf_options *options,
			const char *path);

/* As `perf record --kcore`: FOLDER/data, and the first kernel image in FOLDER/kcore_dir. */
void gen_save_perf_directory(const struct gen_machine *machine,
			     const struct gen_perf_options *options, const char *folder);

#endif
