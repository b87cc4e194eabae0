#include "agent/compact/path_code.h"

enum path_exit { EXIT_NONE, EXIT_WITHIN, EXIT_TO_START, EXIT_ELSEWHERE, EXITS };

#define SHAPE(kind, is_conditional, is_taken) (((kind)*2 + (is_conditional)) * 2 + (is_taken))

enum { SHAPES = SHAPE(BRANCH_KINDS, 0, 0), UNCOMMON = 0, PLACES = 8, COMMON_SIZE = 4 };

/* A block is common if it has one of these shapes, and instructions of COMMON_SIZE. */
static const uint8_t common_shapes[PLACES] = {
	[1] = SHAPE(BRANCH_JUMP, 1, 0),   [2] = SHAPE(BRANCH_JUMP, 1, 1),
	[3] = SHAPE(BRANCH_JUMP, 0, 1),   [4] = SHAPE(BRANCH_CALL, 0, 1),
	[5] = SHAPE(BRANCH_RETURN, 0, 1), [6] = SHAPE(BRANCH_INDIRECT_CALL, 0, 1),
	[7] = SHAPE(BRANCH_NONE, 0, 0),
};

static const uint8_t places[SHAPES] = {
	[SHAPE(BRANCH_JUMP, 1, 0)] = 1,   [SHAPE(BRANCH_JUMP, 1, 1)] = 2,
	[SHAPE(BRANCH_JUMP, 0, 1)] = 3,   [SHAPE(BRANCH_CALL, 0, 1)] = 4,
	[SHAPE(BRANCH_RETURN, 0, 1)] = 5, [SHAPE(BRANCH_INDIRECT_CALL, 0, 1)] = 6,
	[SHAPE(BRANCH_NONE, 0, 0)] = 7,
};

static inline unsigned shape_of(const struct path_block *block)
{
	return SHAPE(block->kind % (unsigned)BRANCH_KINDS, (unsigned)block->is_conditional,
		     (unsigned)block->is_taken);
}

/* `gap` is as written. Only with `has_gap` can a common block have one that is not zero. */
static inline uint8_t *put_block(uint8_t *to, const struct path_block *block, uint64_t gap,
				 bool has_gap)
{
	uint64_t size = block->span.end - block->span.start;
	unsigned shape = shape_of(block), place = places[shape];
	uint64_t head = (uint64_t)block->instructions * PLACES;

	if (LIKELY((place != UNCOMMON) & (has_gap | !gap) & (block->last_size == COMMON_SIZE) &
		   (size == (uint64_t)block->instructions * COMMON_SIZE)))
		return put_number_if(put_small_number(to, head + place), gap, has_gap);
	to = put_long_number(to, head + UNCOMMON);
	to = put_long_number(to, block->last_size * (unsigned)SHAPES + shape);
	return put_long_number(put_long_number(to, size), gap);
}

/* Returns the gap as written, and leaves the block starting at zero. */
static uint64_t get_block(struct cursor *cursor, struct path_block *block, bool has_gap)
{
	uint32_t head = get_small(cursor, UINT16_MAX * PLACES + PLACES - 1);
	uint32_t shape = COMMON_SIZE * SHAPES + common_shapes[head % PLACES];
	uint64_t size = (uint64_t)head / PLACES * COMMON_SIZE;

	if (head % PLACES == UNCOMMON) {
		shape = get_small(cursor, UINT8_MAX * SHAPES + SHAPES - 1);
		size = get_number(cursor);
		has_gap = true;
	}
	*block = (struct path_block){ .span.end = size,
				      .instructions = (uint16_t)(head / PLACES),
				      .kind = shape / 4 % BRANCH_KINDS,
				      .last_size = (uint8_t)(shape / SHAPES),
				      .is_conditional = shape & 2,
				      .is_taken = shape & 1 };
	return has_gap ? get_number(cursor) : 0;
}

static void move_block(struct path_block *block, uint64_t start)
{
	block->span.start = start;
	block->span.end += start;
}

uint8_t *put_lone_block(uint8_t *to, const struct path_block *block, uint64_t position)
{
	return put_block(to, block, code_of_offset(block->span.start - position), true);
}

void get_lone_block(struct cursor *cursor, struct path_block *block)
{
	move_block(block, offset_of_code(get_block(cursor, block, true)));
}

