/*
 * How a frame of rows describes a block path: by how it differs from the one described before it.
 * Any change here is a new format version.
 *
 *   path:   its new blocks * 8 + enum path_exit * 2 + whether its function is another;
 *           that function, or else how many blocks begin the last path too; the new blocks;
 *           the exit's function, if that is another; its offset there, or its distance from the end
 *   block:  instructions * 8 + its place among the commonest shapes; for any other shape, that
 *           and its bytes; the gap before it, unless it is common and the last block ran into it
 *
 * A first block's gap is from the start of its function, or from the last path's if that has the
 * same function.
 */
#ifndef AGENT_COMPACT_PATH_CODE_H
#define AGENT_COMPACT_PATH_CODE_H

#include "agent/compact/number.h"
#include "decode/model/row.h"

/* The most that a description takes, beside its blocks and for each. */
enum { PATH_CODE_HEAD_BYTES = 32, PATH_CODE_BLOCK_BYTES = 28 };

/* The path that was described last. There is none while `length` is zero. */
struct last_path {
	uint32_t length, function;
	uint64_t function_start;
	struct path_block blocks[PATH_MAX_BLOCKS];
};

/* What stands for a function in rows that have been read: addresses in it are offsets. */
static inline struct function_ref function_by_index(uint32_t index)
{
	return (struct function_ref){ .id = index, .index = index };
}

/* Writes all of a path but its count and its numbers, and returns the end. */
uint8_t *put_path(uint8_t *to, const struct full_path_row *path, struct last_path *last);

/* Reads that back. The path's blocks are those of `last`. */
void get_path(struct cursor *cursor, struct full_path_row *path, struct last_path *last);

/* The same for one block, which starts at `position` or after it. */
uint8_t *put_lone_block(uint8_t *to, const struct path_block *block, uint64_t position);
void get_lone_block(struct cursor *cursor, struct path_block *block);

#endif
