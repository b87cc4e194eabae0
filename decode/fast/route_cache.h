/*
 * The route cache. A route is the way that one run sequence's call steps take through the call
 * tree, from one node.
 *
 * A sequence serves every caller, but most are run again and again under the same few stacks. A
 * route makes all its steps one probe and one increment. The nodes on the way get their counts when
 * it is replaced or flushed.
 *
 * A route is made of shortcuts (decode/count/shortcuts.h), and lasts until nodes are renumbered.
 */
#ifndef DECODE_FAST_ROUTE_CACHE_H
#define DECODE_FAST_ROUTE_CACHE_H

#include "decode/flow/step_queue.h"

enum { ROUTE_MAX_STEPS = 2 * STEP_GROUP, LEG_LENGTH_BITS = 32 - NODE_NUMBER_BITS - 1 };

struct route {
	uint32_t from;
	uint16_t sequence; /* its number; 0 in an empty entry */
	uint16_t lead;     /* instructions before the first step */
	uint32_t to : 24, step_count : 8;
	uint32_t hits;
};

/* From one step to the next, or to the sequence's end. */
struct route_leg {
	uint32_t node : NODE_NUMBER_BITS, calls : 1, instructions : LEG_LENGTH_BITS;
};

struct route_cache {
	struct route *entries;
	struct route_leg (*legs)[ROUTE_MAX_STEPS]; /* beside the entries; no hit reads them */
	uint32_t count;
	bool is_empty;
	struct call_nodes *nodes;
};

/*
 * Reserves up to `bytes`. `nodes` must outlive it. Returns -1 if memory is short; it needs
 * route_cache_fini() either way.
 */
int route_cache_init(struct route_cache *routes, size_t bytes, struct call_nodes *nodes);

/* Frees the entries. Hits that were not flushed are lost. */
void route_cache_fini(struct route_cache *routes);

/* Counts all hits into the nodes, and forgets all routes. */
void route_cache_flush(struct route_cache *routes);

/*
 * Remembers the route that a sequence's `count` steps take from a node, with no hits. Returns false
 * if a step has no shortcut, or a leg is too long.
 */
bool route_cache_learn(struct route_cache *routes, uint32_t from, uint16_t sequence,
		       const struct call_step *steps, size_t count, uint32_t instructions);

/* The one place for this node and sequence. */
static inline struct route *route_cache_place(const struct route_cache *routes, uint32_t from,
					      uint16_t sequence)
{
	uint32_t hash = from * UINT32_C(0x9e3779b1) + sequence * UINT32_C(0x85ebca6b);

	return &routes->entries[(uint64_t)hash * routes->count >> 32];
}

#endif
