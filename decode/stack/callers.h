/*
 * Gives a stack callers that its own trace has not shown. They come from a second stack, the
 * evidence: where the thread was before a break, a stack sample, or a coroutine that was suspended.
 * The evidence is a node like any other, below any root.
 */
#ifndef DECODE_STACK_CALLERS_H
#define DECODE_STACK_CALLERS_H

#include "decode/stack/call_tree.h"

enum copy_flag {
	COPY_AS_GUESS =
		1, /* the copy is provisional, so that returns and samples can still refute it */
	COPY_REPLACES = 2, /* the original runs no more, and gets any callers that the copy finds */
};

/* What the evidence says of a stack. */
enum evidence_verdict {
	EVIDENCE_DIFFERS,  /* from callers that the trace has shown, so it is of another moment */
	EVIDENCE_REFUTES,  /* it differs only from callers that were guessed */
	EVIDENCE_AGREES,   /* as far as it goes, and has no further callers */
	EVIDENCE_EXTENDS,  /* it agrees, and has further callers */
	EVIDENCE_CONFIRMS, /* both stacks are whole, and the same */
};

/* How many nodes a copy of this stack may take. */
uint32_t callers_room_for_copy(const struct call_tree *tree, uint32_t node);

/* Whether the stack has no unknown and no guessed caller. */
bool callers_are_certain(const struct call_tree *tree, uint32_t node);

/* Whether a thread can go on in this very node below `root`, with no copy. */
bool callers_need_no_copy(const struct call_tree *tree, uint32_t node, uint32_t root,
			  bool settles_guesses);

/* Copies a stack to below `root`, without its counts. There must be room for
 * callers_room_for_copy(). */
uint32_t callers_copy(struct call_tree *tree, uint32_t node, uint32_t root, unsigned flags);

/*
 * An exception or a longjmp has landed in `node`, or in any outer call of the same function.
 * Returns a stack on which the calls from the outermost of those are a guess, for returns to put
 * right; or `node` itself if there is no doubt, or no room; or a floating stack if those calls are
 * not all known.
 */
uint32_t callers_doubt_depth(struct call_tree *tree, uint32_t node);

/* Compares two stacks by their activations, since the evidence may lack tail calls. */
enum evidence_verdict callers_compare(const struct call_tree *tree, uint32_t node,
				      uint32_t evidence);

/*
 * After EVIDENCE_EXTENDS or EVIDENCE_AGREES: gives the stack the callers and the tail calls that
 * only the evidence knows. There must be room for a copy of the evidence.
 */
void callers_extend(struct call_tree *tree, uint32_t node, uint32_t evidence, unsigned flags);

/*
 * After EVIDENCE_REFUTES: makes the guessed callers unknown again. Returns whether that has lost
 * callers beyond them that were known, as after callers_doubt_depth().
 */
bool callers_drop_guess(struct call_tree *tree, uint32_t number);

/* After EVIDENCE_CONFIRMS: takes the guessed callers as known. */
void callers_confirm(struct call_tree *tree, uint32_t node);

#endif
