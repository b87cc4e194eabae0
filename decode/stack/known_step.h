/* Takes a call step that the call tree has seen before, with none of its rules. */
#ifndef DECODE_STACK_KNOWN_STEP_H
#define DECODE_STACK_KNOWN_STEP_H

#include "decode/stack/call_nodes.h"
#include "decode/stack/call_step.h"

/*
 * Finds where a step leads from node `from`, and counts nothing. Returns false if that takes the
 * rules of decode/stack/call_tree.h. It knows nothing of sites or listeners.
 */
static inline bool known_step_find(const struct call_nodes *nodes, uint32_t from,
				   struct call_step step, struct shortcut *found)
{
	const struct call_node *node = &nodes->rows[from];

	if (step.kind == BRANCH_RETURN) {
		const struct call_node *caller = &nodes->rows[node->parent];

		*found = (struct shortcut){ node->parent, 0 };
		if (LIKELY(node->kind == NODE_CALL &&
			   !(node->flags & (NODE_SPECIAL | NODE_ALIAS)) &&
			   caller->function == step.function && !(caller->flags & NODE_GUESSED)))
			return true;
	} else if (branch_is_call(step.kind)) {
		*found = (struct shortcut){ call_nodes_find_call(nodes, from, step.function), 1 };
		return found->to && !(nodes->rows[found->to].flags & NODE_SPECIAL);
	}
	return shortcut_find(&nodes->shortcuts, from, call_step_key(step), found);
}

#endif
