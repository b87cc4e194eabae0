/* Time away, latency and incidents: all of this folder, as the decoder sees it. */
#ifndef DECODE_WATCH_WATCH_H
#define DECODE_WATCH_WATCH_H

#include "decode/flow/flow_set.h"

struct watch;

/*
 * Makes the watcher of `flows`, which must keep call paths. That and `settings` must outlive it.
 * The flight recorder takes `log_bytes` if anything can trigger. Returns -1 if memory is short;
 * `*made` needs watch_free() either way.
 */
int watch_new(struct watch **made, struct flow_set *flows, const struct timing_settings *settings,
	      size_t log_bytes);

/* This and the next take NULL. */
void watch_free(struct watch *watch);

/* Sees an event before the rest of the decoder does. */
void watch_see_event(struct watch *watch, const struct event *event);

#endif
