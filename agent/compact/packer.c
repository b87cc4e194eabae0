#include "agent/compact/packer.h"

#include <stdlib.h>
#include <zlib.h>

#include "agent/compact/word_array.h"

enum { FRAME_START_BYTES = 2, FRAME_FULL = STREAM_MAX_LINE - RECORD_MAX_BYTES };

struct packer {
	struct window_consumer input;
	enum packing packing;
	packer_emitter *emit;
	void *emit_context;

	/* What the reader knows: a hash for each image and function, and a bit for each path. */
	struct word_array known[DESCRIPTION_KINDS];
	size_t known_bytes;                   /* at most, in the reader */
	uint32_t generation, generation_base; /* the first is that of the known paths */

	bool needs_key, is_in_window;
	struct key_schedule keys;
	uint32_t checksum; /* of the last frame */
	uint8_t *to;       /* in `frame` */
	struct record_context context;
	uint8_t frame[STREAM_MAX_LINE];
};

const bool packer_is_built = true;

void packer_flush(struct packer *packer)
{
	size_t size = (size_t)(packer->to - packer->frame);

	if (size == FRAME_START_BYTES)
		return;
	packer->checksum = (uint32_t)crc32(packer->checksum, packer->frame, (uInt)size);
	put_checksum(packer->to, packer->checksum);
	size += CHECKSUM_DIGITS;
	packer->frame[size++] = '\n';
	packer->keys.bytes += size;
	packer->to = packer->frame + FRAME_START_BYTES;
	packer->emit(packer->emit_context, (const char *)packer->frame, size);
	packer->frame[1] = FRAME_ROWS;
}

static void forget(struct packer *packer)
{
	for (size_t kind = 0; kind < DESCRIPTION_KINDS; kind++)
		word_array_clear(&packer->known[kind]);
	packer->known_bytes = 0;
}

static uint8_t *put_tagged(uint8_t *to, enum record_tag tag, uint64_t number)
{
	return put_long_number(put_long_number(to, tag), number);
}

static inline uint8_t *open_row(struct packer *packer, enum record_rows rows)
{
	if (LIKELY(packer->context.rows == rows))
		return packer->to;
	packer->context.rows = rows;
	return put_tagged(packer->to, TAG_ROWS, rows);
}

static inline void close_row(struct packer *packer, uint8_t *end)
{
	packer->to = end;
	if (UNLIKELY(end > packer->frame + FRAME_FULL))
		packer_flush(packer);
}

static inline uint8_t *allow_cycles(struct packer *packer, uint8_t *to, uint64_t cycles)
{
	if (LIKELY(!cycles) || packer->context.has_cycles)
		return to;
	packer->context.has_cycles = true;
	return put_long_number(to, TAG_CYCLES);
}

/* The reader has kept a description of up to so many bytes. It must have room for the next too. */
static inline uint8_t *count_description(struct packer *packer, uint8_t *to, size_t bytes)
{
	packer->known_bytes += bytes;
	if (LIKELY(packer->known_bytes <= KEPT_DESCRIPTION_BYTES - RECORD_MAX_BYTES))
		return to;
	forget(packer);
	return put_long_number(to, TAG_FORGET);
}

/* Returns whether the reader lacks this description, and notes that it will have it. */
static bool learns(struct packer *packer, enum description_kind kind, uint32_t index, uint64_t hash)
{
	uint32_t *known = packer->packing == PACKS_A_STREAM && index < KEPT_INDEXES
				  ? word_array_at(&packer->known[kind], index)
				  : NULL;
	uint32_t check = (uint32_t)max64((uint32_t)hash, 1);

	if (known && *known == check)
		return false;
	if (known)
		*known = check;
	return true;
}

