/* The descriptions that a reader of frames must keep (agent/compact/record.h), as bytes. */
#ifndef AGENT_COMPACT_DESCRIPTIONS_H
#define AGENT_COMPACT_DESCRIPTIONS_H

#include "agent/compact/record.h"
#include "agent/compact/word_array.h"

/* Starts as all zero, and grows to KEPT_DESCRIPTION_BYTES and 12 MiB of indexes at most. */
struct descriptions {
	struct word_array places[DESCRIPTION_KINDS]; /* in `bytes`, from 1, plus `forgotten` */
	uint32_t forgotten;                          /* bytes, in all */
	uint8_t *bytes;
	size_t used, size;
};

/*
 * Copies a description, unless the format keeps none with that index. Returns false if there are
 * too many bytes of them, or memory is short.
 */
bool descriptions_keep(struct descriptions *descriptions, enum description_kind kind,
		       uint32_t index, const uint8_t *start, const uint8_t *end);

/* A cursor at the description, until the next is kept. It is spoilt if there is none. */
struct cursor descriptions_find(const struct descriptions *descriptions, enum description_kind kind,
				uint32_t index);

/* Forgets them all, at no cost, so that a hostile stream cannot waste time that way. */
void descriptions_forget(struct descriptions *descriptions);

/* Frees them all, and leaves it as it started. */
void descriptions_clear(struct descriptions *descriptions);

#endif
