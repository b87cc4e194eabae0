#include "decode/model/coverage.h"

_Static_assert(SHORTFALL_KILLED == 1 << (SHORTFALL_KINDS - 1), "each bit has a description");

const struct shortfall_description shortfall_descriptions[SHORTFALL_KINDS] = {
	{ "sampled", "only part of the execution was traced" },
	{ "late_start", "the stream was joined after its first window" },
	{ "stopped_early", "decoding stopped before the capture's end" },
	{ "cut_off", "it was cut off" },
	{ "restart", "the agent was restarted before it had ended" },
	{ "agent_error", "the agent failed" },
	{ "set_id",
	  "the kernel stopped tracing a set-ID program; take its set-ID bits off, or trace only "
	  "user space, as root, losslessly and with no filter" },
	{ "left_running", "the target left processes running; make it wait for them" },
	{ "cut_short", "the run ended before its command; give it a longer duration, or none" },
	{ "killed", "a signal killed the command; mend that, and run it again" },
};

void coverage_add(struct coverage *sum, const struct coverage *part)
{
	sum->ran += part->ran;
	sum->covered += part->covered;
	sum->blind += part->blind;
	sum->bursts += part->bursts;
	sum->shortfalls |= part->shortfalls;
	command_end_add(&sum->command, part->command);
	command_end_add(&sum->test_command, part->test_command);
	sum->known |= part->known;
	sum->unknown |= part->unknown;
	sum->retired.user += part->retired.user;
	sum->retired.kernel += part->retired.kernel;
	sum->counted += part->counted;
	sum->system_calls += part->system_calls;
}

/* The counters speak only for user space, so where the kernel has much of the trace, time does. */
double coverage_weight(const struct coverage *coverage, uint64_t instructions)
{
	bool has_counters =
		coverage_has(coverage, FIGURE_AUDIT) && coverage->counted > instructions / 2;
	uint64_t all = has_counters ? coverage->retired.user : coverage->ran;
	uint64_t part = has_counters ? coverage->counted : coverage->covered;

	return (coverage->shortfalls & SHORTFALL_SAMPLED) && part && all > part
		       ? (double)all / (double)part
		       : 1;
}
