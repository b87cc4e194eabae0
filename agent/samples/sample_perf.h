/*
 * Samples as a perf.data's records.
 *
 * The capture's own sideband is not copied: its times and ours come from different clocks, or there
 * are none. Each COMM and MMAP is written right before the first sample that needs it, with that
 * sample's time, so that it comes first both in time order and in file order.
 */
#ifndef AGENT_SAMPLES_SAMPLE_PERF_H
#define AGENT_SAMPLES_SAMPLE_PERF_H

#include "agent/samples/itrace.h"
#include "ports/perf/writer.h"

struct perf_export {
	struct writer writer;
	uint64_t sample_type;
	uint64_t branch_event; /* its ID */
	uint64_t announced[4096];
};

/* Takes over `fd`. */
int perf_export_open(struct perf_export *export, int fd, const struct itrace *itrace, bool is_timed,
		     bool has_kernel, struct error *error);

/* Writes the kernel's and its modules' mappings, which are the same for all samples. */
void perf_export_event(struct perf_export *export, const struct event *event);

/* Writes the records for one sample to `to`, whose bytes are then for writer_bytes(). */
void perf_export_sample(struct perf_export *export, FILE *to, const struct sample *sample,
			uint64_t time);

/* Completes and closes the file. Fails if any write has failed. */
int perf_export_finish(struct perf_export *export, struct error *error);

#endif
