/*
 * The rules by which branches move a thread through the call tree.
 *
 * A tail call appears under the function that made it. A PLT stub appears beside the function that
 * it leads to, not above it. A stack whose outer callers the trace has not shown is "floating": its
 * outermost known node is loose, below NODE_UNKNOWN. Each return from that node reveals one caller.
 *
 * Functions here return a node's number, and need room for CALL_TREE_RESERVE more nodes.
 */
#ifndef DECODE_COUNT_CALL_TREE_H
#define DECODE_COUNT_CALL_TREE_H

#include "decode/count/call_step.h"

enum { CALL_TREE_RESERVE = 8 };

/* Why a thread's flow stopped, which decides what its next instruction can mean. */
enum pause {
	PAUSE_GAP,       /* trace is missing: anything may have happened */
	PAUSE_SWITCH,    /* the context changed between two instructions */
	PAUSE_EXCEPTION, /* also after the return from one */
	PAUSE_NO_IMAGE,  /* it ran code that cannot be read */
};

/* The shared node for `function`, entered from `parent` in the way of `kind`. No call is counted.
 */
uint32_t call_tree_child(struct counters *counters, uint32_t parent, uint32_t function,
			 enum call_kind kind);

/* The same, with the call counted and made at the counters' `call_site`. */
uint32_t call_tree_enter(struct counters *counters, uint32_t parent, uint32_t function,
			 enum call_kind kind);

/* A new loose node. With a root as `parent`, it is a guess that the function has no caller. */
uint32_t call_tree_loose(struct counters *counters, uint32_t parent, uint32_t function,
			 enum call_kind kind);

/* The node that stands for unknown callers below `root`. */
uint32_t call_tree_unknown(struct counters *counters, uint32_t root);

/* A new floating stack of one function. */
uint32_t call_tree_float(struct counters *counters, uint32_t root, uint32_t function);

/* The node after a step from `node`. A call is counted. */
uint32_t call_tree_follow(struct counters *counters, uint32_t node, struct call_step step);

/* The node after a branch of `kind` whose target will not be seen. It adds none, and may be 0. */
uint32_t call_tree_leave(const struct counters *counters, uint32_t node, enum branch_kind kind);

/* The node in which block `to` runs after a pause in `node`; 0 if nothing explains the place. */
uint32_t call_tree_resume(struct counters *counters, uint32_t node, enum pause pause,
			  const struct block *to);

/*
 * Says that node `number`, whose callers were unknown or guessed, was entered from `function` in
 * the way of `kind`. Returns that caller's node, 0 if its callers are not in doubt.
 */
uint32_t call_tree_reveal(struct counters *counters, uint32_t number, uint32_t function,
			  enum call_kind kind);

/* The node that a return from `node` leaves: tail calls return for those that made them. */
uint32_t call_tree_activation(const struct counters *counters, uint32_t node);

/* The caller of the function that is running in `node`, whatever tail calls led there. */
uint32_t call_tree_return_target(const struct counters *counters, uint32_t node);

/* The innermost handler of an exception or a signal in the stack, or 0. */
uint32_t call_tree_handler(const struct counters *counters, uint32_t node);

/* Whether an exception's or a signal's handler may start with this block. */
bool call_tree_may_be_handler(const struct counters *counters, const struct block *block);

/* Whether the node is a function's, and not a root, the unknown callers, or 0. */
static inline bool call_node_is_frame(const struct call_node *node)
{
	_Static_assert(NODE_ROOT < NODE_CALL && NODE_UNKNOWN + 1 == NODE_CALL, "these come first");
	return node->kind >= NODE_CALL;
}

#endif
