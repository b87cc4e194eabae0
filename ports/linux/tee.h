/*
 * --tee: passes events on, and also saves them as a perf.data. If the disk fills up, the tee warns
 * and stops saving, and tracing goes on.
 */
#ifndef PORTS_LINUX_TEE_H
#define PORTS_LINUX_TEE_H

#include "decode/image/search.h"
#include "ports/linux/os/cpus.h"
#include "ports/linux/plan/settings.h"

struct tee;

/*
 * Creates the file that the settings name, for trace from `cpus`. Returns NULL on failure. `opener`
 * must outlive the tee, which reads each mapped file's build ID or fingerprint through it.
 */
struct tee *tee_open(const struct live_settings *settings, const cpu_set_t *cpus,
		     struct image_opener *opener, struct error *error);

/* Returns the consumer to use in place of `next`. */
struct event_consumer *tee_insert(struct tee *tee, struct event_consumer *next);

/* Completes the file, and frees the tee. Accepts NULL. */
int tee_close(struct tee *tee, struct error *error);

#endif
