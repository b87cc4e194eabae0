/* Makes the row of an incident or of a timeline from the call log. */
#ifndef DECODE_WATCH_INCIDENT_H
#define DECODE_WATCH_INCIDENT_H

#include "decode/watch/incident_source.h"

/*
 * Completes `row`, which says what the trigger was and whose. Returns a copy for free(), or NULL if
 * memory is short. It may add functions, until their table is full.
 */
struct incident_row *incident_make(struct incident_row *row, const struct incident_source *source);

#endif
