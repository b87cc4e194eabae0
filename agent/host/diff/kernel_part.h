/*
 * What the kernel did for a test, or for a whole run: its instructions by the cores' counters, and
 * the system calls in the trace. Unlike user space's counts, these differ from run to run.
 */
#ifndef AGENT_HOST_DIFF_KERNEL_PART_H
#define AGENT_HOST_DIFF_KERNEL_PART_H

#include "agent/host/diff/comparison.h"

enum kernel_measure { KERNEL_INSTRUCTIONS, KERNEL_SYSTEM_CALLS, KERNEL_MEASURES };

struct kernel_part {
	const char *name;  /* for people */
	const char *field; /* in JSON */
	uint64_t counts[SIDES];
	uint64_t
		noise; /* growth up to this much may be chance; docs/diff.md has the measurements */
};

/*
 * Gives one measure of a test, of the comparison's total or of its common part. Returns false
 * unless both runs have that measure, and neither's counts are partial there.
 */
bool kernel_part_of(const struct comparison *comparison, const struct change *whole,
		    enum kernel_measure measure, struct kernel_part *part);

/* The growth as a percentage of the base's count, which must not be zero. */
double kernel_part_percent(const struct kernel_part *part);

#endif
