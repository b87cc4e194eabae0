/*
 * Makes samples out of the flows: periodic ones, and one for each branch, gap and exception. They
 * come in the order of the trace, a CPU at a time.
 *
 * A block's last instruction is held back until it is known where it led.
 */
#ifndef DECODE_SAMPLE_SAMPLER_H
#define DECODE_SAMPLE_SAMPLER_H

#include "decode/flow/flow.h"
#include "decode/sample/sample.h"

struct sample_consumer {
	void (*sample)(struct sample_consumer *consumer, const struct sample *sample);
	/* Which instruction to sample next: a position after `position`, or UINT64_MAX for none. */
	uint64_t (*next_due)(struct sample_consumer *consumer, int32_t cpu, uint64_t position);
	/* Optional. The CPU's first `position` instructions ran before flow->time. */
	void (*timestamp)(struct sample_consumer *consumer, const struct flow *flow,
			  uint64_t position);
};

struct sampler_settings {
	unsigned branch_flags;           /* a branch is sampled if it has any of these */
	uint32_t last_branches, callers; /* at most so many go with each periodic sample */
};

struct sampler {
	struct flow_observer observer; /* for the decoder, which needs its paths on for callers */
	struct sampler_settings settings;
	struct sample_consumer *consumer;
	struct cpu_sampler *cpus;
	unsigned cpu_count; /* that have run anything */
	bool is_short_of_memory;
};

/* `consumer` must outlive the sampler. Memory for a CPU is taken when it first runs. */
void sampler_init(struct sampler *sampler, const struct sampler_settings *settings,
		  struct sample_consumer *consumer);

/* Frees all CPUs. The decoder that it observed must not be used again. */
void sampler_fini(struct sampler *sampler);

/* Has every CPU ask the consumer again when its next sample is due. */
void sampler_reschedule(struct sampler *sampler);

#endif
