/*
 * A thread that switches tracing on and off as the pacer says. Decoding takes many times as long as
 * the target did, so if one thread did both, nothing would be traced while a costly piece was
 * decoded. The strobe runs ahead, as far as the rings have room.
 *
 * It leaves notes of what it did, which the decoding thread takes. That thread makes every call
 * here. Only for a mode with rings.
 */
#ifndef PORTS_LINUX_SCHEDULE_STROBE_H
#define PORTS_LINUX_SCHEDULE_STROBE_H

#include "ports/linux/schedule/pacer.h"
#include "ports/linux/schedule/schedule.h"
#include "ports/linux/schedule/strobe_notes.h"

struct strobe;

/* Returns a strobe that is held, with no thread yet; or NULL if memory is short. */
struct strobe *strobe_new(const struct schedule *parts);

/* Starts the thread. Returns an error number, or zero. */
int strobe_start(struct strobe *strobe);

/* Ends the thread, and leaves tracing off. Takes NULL. */
void strobe_free(struct strobe *strobe);

/* Switches tracing off, until either of the next two is called. */
void strobe_hold(struct strobe *strobe);

/* Lets tracing go on as planned. If everything is to be traced, it is on when this returns. */
void strobe_release(struct strobe *strobe);

/* The same, for a test that begins now. */
void strobe_begin_test(struct strobe *strobe);

/*
 * For an agent that runs on traced CPUs, where decoding would make more trace to decode. If
 * everything is being traced, this holds the strobe; or begins to sample, if that would take long.
 */
void strobe_make_way(struct strobe *strobe);

/* See struct schedule_ops. */
void strobe_recall(struct strobe *strobe, bool wants_trace, bool is_last);

/* As sentry_take_calls(). */
bool strobe_take_calls(struct strobe *strobe, struct probed_calls *calls);

/* Notes a report of what has run since the last. It may end the stretch too. */
void strobe_report(struct strobe *strobe, bool ends_stretch);

/*
 * Whether every note has been taken, and the target has not run since the last report. A target
 * that is not running has nothing in the sinks.
 */
bool strobe_is_still(struct strobe *strobe);

/* Takes the oldest note, if it is for `position` or before. */
bool strobe_take_note(struct strobe *strobe, uint32_t position, struct strobe_note *note);

/*
 * Says that decoding has come to `position`, in `decoding_ns` of CPU time since the last call, and
 * passes on what it has learnt of the sinks. Returns whether the agent cannot keep to its budget.
 */
bool strobe_learn(struct strobe *strobe, uint32_t position, uint64_t decoding_ns);

#endif
