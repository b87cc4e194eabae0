/*
 * The flight recorder. Between bursts the hardware goes on tracing, and the AUX rings are left to
 * overwrite themselves, whatever the decoding thread is busy with. The strobe copies out clips of
 * what is wanted: each burst, and what led up to a trigger. The decoding thread keeps the records
 * that describe the chunks, and puts the two together.
 *
 * The kernel copies a sink with its interrupts off, but no more than the ring has room for. So the
 * recorder shows it only a little room at a time, which bounds that delay.
 */
#ifndef PORTS_LINUX_TRACING_FLIGHT_RECORDER_H
#define PORTS_LINUX_TRACING_FLIGHT_RECORDER_H

#include "ports/linux/tracing/mode.h"

struct flight_recorder;

/* A list of copies from the rings. NULL is empty. */
struct clip;

enum recorder_state {
	RECORDER_OFF,      /* all trace is counted */
	RECORDER_ON,       /* between bursts */
	RECORDER_IN_BURST, /* with more room */
};

/* Returns NULL if memory is short. The mode must have rings. */
struct flight_recorder *flight_recorder_new(struct hardware *hardware,
					    const struct trace_mode *mode);

/* Takes NULL. */
void flight_recorder_free(struct flight_recorder *recorder);

/* The functions from here on are the strobe's. The state changes only while tracing is off. */
void flight_recorder_set(struct flight_recorder *recorder, enum recorder_state state);

/*
 * Tells the kernel what room each ring has now, and restarts a tracer that it has stopped for want
 * of any, if `is_tracing`. Trace that is yet to be counted is copied out before a ring goes over
 * it.
 */
void flight_recorder_make_room(struct flight_recorder *recorder, bool is_tracing);

/* Copies the trace of the burst. */
struct clip *flight_recorder_clip_burst(struct flight_recorder *recorder);

/*
 * Copies the latest of the trace that the rings have got in the last `age_ns`, as far as memory
 * allows; UINT64_MAX is allowed more. With `earlier` clips, it leaves out what those have, and
 * returns both.
 */
struct clip *flight_recorder_clip(struct flight_recorder *recorder, uint64_t age_ns,
				  struct clip *earlier);

/* Whether so many clips wait to be decoded that no burst should begin. */
bool flight_recorder_is_behind(const struct flight_recorder *recorder);

/* Either thread may free clips. */
void flight_recorder_drop(struct flight_recorder *recorder, struct clip *clips);

/* The rest are the decoding thread's. This keeps a finding, in place of the oldest. */
void flight_recorder_keep(struct flight_recorder *recorder, const struct trace_finding *finding);

/*
 * Points the chunk of a finding that is counted at bytes which no ring can go over. Returns what to
 * free() once the chunk has been decoded.
 */
void *flight_recorder_secure(struct flight_recorder *recorder, struct trace_finding *finding);

/* Says that the target may have run untraced before the next finding. */
void flight_recorder_add_gap(struct flight_recorder *recorder);

/*
 * Steps to the next finding that ended at `since` or later, and whose chunk the clips have, whole
 * or from some frame on. `*cursor` starts as 0. Returns false at the end.
 */
bool flight_recorder_recall(const struct flight_recorder *recorder, const struct clip *clips,
			    uint64_t since, uint64_t *cursor, struct trace_finding *finding);

#endif
