/*
 * Reads frames of rows back (agent/compact/packer.h). A hostile frame can only be refused: it
 * cannot make the unpacker crash or grow past a fixed size.
 *
 * The rows say just what the frames do, and are fit only to be written again, in either form. They
 * refer to functions as function_by_index() does, have no ids, and may make no sense together.
 */
#ifndef AGENT_COMPACT_UNPACKER_H
#define AGENT_COMPACT_UNPACKER_H

#include "agent/compact/descriptions.h"
#include "agent/compact/packer.h"

/* Starts as all zero but for the first two fields. */
struct unpacker {
	struct window_consumer *consumer;
	enum packing packing; /* with PACKS_WINDOWS it keeps no descriptions */

	bool is_in_step; /* no frame has been missed since a key */
	bool is_in_window;
	uint32_t checksum; /* of the last frame */
	struct descriptions descriptions;
	struct record_context context;
	struct function_ref stack[CALL_MAX_DEPTH];
	uint32_t shared; /* frames of it that the last call row had too */
};

/*
 * Takes a frame of rows, without its newline. Returns false if it is damaged, or a frame before it
 * was, or is absent. The window then never ends, and frames are refused up to the next key.
 */
bool unpacker_take(struct unpacker *unpacker, const char *line, size_t size);

/* Frees the descriptions. */
void unpacker_fini(struct unpacker *unpacker);

#endif
