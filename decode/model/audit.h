/*
 * Holds what the trace shows of user space against the cores' own instruction counters, so that a
 * wrong count is found whatever its cause. docs/lossless.md justifies the tolerance.
 *
 * The kernel's instructions are not audited: tracers and counters start and stop at different
 * places within the kernel.
 */
#ifndef DECODE_MODEL_AUDIT_H
#define DECODE_MODEL_AUDIT_H

#include "decode/model/row.h"

/* What flows have found in the target's trace of user space. */
struct audit_evidence {
	uint64_t instructions;
	uint64_t exceptions, system_calls; /* the former include the latter */
};

/* Starts as all zero. */
struct audit {
	struct audit_evidence fresh; /* flows add to this, and the functions below empty it */
	uint8_t figures;             /* enum figure: those that the source last gave */
	uint64_t owed;               /* to clients, and yet to come off the totals' retired.user */
	uint32_t patchers;           /* living processes that have made a file's code writable */
	/* Since the source was last settled. */
	struct audit_evidence open;
	uint64_t retired, in_clients;
	bool may_be_patched; /* there has been such a process, so there is no tolerance */
	bool is_excused;     /* some of it ran with tracing off, or was not counted by the cores */
};

/* Adds a source's coverage to `totals`. If that is settled, also adds any loss that it shows. */
void audit_take_coverage(struct audit *audit, const struct coverage *coverage,
			 struct totals *totals);

/*
 * A process has made a file's code writable, or is the child of one that has. While it lives, only
 * an audit that finds no difference at all shows that the file's code is what ran.
 */
void audit_add_patcher(struct audit *audit, struct totals *totals);
void audit_remove_patcher(struct audit *audit);

/* Adds the fresh evidence to `totals`, and says there which figures the source has. */
void audit_flush(struct audit *audit, struct totals *totals);

#endif
