/*
 * A stream's windows in order, with their loss and with gaps for the windows that never came. The
 * memory is fixed: when the slices run out, neighbours are joined in pairs.
 */
#ifndef AGENT_HOST_EXPORT_WINDOW_SERIES_H
#define AGENT_HOST_EXPORT_WINDOW_SERIES_H

#include "agent/output/json.h"
#include "agent/protocol/protocol.h"
#include "decode/model/row.h"

enum { SERIES_MAX_SLICES = 1024 };

struct slice {
	uint64_t windows, absent_windows; /* the first includes the second */
	uint64_t instructions, cycles;
	uint64_t untraced[METRICS]; /* how much more a sampled run is estimated to have run */
	uint64_t lag_ns;            /* the part of `duration_ns` that may belong to later windows */
	/* Of the windows that came, and of the absent windows whose time the agent's clock gave. */
	uint64_t duration_ns;
	uint64_t unmeasured_windows; /* the absent windows that `duration_ns` leaves out */
	uint64_t live_ns, traced_ns;
	uint64_t loss[LOSS_CAUSES];
	unsigned shortfalls;           /* enum shortfall */
	char mark[MARK_MAX_BYTES + 1]; /* of its first window */
};

struct window_series {
	struct row_consumer consumer;
	size_t count;
	uint64_t stride; /* windows in a full slice */
	struct slice slices[SERIES_MAX_SLICES];

	/* A window is placed when its totals come, since they tell what was missed before it. */
	struct window_row window; /* without its mark */
	char mark[MARK_MAX_BYTES + 1];
	bool is_in_window;
	uint64_t last_number, last_end_ms; /* of the last window that came; 0 if unknown */
	struct slice gap;                  /* the windows missed since then */
};

/* The series must be all zero beforehand. */
void window_series_init(struct window_series *series);

/* Writes the member "timeline", which timeline.js draws. Call it after the last row. */
void window_series_json(struct json *json, struct window_series *series);

#endif
