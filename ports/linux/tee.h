/*
 * --tee: passes events on, and also saves them as a perf.data. If the disk fills up, it warns and
 * stops saving, and tracing goes on.
 */
#ifndef PORTS_LINUX_TEE_H
#define PORTS_LINUX_TEE_H

#include "decode/event.h"
#include "ports/linux/cpus.h"

struct tee;

/* Creates the file, for trace from `cpus`. Returns NULL on failure. */
struct tee *tee_open(const char *path, const cpu_set_t *cpus, struct error *error);

/* Returns the intake to use in place of `next`. */
struct intake *tee_insert(struct tee *tee, struct intake *next);

/* Completes the file, and frees the tee. Accepts NULL. */
int tee_close(struct tee *tee, struct error *error);

#endif