static inline bool learns_path(struct packer *packer, uint32_t number)
{
	uint32_t *known = packer->packing == PACKS_A_STREAM && number && number < FULL_PATH_NUMBERS
				  ? word_array_at(&packer->known[DESCRIBES_PATH], number / 32)
				  : NULL;

	if (!known)
		return true;

	bool is_new = !(*known >> number % 32 & 1);

	*known |= 1U << number % 32;
	return is_new;
}

static void pack_image(struct packer *packer, const struct row *row)
{
	const struct image_row *image = &row->image;
	bool is_new = learns(packer, DESCRIBES_IMAGE, image->index,
			     image_id_of(image->path, &image->build_id));
	uint8_t *to = put_long_number(open_row(packer, ROWS_IMAGES), RECORD_TAGS + is_new);
	uint8_t *description = put_long_number(put_long_number(to, image->index), image->undecoded);

	to = description;
	if (is_new) {
		to = put_bytes(to, image->path, strnlen(image->path, NAME_MAX_BYTES - 1));
		to = put_bytes(to, image->build_id.bytes, image->build_id.size);
	}
	close_row(packer, count_description(packer, to, (size_t)(to - description)));
}

static inline uint64_t step_head(uint32_t *last, uint32_t next, bool is_described)
{
	uint64_t step = code_of_difference((uint64_t)next - *last);

	*last = next;
	return RECORD_TAGS + step * 2 + is_described;
}

static void pack_function(struct packer *packer, const struct row *row)
{
	const struct function_row *function = &row->function;
	uint64_t start = function->ref.start;
	size_t name_size = strnlen(function->name, NAME_MAX_BYTES - 1);
	uint64_t hash =
		hash_mix(hash_mix(hash_mix(0, function->image_index), start), function->end);
	bool is_new = learns(packer, DESCRIBES_FUNCTION, function->ref.index,
			     hash_bytes(hash, function->name, name_size));
	uint8_t *to = allow_cycles(packer, open_row(packer, ROWS_FUNCTIONS), function->cycles);

	to = put_number(to, step_head(&packer->context.function, function->ref.index, is_new));
	to = put_number(to, function->instructions);
	if (packer->context.has_cycles)
		to = put_number(to, function->cycles);

	uint8_t *description = to;

	if (is_new) {
		to = put_long_number(to, function->image_index);
		to = put_long_number(put_long_number(to, start), function->end - start);
		to = put_bytes(to, function->name, name_size);
	}
	close_row(packer, count_description(packer, to, (size_t)(to - description)));
}

static void pack_path(struct packer *packer, const struct row *row)
{
	const struct full_path_row *path = row->full_path;
	struct record_context *context = &packer->context;
	uint32_t generation = packer->generation_base + path->generation;
	uint8_t *to = open_row(packer, ROWS_PATHS);

	if (UNLIKELY(generation != context->generation))
		to = put_tagged(to, TAG_GENERATION, context->generation = generation);
	if (UNLIKELY(generation != packer->generation)) {
		word_array_clear(&packer->known[DESCRIBES_PATH]);
		packer->generation = generation;
	}

	bool is_new = learns_path(packer, path->number);

	to = put_number(to, step_head(&context->path_number, path->number, is_new));
	to = put_number(to, path->count);
	if (is_new)
		to = count_description(packer, put_path(to, path, &context->path),
				       PATH_CODE_HEAD_BYTES + PATH_CODE_BLOCK_BYTES * path->length);
	close_row(packer, to);
}

static void pack_block(struct packer *packer, const struct row *row)
{
	const struct block_row *block = &row->block;
	bool has_function = block->function.index != packer->context.block_function;
	bool has_count = block->count || block->taken;
	uint8_t *to = open_row(packer, ROWS_BLOCKS);

	packer->context.block_function = block->function.index;
	to = put_small_number(to, RECORD_TAGS + has_function * (unsigned)BLOCK_HAS_FUNCTION +
					  has_count * (unsigned)BLOCK_HAS_COUNT);
	to = put_number_if(to, block->function.index, has_function);
	/* Whether it is taken means nothing here, but makes the shape a common one. */
	to = put_lone_block(to,
			    &(struct path_block){ { block->start, block->end },
						  (uint16_t)block->instructions,
						  (uint8_t)block->kind,
						  block->last_size,
						  block->is_conditional,
						  branch_can_be_taken(block->kind) },
			    block->function.start);
	if (has_count)
		to = put_long_number(put_long_number(to, block->count), block->taken);
	close_row(packer, put_number(to, block->cycles));
}

