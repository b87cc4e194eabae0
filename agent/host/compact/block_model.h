/*
 * For row_model.c: what is known of blocks, and the reading of the three arrays that are about
 * them.
 *
 * The decoder lists blocks in the order in which they first ran, so a block tends to follow from
 * the one before. It then lists edges and paths in much the same order, and these name their blocks
 * by their place in that list.
 */
#ifndef AGENT_HOST_COMPACT_BLOCK_MODEL_H
#define AGENT_HOST_COMPACT_BLOCK_MODEL_H

#include "agent/host/compact/coder.h"
#include "agent/host/compact/compact_row.h"

enum { KNOWN_BLOCKS = 1 << 17, LISTED_BLOCKS = 1 << 15, LIST_SLOTS = 1 << 16, MAGNITUDES = 16 };

/* A function's index changes from batch to batch, but the text that describes it does not. */
struct function_map {
	uint16_t text_of[MAX_TEXTS]; /* by the low bits of the index */
	uint32_t index_of[MAX_TEXTS];
};

/* What is remembered of a block. A later block with the same slot replaces it. */
struct known_block {
	uint16_t bytes;
	uint8_t ending; /* its kind, and whether that is conditional */
	uint8_t check;  /* more of its hash; 0 if the place is empty */
	uint16_t target_text, target_offset;
};

/* A block of the latest batch. */
struct listed_block {
	uint16_t function, offset, bytes; /* as far as they fit */
	uint8_t kind, last_size;
	uint32_t count, taken;
};

struct block_model {
	struct function_map functions;
	struct known_block known[KNOWN_BLOCKS];
	struct listed_block list[LISTED_BLOCKS];
	uint16_t by_start[LIST_SLOTS]; /* hashes to places in the list */
	uint16_t listed;               /* the latest place */
	uint16_t last_from, last_to, last_path;
	bool was_in_order; /* the last edge came from the next block with a taken branch, or nearly
			    */

	/* Blocks. */
	struct bit_model is_at_target[8], is_known, is_plain, is_expected[3], is_taken[2][2];
	struct number_model back[8], function, offset[2], bytes, ending, odd_shape[5];
	struct number_model counts[MAGNITUDES], taken[MAGNITUDES];
	/* Edges. */
	struct bit_model is_listed[3], has_kind, hits_target[8], has_count[8][2];
	struct number_model branches[2], from, to[2][8], edge_counts[MAGNITUDES], odd;
	/* Paths. */
	struct bit_model goes_on[8][9], falls_through[4], is_at_path_target, has_bytes;
	struct bit_model has_instructions, has_least[MAGNITUDES];
	struct number_model gap, path_start, path_counts[MAGNITUDES];
};

/* The fewest cells that a row of each needs, all of them numbers. */
enum { BLOCK_CELLS = 9, EDGE_CELLS = 6 };

/* Reads the first BLOCK_CELLS cells of a row of `blocks`. */
void decode_block(struct block_model *model, struct coder *coder, uint64_t *cells);

/* Reads the first EDGE_CELLS cells of a row of `edges`. */
void decode_edge(struct block_model *model, struct coder *coder, uint64_t *cells);

/* Reads a whole row of `paths`, and returns its number of cells, at most ROW_MAX_CELLS. */
unsigned decode_path(struct block_model *model, struct coder *coder, uint64_t *cells);

/* The text of the function that has this index now. */
static inline uint16_t function_text(const struct function_map *map, uint64_t index)
{
	return map->text_of[index % MAX_TEXTS];
}

/* Picks one of MAGNITUDES models by the size of a count. */
static inline unsigned magnitude(uint64_t count)
{
	return bit_length(count) < MAGNITUDES ? bit_length(count) : MAGNITUDES - 1;
}

#endif
