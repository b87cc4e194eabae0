/* A comparison as a table, or as JSON. `top` is the most functions in a list, or 0 for all. */
#ifndef AGENT_HOST_DIFF_PRINT_H
#define AGENT_HOST_DIFF_PRINT_H

#include "agent/host/diff/comparison.h"

void comparison_print_table(const struct comparison *comparison, uint64_t top);

/* `regression` says which limit was passed, or is NULL. */
void comparison_print_json(const struct comparison *comparison, uint64_t top,
			   const char *regression);

#endif
