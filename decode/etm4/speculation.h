/*
 * Holds a speculating tracer's packets back until it says that they really ran. Such a tracer
 * writes P0 elements early, and later commits the oldest, cancels the newest, or corrects the
 * newest atom. What comes out is the trace of a tracer that does not speculate.
 */
#ifndef DECODE_ETM4_SPECULATION_H
#define DECODE_ETM4_SPECULATION_H

#include "decode/etm4/packet.h"

/* Room for 255 P0 elements, each with an address, a timestamp and a cycle count. */
enum { SPECULATION_CAPACITY = 1024 };

struct speculation {
	unsigned oldest, end; /* free-running positions in `queue` */
	uint32_t committed;   /* P0 elements that are still in the queue, and may leave it */
	uint32_t uncommitted; /* those that follow them */
	uint32_t max_depth;   /* with more uncommitted than this, the oldest commit by themselves */
	bool has_info;
	struct etm4_packet peeked; /* the part of the oldest atoms that may leave */
	struct etm4_packet queue[SPECULATION_CAPACITY];
};

/* Empties it. The next packet must be a Trace Info. There is nothing to free. */
void speculation_start(struct speculation *speculation, uint32_t max_depth);

/*
 * Takes the next packet. Returns false if that resolves elements which are not there, or the queue
 * is full; the trace then makes no sense until the next sync.
 */
bool speculation_add(struct speculation *speculation, const struct etm4_packet *packet);

/* A short way to add an atom packet, once speculation_add() has had a Trace Info. */
bool speculation_add_atoms(struct speculation *speculation, uint32_t atoms);

/* How many packets it holds. Atoms that come in a row share few of them. */
static inline unsigned speculation_length(const struct speculation *speculation)
{
	return speculation->end - speculation->oldest;
}

/*
 * Returns the oldest packet if nothing can undo it any more, or else NULL. It stays in the queue,
 * and is valid until the next change. Atoms come up to `most_atoms` to a packet, and its header is
 * that of the first alone.
 */
const struct etm4_packet *speculation_peek(struct speculation *speculation, unsigned most_atoms);

/* Removes the packet that speculation_peek() has just returned. */
void speculation_pop(struct speculation *speculation);

#endif