static void pack_edge(struct packer *packer, const struct row *row)
{
	const struct edge_row *edge = &row->edge;
	struct record_context *context = &packer->context;
	uint32_t function = edge->from_function.index, target = edge->to_function.index;
	uint64_t from = edge->from - edge->from_function.start;
	uint64_t offset = edge->to - edge->to_function.start;
	bool has_function = function != context->edge_function, leaves = target != function;
	uint64_t distance = from - (has_function ? 0 : context->edge_from);
	unsigned head = has_function * (unsigned)EDGE_HAS_FUNCTION +
			(distance != 0) * (unsigned)EDGE_HAS_FROM +
			leaves * (unsigned)EDGE_HAS_TARGET_FUNCTION +
			(edge->count != 1) * (unsigned)EDGE_HAS_COUNT +
			edge->kind * (unsigned)EDGE_KIND;
	uint8_t *to = put_small_number(open_row(packer, ROWS_EDGES), RECORD_TAGS + head);

	context->edge_function = function;
	context->edge_from = from;
	to = put_number_if(to, function, has_function);
	to = put_number_if(to, code_of_distance(distance), distance);
	to = put_number_if(to, target, leaves);
	to = put_number(to, leaves ? code_of_offset(offset) : code_of_distance(offset - from));
	close_row(packer, put_number_if(to, edge->count, edge->count != 1));
}

static uint8_t *put_owner(uint8_t *to, struct owner owner)
{
	to = put_long_number(to, code_of_difference((uint64_t)(int64_t)owner.pid));
	to = put_long_number(to, code_of_difference((uint64_t)(int64_t)owner.tid));
	return put_long_number(to, code_of_difference((uint64_t)(int64_t)owner.cpu));
}

/* Makes the stack begin with all of the row's frames but the innermost. */
static uint8_t *put_callers(struct record_context *context, uint8_t *to,
			    const struct call_row *call, uint32_t kept)
{
	uint32_t callers = call->depth - 1;

	while (kept < min64(callers, context->depth) &&
	       context->stack[kept + 1] == call->frames[kept].index)
		kept++;
	if (kept == callers)
		return to;
	to = put_long_number(put_tagged(to, TAG_STACK, kept), callers - kept);
	for (; kept < callers; kept++)
		to = put_long_number(to, context->stack[kept + 1] = call->frames[kept].index);
	context->depth = callers;
	return to;
}

static void pack_call(struct packer *packer, const struct row *row)
{
	const struct call_row *call = &row->call;
	struct record_context *context = &packer->context;
	uint32_t callers = call->depth - 1, frame = call->frames[callers].index;
	uint32_t kept = (uint32_t)min64(call->shared, context->depth);
	uint64_t calls = call->calls, self = call->self;
	uint8_t *to = allow_cycles(packer, open_row(packer, ROWS_CALLS), call->cycles);

	if (UNLIKELY(call->pid != context->owner.pid || call->tid != context->owner.tid ||
		     call->cpu != context->owner.cpu)) {
		context->owner = (struct owner){ call->pid, call->tid, call->cpu };
		to = put_owner(put_long_number(to, TAG_OWNER), context->owner);
	}
	if (UNLIKELY(kept < callers))
		to = put_callers(context, to, call, kept);

	struct call_guess *guess = call_guess_for(context, callers);
	bool has_frame = frame != guess->function, has_self = self != calls * guess->self;
	unsigned few_calls = (unsigned)calls & -(unsigned)(calls <= CALL_MOST_CALLS);
	unsigned head = has_frame * (unsigned)CALL_HAS_FRAME + has_self * (unsigned)CALL_HAS_SELF +
			few_calls * CALL_CALLS + (context->depth - callers) * CALL_POPS;

	call_follow(context, guess, call, frame);
	to = put_small_number(to, RECORD_TAGS + head);
	to = put_number_if(to, frame, has_frame);
	to = put_number_if(to, calls, !few_calls);
	to = put_number_if(to, self, has_self);
	close_row(packer, context->has_cycles ? put_number(to, call->cycles) : to);
}

