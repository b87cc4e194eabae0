#include "decode/count/call_tree.h"

/* A jump out of a deeper stack than this is taken for a jump to an unknown one. */
enum { MAX_UNWIND = 1 << 14, ROWS_FOR_ONE_BLOCK = 8 };

static uint32_t intern(struct counters *counters, const struct frame *key)
{
	uint32_t number = table_find(&counters->frames, key, FRAME_KEY);

	if (number)
		return number;
	number = counters_add(counters, &counters->frames, key);

	struct frame *frame = frame_at(counters, number);
	const struct frame *parent = frame_at(counters, key->parent);

	frame->depth = key->parent ? parent->depth + 1 : 0;
	frame->trunk = frame->depth <= CALL_MAX_DEPTH / 2 ? number : parent->trunk;
	return number;
}

uint32_t call_tree_root(struct counters *counters, int32_t pid, int32_t cpu)
{
	return intern(counters, &(struct frame){ .function = (uint32_t)pid, .cpu = (int16_t)cpu });
}

static uint32_t child(struct counters *counters, uint32_t parent, uint32_t function,
		      enum frame_kind kind, uint64_t site)
{
	return intern(counters, &(struct frame){ .site = site,
						 .parent = parent,
						 .function = function,
						 .kind = (uint16_t)kind });
}

static uint32_t called(struct counters *counters, uint32_t frame, uint32_t times)
{
	frame_at(counters, frame)->calls += times;
	return frame;
}

static uint32_t root_of(const struct counters *counters, uint32_t frame)
{
	for (frame = frame_at(counters, frame)->trunk; frame_at(counters, frame)->parent;)
		frame = frame_at(counters, frame)->parent;
	return frame;
}

uint32_t call_tree_orphan(struct counters *counters, uint32_t root, uint32_t function)
{
	return child(counters, child(counters, root, FUNCTION_UNKNOWN, FRAME_CALL, 0), function,
		     FRAME_CALL, 0);
}

static bool is_entry(const struct counters *counters, const struct block *block)
{
	return block->start == function_at(counters, block->function)->start;
}

/* The frame that a return leaves: tail calls return for those that made them. */
static const struct frame *activation(const struct counters *counters, uint32_t number)
{
	const struct frame *frame = frame_at(counters, number);

	while (frame->kind == FRAME_TAIL_CALL)
		frame = frame_at(counters, frame->parent);
	return frame;
}

/* The innermost frame of `function` from `number` outwards, or 0. */
static uint32_t unwind_to(const struct counters *counters, uint32_t number, uint32_t function)
{
	for (unsigned steps = 0; steps < MAX_UNWIND; steps++) {
		const struct frame *frame = frame_at(counters, number);

		if (frame->kind == FRAME_ROOT)
			break;
		if (frame->function == function)
			return number;
		number = frame->parent;
	}
	return 0;
}

/* The frame that the innermost exception or signal interrupted, or 0. */
static uint32_t interrupted(const struct counters *counters, uint32_t number)
{
	for (unsigned steps = 0; number && steps < MAX_UNWIND; steps++) {
		const struct frame *frame = frame_at(counters, number);

		if (frame->kind == FRAME_INTERRUPT)
			return frame->parent;
		number = frame->parent;
	}
	return 0;
}

static uint32_t follow_return(struct counters *counters, uint32_t frame, const struct block *to)
{
	const struct frame *left = activation(counters, frame);

	/* A signal handler returns to a trampoline, which then asks the kernel to go back. */
	if (left->kind == FRAME_INTERRUPT)
		return child(counters, left->parent, to->function, FRAME_INTERRUPT, left->site);

	uint32_t caller = unwind_to(counters, left->parent, to->function);

	return caller ? caller : call_tree_orphan(counters, root_of(counters, frame), to->function);
}

static uint32_t follow_jump(struct counters *counters, uint32_t number, enum branch_kind kind,
			    const struct block *to, uint32_t weight)
{
	const struct frame *frame = frame_at(counters, number);
	uint32_t calls = is_entry(counters, to) ? weight : 0;
	bool is_from_stub = function_at(counters, frame->function)->is_stub;

	/* Back into a function that jumped here: from its cold part, or in a cycle of tail calls.
	 */
	for (const struct frame *at = frame; at->kind == FRAME_TAIL_CALL;) {
		uint32_t parent = at->parent;

		at = frame_at(counters, parent);
		if (at->function == to->function)
			return called(counters, parent, calls);
	}
	/* Through a register into the middle of a caller: longjmp, or a C++ catch. */
	if (kind == BRANCH_INDIRECT_JUMP && !calls && !is_from_stub) {
		uint32_t caller = unwind_to(counters, number, to->function);

		return caller ? caller
			      : call_tree_orphan(counters, root_of(counters, number), to->function);
	}
	if (is_from_stub)
		number = child(counters, frame->parent, to->function, frame->kind, frame->site);
	else
		number =
			child(counters, number, to->function, FRAME_TAIL_CALL, counters->call_site);
	return called(counters, number, calls);
}