static inline bool are_same(const struct path_block *a, const struct path_block *b)
{
	enum { LAST_WORD = offsetof(struct path_block, is_taken) + 1 - sizeof(uint64_t) };

	_Static_assert(LAST_WORD <= sizeof(a->span), "the three words cover every field");
	return !((a->span.start ^ b->span.start) | (a->span.end ^ b->span.end) |
		 (load64((const char *)a + LAST_WORD) ^ load64((const char *)b + LAST_WORD)));
}

static enum path_exit exit_of(const struct full_path_row *path)
{
	if (!path->has_exit)
		return EXIT_NONE;
	if (path->exit_function.index == path->function.index)
		return EXIT_WITHIN;
	return path->exit == path->exit_function.start ? EXIT_TO_START : EXIT_ELSEWHERE;
}

uint8_t *put_path(uint8_t *to, const struct full_path_row *path, struct last_path *last)
{
	const struct path_block *blocks = path->blocks;
	uint32_t length = path->length, at = 0;
	uint64_t function_start = path->function.start;
	bool is_another = !last->length | (last->function != path->function.index) |
			  (last->function_start != function_start);
	enum path_exit exit = exit_of(path);

	for (uint64_t most = is_another ? 0 : min64(length, last->length);
	     at < most && are_same(&blocks[at], &last->blocks[at]);)
		at++;
	to = put_small_number(to, ((length - at) * EXITS + exit) * 2 + is_another);
	to = put_number(to, is_another ? path->function.index : at);
	if (!at) {
		uint64_t start = blocks[0].span.start;

		to = put_block(to, &blocks[0],
			       is_another ? code_of_offset(start - function_start)
					  : code_of_distance(start - last->blocks[0].span.start),
			       true);
		last->blocks[at++] = blocks[0];
	}
	for (; at < length; at++) {
		to = put_block(to, &blocks[at],
			       code_of_offset(blocks[at].span.start - blocks[at - 1].span.end),
			       blocks[at - 1].is_taken);
		last->blocks[at] = blocks[at];
	}
	last->length = length;
	last->function = path->function.index;
	last->function_start = function_start;
	if (exit == EXIT_WITHIN)
		return put_number(to, code_of_distance(path->exit - blocks[length - 1].span.end));
	if (exit == EXIT_NONE)
		return to;
	to = put_number(to, path->exit_function.index);
	return put_number_if(to, code_of_offset(path->exit - path->exit_function.start),
			     exit == EXIT_ELSEWHERE);
}

static void get_exit(struct cursor *cursor, struct full_path_row *path, enum path_exit exit)
{
	path->has_exit = exit != EXIT_NONE;
	path->exit_function = exit > EXIT_WITHIN ? function_by_index(get_small(cursor, UINT32_MAX))
						 : path->function;
	if (exit == EXIT_WITHIN)
		path->exit = path->blocks[path->length - 1].span.end +
			     distance_of_code(get_number(cursor));
	else
		path->exit = exit == EXIT_ELSEWHERE ? offset_of_code(get_number(cursor)) : 0;
}

void get_path(struct cursor *cursor, struct full_path_row *path, struct last_path *last)
{
	struct path_block *blocks = last->blocks;
	uint32_t head = get_small(cursor, UINT32_MAX);
	bool is_another = head % 2;
	uint32_t second = get_small(cursor, is_another ? UINT32_MAX : last->length);
	uint32_t at = is_another ? 0 : second, length = at + head / 2 / EXITS;

	cursor->is_spoilt |= !length || length > PATH_MAX_BLOCKS || !(is_another || last->length);
	if (cursor->is_spoilt)
		return;
	if (!at) {
		uint64_t before = is_another ? 0 : blocks[0].span.start;
		uint64_t gap = get_block(cursor, &blocks[at++], true);

		move_block(blocks,
			   is_another ? offset_of_code(gap) : before + distance_of_code(gap));
	}
	for (; at < length; at++) {
		uint64_t gap = get_block(cursor, &blocks[at], blocks[at - 1].is_taken);

		move_block(&blocks[at], blocks[at - 1].span.end + offset_of_code(gap));
	}
	last->length = path->length = length;
	last->function = is_another ? second : last->function;
	path->function = function_by_index(last->function);
	path->blocks = blocks;
	path->instructions = 0;
	for (at = 0; at < length; at++)
		path->instructions += blocks[at].instructions;
	get_exit(cursor, path, head / 2 % EXITS);
}
