/*
 * Puts several CPUs' output in time order, however long it is, by way of a scratch file for each.
 * A CPU's own pieces keep their order; among CPUs, ties go to the lowest number.
 */
#ifndef AGENT_SAMPLES_MERGER_H
#define AGENT_SAMPLES_MERGER_H

#include <stdio.h>

#include "decode/model/event.h"

struct merger {
	FILE *spools[MAX_CPUS];
};

/* A CPU's times must not go back. */
int merger_add(struct merger *merger, int32_t cpu, uint64_t time, const char *bytes, size_t size,
	       struct error *error);

/* Gives `write` everything, in order. A piece may come in several parts. */
int merger_run(struct merger *merger, void (*write)(void *context, const char *bytes, size_t size),
	       void *context, struct error *error);

/* Closes the scratch files. Also takes a merger that is all zero. */
void merger_fini(struct merger *merger);

#endif
