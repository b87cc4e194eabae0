/* The sentences with which every format for people begins. */
#ifndef AGENT_HOST_DIFF_SUMMARY_H
#define AGENT_HOST_DIFF_SUMMARY_H

#include <stdio.h>

#include "agent/host/diff/gate.h"

/*
 * Writes the totals, what both runs have, a command that failed and why a run is partial, with
 * `separator` between the lines. No line has a label or a name from a run, so the text needs no
 * escapes.
 */
void diff_summary_write(FILE *to, const struct comparison *comparison, const char *separator);

/* The warning that the gate cannot see more work in all, or NULL if it can. */
const char *diff_summary_caveat(const struct comparison *comparison);

/* Writes a line for each measure of the kernel's part that `whole` has, each after `separator`. */
void diff_summary_write_kernel(FILE *to, const struct comparison *comparison,
			       const struct change *whole, const char *separator);

#endif
