/* What the user asks of a live run. */
#ifndef PORTS_LINUX_PLAN_SETTINGS_H
#define PORTS_LINUX_PLAN_SETTINGS_H

#include "decode/model/timing.h"
#include "ports/linux/os/procfs.h"

enum { WHOLE_BUDGET = 100 }; /* in percent; means no limit */

enum live_mode { LIVE_AUTO, LIVE_PERF, LIVE_SYSFS };

struct live_settings {
	enum live_mode mode;

	/* With neither processes nor a command, whole CPUs are traced. */
	struct process_set processes;
	char *const *command; /* or NULL. The run lasts as long as it does */
	bool reserves_stdout; /* for the stream, so the command's output goes to standard error */
	bool is_cpu_wide;     /* although there is a command */
	const char *cpus;     /* a list; NULL for all that have a tracer */

	bool traces_user, traces_kernel, wants_timestamps;
	bool wants_cycles;
	unsigned cycle_threshold; /* the fewest cycles that a count reports; zero for the kernel's
				     256 */
	struct timing_settings timing;
	const char *const *filters; /* NULL, or a list that ends with NULL */
	const char *sink;           /* NULL for each CPU's best */
	uint64_t buffer_size;       /* rounded up to a power of two */
	unsigned budget_percent;    /* 1 to 100 */
	bool is_lossless;           /* needs processes or a command; the budget is then unused */
	const char *tee;            /* or NULL */

	/* For the self-test: coretap's own code is counted, and no stacks are sampled. */
	bool counts_agent;
};

#endif
