/* A row of a `detail` line, as the models see it. */
#ifndef AGENT_HOST_COMPACT_COMPACT_ROW_H
#define AGENT_HOST_COMPACT_COMPACT_ROW_H

#include <stdbool.h>
#include <stdint.h>

enum { ROW_MAX_CELLS = 160, MAX_TEXTS = 1 << 15 };

/* A cell is a signed number, or a text: the strings that stand side by side in the row. */
struct compact_row {
	unsigned count;
	uint64_t cells[ROW_MAX_CELLS]; /* texts are numbered from 0, by first use */
	bool is_text[ROW_MAX_CELLS];
};

#endif
