/*
 * Rebuilds call stacks from branches. A stack is one node of the call tree, so a thread's whole
 * state is a number, and the same branch from the same node always leads to the same node.
 *
 * A tail call appears under the function that made it. A PLT stub appears beside the function that
 * it leads to, not above it. Callers that the trace did not show are FUNCTION_UNKNOWN.
 *
 * Each function adds the nodes that it needs, and returns a node's number. The counters must not
 * need compaction when it is called.
 */
#ifndef DECODE_COUNT_CALL_TREE_H
#define DECODE_COUNT_CALL_TREE_H

#include "decode/count/counters.h"

/* Why a thread's flow stopped, which decides what its next instruction can mean. */
enum pause {
	PAUSE_GAP,       /* trace is missing: anything may have happened */
	PAUSE_SWITCH,    /* the context changed between two instructions */
	PAUSE_EXCEPTION, /* also after the return from one */
	PAUSE_NO_IMAGE,  /* it ran code that has no image */
};

/* The root of one process's stacks on one CPU. */
uint32_t call_tree_root(struct counters *counters, int32_t pid, int32_t cpu);

/* The node after a branch of `kind` from `node` to block `to`, made `weight` times. */
uint32_t call_tree_follow(struct counters *counters, uint32_t node, enum branch_kind kind,
			  const struct block *to, uint32_t weight);

/* The node after a branch of `kind` whose target will not be seen. May be 0, for unknown. */
uint32_t call_tree_leave(const struct counters *counters, uint32_t node, enum branch_kind kind);

/* The node in which block `to` runs after a pause in `node`, which is 0 or below `root`. */
uint32_t call_tree_resume(struct counters *counters, uint32_t root, uint32_t node, enum pause pause,
			  const struct block *to);

/* A node for `function` with unknown callers. */
uint32_t call_tree_orphan(struct counters *counters, uint32_t root, uint32_t function);

/* The same stack below another root, for a thread that migrates. Returns 0 if there is no room. */
uint32_t call_tree_move(struct counters *counters, uint32_t node, uint32_t root);

#endif
