/* What a tracer's context packet says about the code that follows it, in any protocol. */
#ifndef DECODE_MODEL_TRACE_CONTEXT_H
#define DECODE_MODEL_TRACE_CONTEXT_H

#include <stdbool.h>
#include <stdint.h>

/* IDs that a packet does not carry keep their values. */
struct trace_context {
	uint32_t context_id, vmid;
	bool has_context_id, has_vmid;
	bool is_nonsecure;
	int level; /* exception level, or -1 if the protocol does not say */
};

/* Whether a packet's context says anything that `known` does not. */
static inline bool trace_context_changes(const struct trace_context *known,
					 const struct trace_context *next)
{
	return known->level != next->level || known->is_nonsecure != next->is_nonsecure ||
	       (next->has_context_id && known->context_id != next->context_id) ||
	       (next->has_vmid && known->vmid != next->vmid);
}

#endif
