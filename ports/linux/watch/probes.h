/*
 * The kernel's user-space probes on the watched functions. They are defined in tracefs as files are
 * mapped, which changes nothing in any process until they are opened. An agent that is killed
 * leaves only the definitions, which the next one removes.
 */
#ifndef PORTS_LINUX_WATCH_PROBES_H
#define PORTS_LINUX_WATCH_PROBES_H

#include <stdatomic.h>

#include "ports/linux/sideband/sideband.h"
#include "ports/linux/watch/probe_timer.h"

enum { MAX_PROBED_FILES = 16, FILES_REMEMBERED = 1024 };

struct probes {
	struct sideband *sideband;
	uint64_t seen[FILES_REMEMBERED]; /* hashes of files */
	size_t seen_count;
	struct probed_file {
		struct tracepoint entries, exits;
		uint16_t watches; /* a bit for each request */
	} files[MAX_PROBED_FILES];
	atomic_uint count, refused; /* the latter are watches that some file has, without probes */

	/* The opening thread's. */
	unsigned opened;
	uint16_t open_watches;
	struct event_list events;
};

/* Looks for the watched functions in a mapping's file. */
void probes_see_mapping(struct probes *probes, const struct mapping_event *mapping);

/* The watches that have open probes on all their functions. */
static inline uint16_t probes_watches(const struct probes *probes)
{
	return (uint16_t)(probes->open_watches & ~probes->refused);
}

/*
 * Puts those probes into the target that are not yet there. `rings` are by CPU. Another thread may
 * call this. Returns those of probes_watches() that have got more.
 */
uint16_t probes_open(struct probes *probes, const struct event_ring *rings);

/* Takes the probes out of the target for good. */
void probes_close(struct probes *probes);

/* Closes them, and removes their definitions. */
void probes_fini(struct probes *probes);

/* Sets the request, the site and its kind. Returns false if it is of no probe. */
bool probes_identify(const struct probes *probes, const struct tracepoint_hit *hit,
		     struct probe_hit *probe);

#endif
