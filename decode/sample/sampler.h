/*
 * Makes perf-style samples out of the flows: one every so many instructions, and one for each
 * branch. Samples come in the order of the trace, a CPU at a time, each with its position: how many
 * instructions its CPU had run. Timestamps come as anchors among them, from which times follow.
 */
#ifndef DECODE_SAMPLE_SAMPLER_H
#define DECODE_SAMPLE_SAMPLER_H

#include "decode/flow.h"

enum sample_flag {
	FLAG_BRANCH = 1 << 0,
	FLAG_TAKEN = 1 << 1,
	FLAG_CONDITIONAL = 1 << 2,
	FLAG_CALL = 1 << 3,
	FLAG_RETURN = 1 << 4,
	FLAG_EXCEPTION = 1 << 5,
	FLAG_TRACE_BEGIN = 1 << 6,
	FLAG_TRACE_END = 1 << 7,
};

enum { SAMPLE_FLAG_COUNT = 8, SAMPLE_MAX_STACK = 1024 };

/* An instruction's address. The strings belong to the decoder, and last for the call only. */
struct place {
	uint64_t pc;              /* at run time */
	uint64_t address, offset; /* in the image, and from the function's start */
	const char *image;        /* NULL if there is no such place */
	const char *function;     /* "" if it has no name */
};

struct branch_entry {
	uint64_t from_pc, to_pc, from, to;
	uint16_t from_image, to_image;
};

struct sample {
	bool is_branch; /* else it stands for `period` instructions */
	bool is_kernel;
	int32_t cpu, pid, tid;
	const char *comm;
	uint64_t position, period;
	unsigned flags;
	struct place at, target;
	const struct place *branches; /* from and to of each, newest first */
	const struct place *callers;  /* innermost first */
	uint32_t branch_count, caller_count;
};

struct sample_sink {
	void (*sample)(struct sample_sink *sink, const struct sample *sample);
	/* At `position` the CPU's time was `time`: perf's clock, or else the tracer's ticks. */
	void (*anchor)(struct sample_sink *sink, int32_t cpu, uint64_t position, uint64_t time,
		       bool is_perf_time);
};

struct sampler_settings {
	uint64_t period;                 /* in instructions; 0 for no such samples */
	unsigned branch_flags;           /* a branch is sampled if it has any of these */
	uint32_t last_branches, callers; /* how many go with each periodic sample */
};

struct sampler {
	struct flow_observer observer; /* give this to the decoder; callers need its paths on */
	struct sampler_settings settings;
	struct sample_sink *sink;
	struct cpu_sampler *cpus;
	struct place *places;
};

/* Returns -1 if memory is short. */
int sampler_init(struct sampler *sampler, const struct sampler_settings *settings,
		 struct sample_sink *sink);
void sampler_fini(struct sampler *sampler);

#endif
