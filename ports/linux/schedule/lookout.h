/*
 * The strobe's work between the bursts of a sample: it keeps the flight recorder running, hears the
 * sentry, and clips the recorder's trace when that calls. The strobe makes every call under its
 * lock. A run may lack the recorder, the sentry or both.
 */
#ifndef PORTS_LINUX_SCHEDULE_LOOKOUT_H
#define PORTS_LINUX_SCHEDULE_LOOKOUT_H

#include "ports/linux/schedule/schedule.h"
#include "ports/linux/schedule/strobe_notes.h"

/* All zero but for the first two members at first. */
struct lookout {
	const struct schedule *parts;
	struct strobe_notes *notes;
	bool is_recorded;               /* trace is being left to the recorder */
	bool is_recording;              /* tracing is on for it alone */
	uint64_t ran_at_off, ran_at_on; /* the meter's readings */
	uint32_t position;              /* in the trace, when tracing was last off */
	uint64_t paused_ns;             /* when this switching of the tracers began; or zero */
	struct clip *late_clips;        /* from when a call that is still open became late */
	uint64_t faulted_ns;
	uint16_t probed;
	bool has_taken_over; /* from the decoder, since the last look */
	uint64_t due_ns;     /* when to look again */
	uint64_t paced_ns,
		calm_ns; /* when the trace's rate was last taken; the wait that it allows */
	uint32_t paced_position;
};

/* Whether tracing everything would now do harm, or be of no use. */
bool lookout_wants_samples(const struct lookout *lookout);

/*
 * While everything is traced: has probes time the calls from now on, if that is needed and
 * they have just become ready. Returns whether so; the trace must then end before the next look.
 */
bool lookout_take_over(struct lookout *lookout);

/* Says that the target's CPUs are being interrupted, from now until the next look. */
void lookout_begin_pause(struct lookout *lookout);

/* Makes way for tracing that is counted. That must come on at once, and lookout_see_on() follow. */
void lookout_give_way(struct lookout *lookout, bool is_whole);
void lookout_see_on(struct lookout *lookout);

/* These go around the end of such tracing. The first returns for how long the target ran in it. */
uint64_t lookout_before_off(struct lookout *lookout);
void lookout_see_off(struct lookout *lookout);

/* Starts the recorder, unless it is on. No other tracing may be on. */
void lookout_record(struct lookout *lookout);

/* Stops it. */
void lookout_rest(struct lookout *lookout);

/* Hears the sentry, and sets `due_ns`. Not within a burst of a sample. */
void lookout_look(struct lookout *lookout, bool is_last);

/* Notes a clip of the recorder's latest trace. */
void lookout_clip(struct lookout *lookout);

/* Fills two places for each CPU with what to wait on; and takes the results. */
void lookout_poll(struct lookout *lookout, struct pollfd *polls);
void lookout_polled(struct lookout *lookout, const struct pollfd *polls);

/* Frees what a note or the lookout itself still holds. */
void lookout_drop_note(struct lookout *lookout, struct strobe_note *note);
void lookout_fini(struct lookout *lookout);

#endif
