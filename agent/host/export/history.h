/* A stream's windows in order, in fixed memory: when it is full, neighbours are joined in pairs. */
#ifndef AGENT_HOST_EXPORT_HISTORY_H
#define AGENT_HOST_EXPORT_HISTORY_H

#include "agent/protocol/protocol.h"
#include "decode/model/row.h"

enum { HISTORY_MAX_SLICES = 1024 };

struct slice {
	uint64_t windows, instructions, duration_ns;
	uint64_t live_ns, traced_ns;
	bool has_loss;
	char mark[MARK_MAX_BYTES + 1]; /* of its first window */
};

struct history {
	struct row_consumer consumer;
	size_t count;
	uint64_t stride; /* windows in a full slice */
	struct slice slices[HISTORY_MAX_SLICES];
};

/* It must be all zero beforehand. */
void history_init(struct history *history);

#endif