static void pack_owner(struct packer *packer, const struct row *row)
{
	const struct owner_row *owner = &row->owner;
	uint8_t *to = put_long_number(open_row(packer, ROWS_OWNERS), RECORD_TAGS);

	to = put_owner(to, (struct owner){ owner->pid, owner->tid, owner->cpu });
	to = put_long_number(put_long_number(to, owner->instructions), owner->cycles);
	to = put_bytes(to, owner->comm, strnlen(owner->comm, COMM_SIZE));
	close_row(packer,
		  put_bytes(to, owner->thread_comm, strnlen(owner->thread_comm, COMM_SIZE)));
}

static void put(struct row_consumer *consumer, const struct row *row)
{
	static void (*const packers[ROW_TYPES])(struct packer *, const struct row *) = {
		[ROW_IMAGE] = pack_image,    [ROW_FUNCTION] = pack_function,
		[ROW_FULL_PATH] = pack_path, [ROW_BLOCK] = pack_block,
		[ROW_EDGE] = pack_edge,      [ROW_CALL] = pack_call,
		[ROW_OWNER] = pack_owner,
	};
	struct packer *packer = CONTAINER_OF(consumer, struct packer, input.rows);

	if (packers[row->type] && packer->is_in_window)
		packers[row->type](packer, row);
}

static void begin(struct window_consumer *consumer, uint64_t window)
{
	struct packer *packer = CONTAINER_OF(consumer, struct packer, input);

	packer_flush(packer);
	if (packer->needs_key || packer->packing == PACKS_WINDOWS || key_is_due(&packer->keys)) {
		forget(packer);
		packer->keys = (struct key_schedule){ 0 };
		packer->frame[1] = FRAME_FIRST_ROWS;
		packer->checksum = 0;
		packer->needs_key = false;
	}
	memset(&packer->context, 0, sizeof(packer->context));
	packer->is_in_window = true;
	packer->to = put_tagged(packer->to, TAG_BEGIN, window);
}

static void end(struct window_consumer *consumer, uint64_t text_lines)
{
	struct packer *packer = CONTAINER_OF(consumer, struct packer, input);

	if (!packer->is_in_window)
		return;
	packer->to = put_tagged(packer->to, TAG_END, text_lines);
	packer->is_in_window = false;
	packer_flush(packer);
}

void packer_restart(struct packer *packer)
{
	packer->to = packer->frame + FRAME_START_BYTES;
	packer->needs_key = true;
	packer->is_in_window = false;
}

void packer_change_decoder(struct packer *packer)
{
	packer->generation_base = packer->generation + 1;
}

struct packer *packer_new(enum packing packing, packer_emitter *emit, void *context)
{
	struct packer *packer = malloc(sizeof(*packer));

	if (!packer)
		return NULL;
	memset(packer, 0, offsetof(struct packer, context));
	packer->input = (struct window_consumer){ { put }, begin, end };
	packer->packing = packing;
	packer->emit = emit;
	packer->emit_context = context;
	packer->frame[0] = FRAME_MARK;
	packer_restart(packer);
	return packer;
}

void packer_free(struct packer *packer)
{
	if (packer)
		forget(packer);
	free(packer);
}

struct window_consumer *packer_input(struct packer *packer)
{
	return &packer->input;
}
