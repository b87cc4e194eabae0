/*
 * The records in a frame of rows, and what their writer and reader both keep track of. Any change
 * here is a new format version.
 *
 * A record is numbers (agent/compact/number.h), and never spans two frames. Its first is a tag, or
 * else RECORD_TAGS plus the head of a row, whose type is that of the last TAG_ROWS. A step is the
 * difference from the row before, and what is in brackets is there if the head says so.
 *
 *   image:     is described; index; undecoded jumps; [path; build ID]
 *   function:  step of the index * 2 + is described; instructions; cycles; [image; start; size;
 * name] path:      step of the number * 2 + is described; count; [agent/compact/path_code.h] block:
 * enum block_head; [function]; the block; [count; times taken]; cycles edge:      enum edge_head;
 * [function]; [from]; [target function]; target; [count] call:      enum call_head; [innermost
 * frame]; [calls]; [self]; cycles owner:     0; pid; tid; CPU; instructions; cycles; command;
 * thread's name
 *
 * A function or call has cycles only after TAG_CYCLES. An image, function or path that is not
 * described is as it last was with that index or number.
 */
#ifndef AGENT_COMPACT_RECORD_H
#define AGENT_COMPACT_RECORD_H

#include "agent/compact/path_code.h"

enum record_tag {
	TAG_BEGIN,      /* a window's number, first in a frame. Its context starts as all zero */
	TAG_END,        /* how many `detail` lines the window has beside its frames of rows */
	TAG_ROWS,       /* enum record_rows */
	TAG_CYCLES,     /* nothing */
	TAG_GENERATION, /* that of the paths from here on */
	TAG_OWNER,      /* the pid, tid and CPU of the calls from here on */
	TAG_STACK,      /* how many frames stay, how many follow, and those */
	TAG_FORGET,     /* nothing. No description so far is needed again */
	RECORD_TAGS
};

enum record_rows {
	ROWS_NONE,
	ROWS_IMAGES,
	ROWS_FUNCTIONS,
	ROWS_PATHS,
	ROWS_BLOCKS,
	ROWS_EDGES,
	ROWS_CALLS,
	ROWS_OWNERS,
	ROWS_TYPES
};

enum block_head { BLOCK_HAS_FUNCTION = 1, BLOCK_HAS_COUNT = 2 };

/* `from` is a distance from that of the edge before, and so is a target within the function. */
enum edge_head {
	EDGE_HAS_FUNCTION = 1,
	EDGE_HAS_FROM = 2,
	EDGE_HAS_TARGET_FUNCTION = 4,
	EDGE_HAS_COUNT = 8, /* which is otherwise 1 */
	EDGE_KIND = 16,     /* times enum branch_kind */
};

/* A call row takes some frames off the stack, and puts one on. */
enum call_head {
	CALL_HAS_FRAME = 1, /* which is otherwise as guessed */
	CALL_HAS_SELF = 2,  /* which is otherwise the calls times the guess */
	CALL_CALLS = 4,     /* times the calls, or times 0 if a number gives them */
	CALL_MOST_CALLS = 3,
	CALL_POPS = 16, /* times the frames taken off */
};

enum description_kind { DESCRIBES_IMAGE, DESCRIBES_FUNCTION, DESCRIBES_PATH, DESCRIPTION_KINDS };

enum {
	/* What has a higher index is described each time, and so is path 0. */
	KEPT_INDEXES = 1 << 17,
	/* The most that descriptions take between one key or TAG_FORGET and the next. */
	KEPT_DESCRIPTION_BYTES = 32 << 20,
	/* The most that one row takes, with the tags before it. */
	RECORD_MAX_BYTES = 2 * NAME_MAX_BYTES + 200,
	CALL_GUESS_BITS = 11,
};

_Static_assert(PATH_CODE_HEAD_BYTES + PATH_MAX_BLOCKS * PATH_CODE_BLOCK_BYTES + 100 <
		       RECORD_MAX_BYTES,
	       "a path fits a record");

/* What was last seen under some caller, after some sibling: a function, and its own cost a call. */
struct call_guess {
	uint16_t function, self;
};

struct record_context {
	enum record_rows rows;
	bool has_cycles;
	uint32_t generation;
	uint32_t function, path_number, block_function, edge_function; /* of the rows before */
	uint64_t edge_from;
	struct owner owner;
	uint32_t depth;
	uint32_t stack[1 + CALL_MAX_DEPTH]; /* the frames start at 1 */
	struct last_path path;
	struct call_guess guesses[1 << CALL_GUESS_BITS];
};

/* The guess for a call row that keeps so many frames of the stack, which is yet to change. */
static inline struct call_guess *call_guess_for(struct record_context *context, uint32_t kept)
{
	uint32_t sibling = context->stack[kept + 1] & -(uint32_t)(kept < context->depth);

	return &context->guesses[(context->stack[kept] * 0x9e3779b1U + sibling * 0x85ebca6bU) >>
				 (32 - CALL_GUESS_BITS)];
}

/* Takes the row into the stack and its guess. */
static inline void call_follow(struct record_context *context, struct call_guess *guess,
			       const struct call_row *call, uint32_t frame)
{
	uint32_t is_one = -(uint32_t)(call->calls == 1);

	guess->function = (uint16_t)frame;
	guess->self = (uint16_t)((call->self & is_one) | (guess->self & ~is_one));
	context->stack[context->depth = call->depth] = frame;
}

/*
 * Takes the detail of one window after another: begin(), the rows, and end() if that was all of
 * them. `text_lines` is as for TAG_END.
 */
struct window_consumer {
	struct row_consumer rows;
	void (*begin)(struct window_consumer *consumer, uint64_t window);
	void (*end)(struct window_consumer *consumer, uint64_t text_lines);
};

#endif
