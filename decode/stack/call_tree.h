/*
 * The rules by which branches move a thread through the call tree.
 *
 * A tail call appears under the function that made it. A PLT stub appears beside the function that
 * it leads to, not above it. A stack whose outer callers the trace has not shown is "floating": its
 * outermost known node is provisional, below NODE_UNKNOWN. Each return from that node reveals one
 * caller.
 *
 * Functions here return a node's number, and need room for CALL_TREE_RESERVE more nodes. None of
 * them renumbers nodes. A `site` is the run-time address of the branch, by which calls from
 * different places get nodes of their own; it is 0 where that is not wanted.
 */
#ifndef DECODE_STACK_CALL_TREE_H
#define DECODE_STACK_CALL_TREE_H

#include "decode/stack/call_nodes.h"
#include "decode/stack/call_step.h"

enum { CALL_TREE_RESERVE = 8 };

struct call_tree {
	struct call_nodes nodes;
	struct functions *functions;
};

/* A place in the code, both at run time and in its image. */
struct code_point {
	uint64_t pc, address;
	uint32_t function;
};

/* Where a step has led, and whether it has shown that a guessed caller was wrong. */
struct step_result {
	uint32_t node;
	bool refutes_guess;
	bool has_unwound; /* to a caller, by other means than a return from its callee */
};

/* The shared node for `function`, entered from `parent` by way of `kind`. No call is counted. */
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t function,
			 enum call_kind kind);

/* The same, with the call counted. */
uint32_t call_tree_enter(struct call_tree *tree, uint32_t parent, uint32_t function,
			 enum call_kind kind, uint64_t site);

/*
 * A new provisional node. With a root as `parent`, it is a guess that the function has no caller.
 */
uint32_t call_tree_provisional(struct call_tree *tree, uint32_t parent, uint32_t function,
			       enum call_kind kind);

/* The node that stands for unknown callers below `root`. */
uint32_t call_tree_unknown(struct call_tree *tree, uint32_t root);

/* A new floating stack of one function. */
uint32_t call_tree_float(struct call_tree *tree, uint32_t root, uint32_t function);

/* The node after a step from `node`. A call is counted. */
struct step_result call_tree_follow(struct call_tree *tree, uint32_t node, struct call_step step,
				    uint64_t site);

/* The node after a branch of `kind` whose target will not be seen. It adds none, and may be 0. */
uint32_t call_tree_leave(const struct call_tree *tree, uint32_t node, enum branch_kind kind);

/* The node in which a thread goes on at `to` after an exception in `node`; 0 if none fits. */
uint32_t call_tree_after_exception(struct call_tree *tree, uint32_t node,
				   const struct code_point *to, uint64_t site);

/* The same after code that cannot be read. */
uint32_t call_tree_after_unreadable(struct call_tree *tree, uint32_t node,
				    const struct code_point *to, uint64_t site);

/*
 * Says that node `number`, whose callers were unknown or guessed, was entered from `function` in
 * the way of `kind`. The result is that caller's node, or 0 if the callers are not in doubt.
 */
struct step_result call_tree_reveal(struct call_tree *tree, uint32_t number, uint32_t function,
				    enum call_kind kind);

/* The node that a return from `node` leaves: tail calls return for those that made them. */
uint32_t call_tree_activation(const struct call_tree *tree, uint32_t node);

/* The caller of the function that is running in `node`, whatever tail calls led there. */
uint32_t call_tree_return_target(const struct call_tree *tree, uint32_t node);

/* The innermost handler of an exception or a signal in the stack, or 0. */
uint32_t call_tree_handler(const struct call_tree *tree, uint32_t node);

/* Whether an exception's or a signal's handler may start here. */
bool call_tree_may_be_handler(const struct call_tree *tree, const struct code_point *point);

/* The node with this number. Node 0 is all zero, and stands for none. */
static inline struct call_node *call_node_at(const struct call_tree *tree, uint32_t number)
{
	return &tree->nodes.rows[number];
}

/* The roles of a node's function. */
static inline unsigned call_node_roles(const struct call_tree *tree, uint32_t number)
{
	return function_at(tree->functions, call_node_at(tree, number)->function)->roles;
}

/* Whether the place is its function's first instruction. */
static inline bool code_point_is_entry(const struct call_tree *tree, const struct code_point *point)
{
	return point->address == function_at(tree->functions, point->function)->start;
}

/* Whether the node is a function's, and not a root, the unknown callers, or 0. */
static inline bool call_node_is_frame(const struct call_node *node)
{
	_Static_assert(NODE_ROOT < NODE_CALL && NODE_UNKNOWN + 1 == NODE_CALL, "these come first");
	return node->kind >= NODE_CALL;
}

#endif
