/*
 * What the strobe has done, for the decoding thread. Each note is for a position in the trace
 * (tracing_position()), and is taken when the decoding comes there.
 */
#ifndef PORTS_LINUX_SCHEDULE_STROBE_NOTES_H
#define PORTS_LINUX_SCHEDULE_STROBE_NOTES_H

#include "ports/linux/tracing/fairness.h"
#include "ports/linux/tracing/flight_recorder.h"
#include "ports/linux/watch/probe_timer.h"

enum strobe_news {
	STROBE_REPORT,
	STROBE_GAP,     /* the target may have run untraced here */
	STROBE_UPSET,   /* this burst did not begin with what the strobe had interrupted */
	STROBE_RECORDS, /* from here on, trace is left to the flight recorder */
	STROBE_COUNTS,  /* and from here on it is not */
	STROBE_BURST,   /* of the recorder's trace, these clips are to be counted */
	STROBE_TRIGGER, /* these are for a trigger, such as some late calls */
	STROBE_PROBES,
};

struct strobe_note {
	enum strobe_news news;
	uint32_t position;
	uint64_t traced_ns;
	struct coverage figures; /* as from coverage_meter_take(), with all that time can tell */
	bool is_undrained;       /* a report from before tracing was first switched off */
	struct upset upset;
	struct clip *clips; /* these two are for the taker to free */
	struct late_call *late;
	uint16_t probed; /* the watches that probes time from here on */
	uint16_t missed;
	bool inherits; /* for these two, see struct probe_event */
};

/* Enough for the bursts of a second, and some to spare for reports and triggers. */
enum { STROBE_NOTES = 1024, SPARE_NOTES = 64 };

/* All zero, it is empty. */
struct strobe_notes {
	struct strobe_note ring[STROBE_NOTES];
	unsigned first, count;
};

/* There must be room. */
static inline void strobe_notes_add(struct strobe_notes *notes, struct strobe_note note,
				    uint32_t position)
{
	note.position = position;
	notes->ring[(notes->first + notes->count++) % STROBE_NOTES] = note;
}

/* Takes the oldest note, if it is for `position` or before. */
static inline bool strobe_notes_take(struct strobe_notes *notes, uint32_t position,
				     struct strobe_note *note)
{
	if (!notes->count || (int32_t)(position - notes->ring[notes->first].position) < 0)
		return false;
	*note = notes->ring[notes->first];
	notes->first = (notes->first + 1) % STROBE_NOTES;
	notes->count--;
	return true;
}

#endif
