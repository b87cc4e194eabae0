/*
 * The flight recorder. Between bursts the hardware can go on tracing into a sink that wraps, at no
 * cost in decoding. This keeps the newest of that trace, in case a trigger asks what led up to it.
 */
#ifndef PORTS_LINUX_RECORDER_H
#define PORTS_LINUX_RECORDER_H

#include "decode/model/event.h"

struct recorder;

/* Returns an empty one of a fixed size, or NULL if memory is short. Release it with free(). */
struct recorder *recorder_new(void);

/* Copies an event's chunk, which is in memory, or the end of a large one. The oldest make way. */
void recorder_keep(struct recorder *recorder, const struct event *event);

/* Forgets them all. Accepts NULL. */
void recorder_clear(struct recorder *recorder);

/* Delivers the chunks, oldest first and marked as being for a trigger, and clears. Accepts NULL. */
void recorder_deliver(struct recorder *recorder, struct event_consumer *consumer);

#endif
