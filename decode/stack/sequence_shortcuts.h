/*
 * Remembers where a whole sequence of call steps leads from one node of the call tree.
 *
 * An engine's cache has such sequences under numbers of its own. Each serves every caller, but most
 * are run again and again under the same few stacks, and then all the steps are one probe and one
 * increment here. The nodes on the way get their counts when the entry is replaced or flushed.
 *
 * An entry is made of known steps (decode/stack/known_step.h). All entries must be flushed
 * before nodes are renumbered, and before the engine gives a number to another sequence.
 */
#ifndef DECODE_STACK_SEQUENCE_SHORTCUTS_H
#define DECODE_STACK_SEQUENCE_SHORTCUTS_H

#include "decode/stack/call_nodes.h"
#include "decode/stack/step_queue.h"

enum {
	SEQUENCE_NUMBER_BITS = 15,
	SEQUENCE_MAX_STEPS = 2 * STEP_GROUP,
	LEG_LENGTH_BITS = 32 - NODE_NUMBER_BITS - 1
};

struct sequence_label {
	uint32_t number : SEQUENCE_NUMBER_BITS; /* from 1 */
	uint32_t step_count : 5;
	uint32_t instructions : 12;
};

/* One run of a sequence. */
struct sequence_hit {
	const struct call_step *steps;
	struct sequence_label label;
	uint32_t start; /* the instructions before it */
};

struct sequence_shortcut {
	uint32_t from;
	uint16_t sequence; /* its number; 0 in an empty entry */
	uint16_t lead;     /* instructions before the first step */
	uint32_t to : 24, step_count : 8;
	uint32_t hits;
};

/* From one step to the next, or to the sequence's end. */
struct shortcut_leg {
	uint32_t node : NODE_NUMBER_BITS, calls : 1, instructions : LEG_LENGTH_BITS;
};

struct sequence_shortcuts {
	struct sequence_shortcut *entries;
	struct shortcut_leg (*legs)[SEQUENCE_MAX_STEPS]; /* beside the entries; no hit reads them */
	uint32_t count;
	bool is_empty;
	struct call_nodes *nodes;
};

/*
 * Reserves up to `bytes`. `nodes` must outlive it. Returns -1 if memory is short; it needs
 * sequence_shortcuts_fini() either way.
 */
int sequence_shortcuts_init(struct sequence_shortcuts *shortcuts, size_t bytes,
			    struct call_nodes *nodes);

/* Frees the entries. Hits that were not flushed are lost. */
void sequence_shortcuts_fini(struct sequence_shortcuts *shortcuts);

/* Counts all hits into the nodes, and forgets all entries. */
void sequence_shortcuts_flush(struct sequence_shortcuts *shortcuts);

/*
 * Remembers the way that a sequence's `count` steps take from a node, with no hits. Returns false
 * if a step is not known, or a leg is too long.
 */
bool sequence_shortcuts_learn(struct sequence_shortcuts *shortcuts, uint32_t from,
			      uint16_t sequence, const struct call_step *steps, size_t count,
			      uint32_t instructions);

/* The one place for this node and sequence. */
static inline struct sequence_shortcut *
sequence_shortcuts_place(const struct sequence_shortcuts *shortcuts, uint32_t from,
			 uint16_t sequence)
{
	uint32_t hash = from * UINT32_C(0x9e3779b1) + sequence * UINT32_C(0x85ebca6b);

	return &shortcuts->entries[(uint64_t)hash * shortcuts->count >> 32];
}

#endif
