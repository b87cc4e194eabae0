/* How much of a run is in its counts, apart from the loss that decode/model/loss.h lists. */
#ifndef DECODE_MODEL_COVERAGE_H
#define DECODE_MODEL_COVERAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Reasons why part of a run is missing, as bits. */
enum shortfall {
	SHORTFALL_SAMPLED = 1 << 0,
	SHORTFALL_LATE_START = 1 << 1,
	SHORTFALL_STOPPED_EARLY = 1 << 2,
	SHORTFALL_CUT_OFF = 1 << 3,
	SHORTFALL_RESTART = 1 << 4,
	SHORTFALL_AGENT_ERROR = 1 << 5,
	SHORTFALL_SET_ID = 1 << 6,
	SHORTFALL_LEFT_RUNNING = 1 << 7,
	SHORTFALL_CUT_SHORT = 1 << 8,
	SHORTFALL_KILLED = 1 << 9,
};

enum {
	SHORTFALL_KINDS = 10,
	/* The shortfalls that mean that something went wrong, and not that the user chose so. */
	SHORTFALLS_OF_BREAKAGE = SHORTFALL_STOPPED_EARLY | SHORTFALL_CUT_OFF | SHORTFALL_RESTART |
				 SHORTFALL_AGENT_ERROR,
	/* The shortfalls that mean that the command's work is not all in the run. */
	SHORTFALLS_OF_COMMAND =
		SHORTFALL_SET_ID | SHORTFALL_LEFT_RUNNING | SHORTFALL_CUT_SHORT | SHORTFALL_KILLED,
};

struct shortfall_description {
	char name[16];       /* in JSON, where it never changes */
	const char *meaning; /* for people */
};

/* By the number of the bit. */
extern const struct shortfall_description shortfall_descriptions[SHORTFALL_KINDS];

/* Figures that only some runs have, as bits. */
enum figure {
	FIGURE_USER = 1 << 0,         /* retired.user */
	FIGURE_KERNEL = 1 << 1,       /* retired.kernel */
	FIGURE_AUDIT = 1 << 2,        /* `counted`, which was held against retired.user */
	FIGURE_SYSTEM_CALLS = 1 << 3, /* `system_calls` */
};

enum { ALL_FIGURES = 2 * FIGURE_SYSTEM_CALLS - 1 };

/* Instructions in scope by the cores' own counters, traced or not. */
struct retired {
	uint64_t user, kernel;
};

/* Saved traces hold these numbers. */
enum command_fate { COMMAND_NONE, COMMAND_EXITED, COMMAND_KILLED, COMMAND_STILL_RUNNING };

/* The shell's status for a command that a signal killed is this plus the signal. */
enum { STATUS_OF_SIGNALS = 128 };

/* How the command of a live run stood when the run ended. */
struct command_end {
	uint8_t fate;   /* enum command_fate */
	uint8_t status; /* in the shell's form, once it has ended */
};

/* Keeps the first that failed, or else the last. */
static inline void command_end_add(struct command_end *sum, struct command_end part)
{
	if (part.fate && !sum->status)
		*sum = part;
}

/* These add up over a run. */
struct coverage {
	/* The time for which the target ran, and the part of it that is counted. Both are zero if
	 * the source cannot tell. */
	uint64_t ran, covered;
	uint64_t blind; /* the part of `ran` in which bursts were overdue, and so none stands for it
			 */
	uint64_t bursts;     /* separate stretches of tracing; zero while tracing is continuous */
	unsigned shortfalls; /* enum shortfall */
	struct command_end command;
	struct command_end test_command; /* of one that `coretap mark` ran */

	uint8_t known,
		unknown; /* enum figure: those that some part has, and that some part lacks */
	/* From a source: it has delivered the trace of just what `retired` has counted so far. */
	bool is_settled;
	/* What follows may have been traced at another rate. Sums do not keep this. */
	bool ends_stretch;
	struct retired retired;
	uint64_t in_clients; /* for the decoder: of retired.user, by the trace, in ignored programs
			      */
	/*
	 * From the decoder: the instructions in user space, and system calls, that the trace has.
	 */
	uint64_t counted, system_calls;
};

/* Whether every part has all these figures. */
static inline bool coverage_has(const struct coverage *coverage, unsigned figures)
{
	return (coverage->known & ~coverage->unknown & figures) == figures;
}

/* Adds `part` to `sum`. */
void coverage_add(struct coverage *sum, const struct coverage *part);

/*
 * For a stretch in which so many instructions were counted: how many that ran each one stands for.
 * It is 1 unless the stretch was sampled.
 */
double coverage_weight(const struct coverage *coverage, uint64_t instructions);

#endif