uint32_t call_tree_follow(struct counters *counters, uint32_t frame, enum branch_kind kind,
			  const struct block *to, uint32_t weight)
{
	if (branch_is_call(kind))
		return called(counters,
			      child(counters, frame, to->function, FRAME_CALL, counters->call_site),
			      weight);
	if (kind == BRANCH_RETURN)
		return follow_return(counters, frame, to);
	return follow_jump(counters, frame, kind, to, weight);
}

uint32_t call_tree_leave(const struct counters *counters, uint32_t frame, enum branch_kind kind)
{
	if (kind == BRANCH_EXCEPTION_RETURN)
		frame = interrupted(counters, frame);
	else if (kind == BRANCH_RETURN && activation(counters, frame)->kind != FRAME_INTERRUPT)
		frame = activation(counters, frame)->parent;
	return frame_at(counters, frame)->kind == FRAME_ROOT ? 0 : frame;
}

static uint32_t resume_after_opaque(struct counters *counters, uint32_t frame,
				    const struct block *to)
{
	if (!is_entry(counters, to))
		return unwind_to(counters, frame, to->function);
	if (frame_at(counters, frame)->function != FUNCTION_UNKNOWN)
		frame = child(counters, frame, FUNCTION_UNKNOWN, FRAME_CALL, counters->call_site);
	return called(counters, child(counters, frame, to->function, FRAME_CALL, 0), 1);
}

/* Exception vectors are 128 bytes apart, and share one symbol. */
static bool may_be_handler(const struct counters *counters, const struct block *block)
{
	enum { VECTOR_SIZE = 128 };

	return is_entry(counters, block) ||
	       (counters->images->slots[block->image].kind != MAPPING_FILE &&
		block->start % VECTOR_SIZE == 0);
}

static uint32_t resume_known(struct counters *counters, uint32_t frame, enum pause pause,
			     const struct block *to)
{
	if (pause == PAUSE_OPAQUE)
		return resume_after_opaque(counters, frame, to);
	if (frame_at(counters, frame)->function == to->function)
		return frame;
	if (pause != PAUSE_EXCEPTION)
		return 0;

	uint32_t before_signal = interrupted(counters, frame);

	if (before_signal && frame_at(counters, before_signal)->function == to->function)
		return before_signal;
	if (!may_be_handler(counters, to))
		return 0;
	return called(counters,
		      child(counters, frame, to->function, FRAME_INTERRUPT, counters->call_site),
		      1);
}

uint32_t call_tree_resume(struct counters *counters, uint32_t root, uint32_t frame,
			  enum pause pause, const struct block *to)
{
	const struct image *image = &counters->images->slots[to->image];
	bool is_start = image->entry && to->start == image->entry;

	if (is_start && (!frame || frame_at(counters, frame)->function != to->function))
		return called(counters, child(counters, root, to->function, FRAME_CALL, 0), 1);
	if (frame && pause != PAUSE_GAP)
		frame = resume_known(counters, frame, pause, to);
	else
		frame = 0;
	return frame ? frame : call_tree_orphan(counters, root, to->function);
}

uint32_t call_tree_move(struct counters *counters, uint32_t frame, uint32_t root)
{
	enum { BATCH = 256 };
	uint32_t depth = frame_at(counters, frame)->depth;
	uint32_t moved = root;

	if (root_of(counters, frame) == root)
		return frame;
	if (table_room(&counters->frames) < depth + ROWS_FOR_ONE_BLOCK)
		return 0;
	/* Outermost first, a batch at a time, because frames know only their parents. */
	for (uint32_t done = 0; done < depth; done += BATCH) {
		const struct frame *batch[BATCH];
		uint32_t count = 0;

		for (const struct frame *at = frame_at(counters, frame); at->depth > done;
		     at = frame_at(counters, at->parent))
			if (at->depth <= done + BATCH)
				batch[count++] = at;
		while (count--)
			moved = child(counters, moved, batch[count]->function, batch[count]->kind,
				      batch[count]->site);
	}
	return moved;
}
