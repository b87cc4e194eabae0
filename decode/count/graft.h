/*
 * Gives a stack callers that come from elsewhere than its own trace: from where the thread was
 * before a break, from a stack sample, or from a coroutine that was suspended. Such a second stack
 * is called a witness here. It is a node like any other, below any root.
 */
#ifndef DECODE_COUNT_GRAFT_H
#define DECODE_COUNT_GRAFT_H

#include "decode/count/call_tree.h"

enum graft_flag {
	GRAFT_GUESS = 1, /* the copy is loose, so that returns and samples can still refute it */
	GRAFT_MOVES = 2, /* the original runs no more, and gets any callers that the copy finds */
};

enum witness_result {
	WITNESS_DIFFERS,  /* from what the trace has shown, so it is not of this moment */
	WITNESS_REFUTES,  /* it differs only from callers that were guessed */
	WITNESS_AGREES,   /* as far as it goes, and knows no more */
	WITNESS_EXTENDS,  /* it agrees, and knows more callers */
	WITNESS_CONFIRMS, /* both are whole, and the same */
};

/* How many nodes a copy of this stack may take. */
uint32_t graft_depth(const struct counters *counters, uint32_t node);

/* Whether the stack has no unknown and no guessed caller. */
bool graft_is_certain(const struct counters *counters, uint32_t node);

/* Whether a thread can go on in this very node below `root`, with no copy. */
bool graft_can_stay(const struct counters *counters, uint32_t node, uint32_t root,
		    bool settles_guesses);

/* Copies a stack to below `root`, without its counts. There must be room for graft_depth(). */
uint32_t graft_copy(struct counters *counters, uint32_t node, uint32_t root, unsigned flags);

/* Compares two stacks by their activations, since a witness need not know of tail calls. */
enum witness_result graft_compare(const struct counters *counters, uint32_t node, uint32_t witness);

/*
 * After WITNESS_EXTENDS or WITNESS_AGREES: gives the stack the callers and the tail calls that only
 * the witness knows. It needs room for the witness.
 */
void graft_extend(struct counters *counters, uint32_t node, uint32_t witness, unsigned flags);

/* After WITNESS_REFUTES: makes the guessed callers unknown again. */
void graft_drop_guess(struct counters *counters, uint32_t number);

/* After WITNESS_CONFIRMS: takes the guessed callers as known. */
void graft_confirm(struct counters *counters, uint32_t node);

#endif
