/* Finds in the call log a call that probes have timed, on another clock than the trace's. */
#ifndef DECODE_WATCH_PROBED_CALL_H
#define DECODE_WATCH_PROBED_CALL_H

#include "decode/watch/incident_source.h"

/*
 * Sets the source's entries to those of the row's call, whose time is known to within some
 * microseconds, and corrects the row by them. The entries may be none.
 */
void probed_call_find(struct incident_source *source, struct incident_row *row);

#endif
