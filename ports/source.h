/*
 * A source of trace: a capture file, the perf AUX ring or a sysfs sink.
 *
 * Every operation but nudge() runs on one thread, the session's decoding thread, which outlives the
 * source's activity: a CoreSight sink belongs to the thread that opened its perf events.
 */
#ifndef PORTS_SOURCE_H
#define PORTS_SOURCE_H

#include <stdatomic.h>

#include "decode/image/search.h"
#include "decode/model/event.h"
#include "decode/model/stack_needs.h"

enum source_state { SOURCE_FAILED = -1, SOURCE_FINISHED, SOURCE_RUNNING };

struct source;

struct source_ops {
	/* Describes the tracers and starts tracing. A failure leaves nothing changed. */
	int (*start)(struct source *source, struct event_consumer *consumer, struct error *error);
	/*
	 * Delivers what is ready. With nothing to do it waits for at most `wait_ms`, so that the
	 * caller can close windows and answer clients.
	 */
	enum source_state (*step)(struct source *source, unsigned wait_ms, struct error *error);
	/* From any thread: the caller has work, so step() need wait no longer. May be NULL. */
	void (*nudge)(struct source *source);
	/* Delivers all trace up to now; tracing goes on. NULL if the source holds nothing back. */
	int (*drain)(struct source *source, struct error *error);
	/* As drain(), and then delivers an EVENT_INCIDENT for a request. May be NULL. */
	int (*trigger)(struct source *source, struct error *error);
	/*
	 * A window is due. A source that samples delivers a coverage that ends the stretch, which
	 * closes the window, and may then change its rate. May be NULL.
	 */
	void (*end_stretch)(struct source *source);
	/* Follows drain() at a mark, once the window before it has been closed. May be NULL. */
	void (*begin_test)(struct source *source);
	/*
	 * Ends tracing, delivers the rest and puts the machine back as it was. Called once after a
	 * successful start, whatever step() returned. May be NULL.
	 */
	int (*stop)(struct source *source, struct error *error);
	void (*free)(struct source *source);
};

struct source {
	const struct source_ops *ops;
	const char *kind;  /* for the stream's hello: "perf", "sysfs", "perf.data", ... */
	bool can_restart;  /* start() may follow stop(), with a new consumer */
	bool is_live;      /* windows follow the wall clock, and no client is ever waited for */
	bool holds_target; /* windows follow `free_ns` instead */

	/* Where this source's images are; the session adds the user's folders. Set before start. */
	struct image_opener *opener;
	const char *kcore, *kallsyms;
	const struct vdso_paths *vdsos;

	struct stack_needs stack_needs; /* live: kept up to date by the decoder */

	/* Kept up to date by the source, and read between its operations. */
	uint64_t bytes_read, bytes_total; /* progress; the total is zero if unknown */
	uint64_t traced_ns;               /* live: time so far with tracing switched on */
	uint64_t free_ns;    /* time so far in which a target that is held was free to run */
	uint64_t closing_ns; /* for which stop() only waited for the kernel to let go of events */
	int exit_status;     /* live: the traced command's, in the shell's form */
};

static inline void source_free(struct source *source)
{
	if (source)
		source->ops->free(source);
}

#endif
