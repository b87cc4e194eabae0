#include "agent/host/compact/block_model.h"

#include "decode/base/bytes.h"
#include "decode/model/row.h"

_Static_assert(BRANCH_KINDS == 8, "models are picked by three bits of kind");

/* Most instructions have this size. */
enum { WORD = 4 };

/* How far on in the list the next edge's block is looked for. */
enum { LOOK_AHEAD = 32 };

/* Where a block starts or ends: a function's index, and an offset. */
struct block_address {
	uint64_t function, offset;
};

static bool is_same(struct block_address a, struct block_address b)
{
	return a.function == b.function && a.offset == b.offset;
}

static struct block_address start_of(const struct listed_block *block)
{
	return (struct block_address){ block->function, block->offset };
}

static struct block_address end_of(const struct listed_block *block)
{
	return (struct block_address){ block->function, (uint64_t)block->offset + block->bytes };
}

static struct block_address branch_of(const struct listed_block *block)
{
	return (struct block_address){ block->function, end_of(block).offset - block->last_size };
}

static size_t slot_of(struct block_address place)
{
	return hash_mix(hash_mix(0, place.function), place.offset) % LIST_SLOTS;
}

static const struct listed_block *listed_at(const struct block_model *model, uint64_t position)
{
	return &model->list[position % LISTED_BLOCKS];
}

/* Returns NULL unless the batch has a block there. */
static const struct listed_block *find_start(const struct block_model *model,
					     struct block_address place)
{
	const struct listed_block *block = listed_at(model, model->by_start[slot_of(place)]);

	return is_same(start_of(block), place) ? block : NULL;
}

static uint16_t position_of(const struct block_model *model, const struct listed_block *block)
{
	return block ? (uint16_t)(block - model->list) : 0;
}

/* Returns the block's entry, which is emptied first if it was another's. */
static struct known_block *known_at(struct block_model *model, struct block_address start)
{
	uint64_t hash = hash_mix(hash_mix(0, function_text(&model->functions, start.function)),
				 start.offset);
	struct known_block *known = &model->known[hash % KNOWN_BLOCKS];
	uint8_t check = (uint8_t)(hash >> 56) | 1;

	if (known->check != check)
		*known = (struct known_block){ .check = check };
	return known;
}

static struct block_address target_of(const struct block_model *model,
				      const struct known_block *known)
{
	return (struct block_address){ model->functions.index_of[known->target_text % MAX_TEXTS],
				       known->target_offset };
}

static struct block_address decode_place(struct block_model *model, struct coder *coder,
					 struct block_address near)
{
	uint64_t function = decode_near(coder, &model->function, near.function);
	uint64_t offset = function == near.function
				  ? decode_near(coder, &model->offset[0], near.offset)
				  : decode_number(coder, &model->offset[1]);

	return (struct block_address){ function, offset };
}

/* A block starts at the last block's target, or at the end of a recent block, or at neither. */
static struct block_address decode_start(struct block_model *model, struct coder *coder,
					 uint64_t *likely_count, unsigned *way)
{
	enum { AT_TARGET, FALLS_THROUGH, ELSEWHERE };
	const struct listed_block *last = listed_at(model, model->listed);
	const struct known_block *known = known_at(model, start_of(last));

	*likely_count = last->taken;
	*way = AT_TARGET;
	if (known->target_text && last->taken &&
	    decode_bit(coder, &model->is_at_target[last->kind]))
		return target_of(model, known);

	uint64_t back = decode_number(coder, &model->back[last->taken ? last->kind : BRANCH_NONE]);

	*way = back ? FALLS_THROUGH : ELSEWHERE;
	if (!back)
		return decode_place(model, coder, end_of(last));
	last = listed_at(model, model->listed + 1 - back);
	*likely_count = last->count - (branch_is_call(last->kind) ? 0 : last->taken);
	return end_of(last);
}

enum { FUNCTION, OFFSET, BYTES, INSTRUCTIONS, LAST_SIZE, KIND, IS_CONDITIONAL, COUNT, TAKEN };

static void decode_shape(struct block_model *model, struct coder *coder, uint64_t *cells)
{
	struct known_block *known =
		known_at(model, (struct block_address){ cells[FUNCTION], cells[OFFSET] });

	if (!decode_bit(coder, &model->is_plain)) {
		for (unsigned cell = BYTES; cell <= IS_CONDITIONAL; cell++)
			cells[cell] = decode_number(coder, &model->odd_shape[cell - BYTES]);
		return;
	}
	if (!known->bytes || !decode_bit(coder, &model->is_known)) {
		cells[BYTES] = decode_number(coder, &model->bytes) * WORD;
		known->bytes = (uint16_t)cells[BYTES];
		known->ending = (uint8_t)decode_number(coder, &model->ending);
	} else {
		cells[BYTES] = known->bytes;
	}
	cells[INSTRUCTIONS] = cells[BYTES] / WORD;
	cells[LAST_SIZE] = WORD;
	cells[KIND] = known->ending >> 1;
	cells[IS_CONDITIONAL] = known->ending & 1;
}

void decode_block(struct block_model *model, struct coder *coder, uint64_t *cells)
{
	uint64_t likely;
	unsigned way;
	struct block_address start = decode_start(model, coder, &likely, &way);

	cells[FUNCTION] = start.function;
	cells[OFFSET] = start.offset;
	decode_shape(model, coder, cells);

	uint64_t count = decode_expected(coder, &model->is_expected[way], likely,
					 &model->counts[magnitude(likely)]);
	struct bit_model *is_taken = model->is_taken[cells[IS_CONDITIONAL] & 1];

	cells[COUNT] = count;
	cells[TAKEN] =
		decode_bit(coder, &is_taken[0])
			? count
			: decode_expected(coder, &is_taken[1], 0, &model->taken[magnitude(count)]);
	model->listed = (model->listed + 1U) % LISTED_BLOCKS;

	struct listed_block *block = &model->list[model->listed];

	*block = (struct listed_block){ (uint16_t)start.function,  (uint16_t)start.offset,
					(uint16_t)cells[BYTES],    cells[KIND] % BRANCH_KINDS,
					(uint8_t)cells[LAST_SIZE], (uint32_t)count,
					(uint32_t)cells[TAKEN] };
	model->by_start[slot_of(start_of(block))] = model->listed;
}

/* An edge is from so many blocks with a taken branch after the last edge's, or from elsewhere. */
static const struct listed_block *decode_source(struct block_model *model, struct coder *coder,
						bool *is_in_order)
{
	uint64_t branches = decode_number(coder, &model->branches[model->was_in_order]);
	uint64_t position = model->last_from;

	*is_in_order = model->was_in_order = branches;
	if (!branches)
		position = decode_near(coder, &model->from, model->last_to);
	for (unsigned step = 0; branches && step < LOOK_AHEAD; step++)
		branches -= listed_at(model, ++position)->taken > 0;
	model->last_from = position % LISTED_BLOCKS;
	return listed_at(model, position);
}

static struct block_address decode_target(struct block_model *model, struct coder *coder,
					  const struct listed_block *from, bool is_in_order)
{
	struct known_block *known = known_at(model, start_of(from));
	struct block_address to;

	if (is_in_order && known->target_text && decode_bit(coder, &model->hits_target[from->kind]))
		return target_of(model, known);
	if (decode_bit(coder, &model->is_listed[1])) {
		uint64_t position = decode_near(coder, &model->to[is_in_order][from->kind],
						is_in_order ? model->last_from : model->last_to);

		model->last_to = position % LISTED_BLOCKS;
		to = start_of(listed_at(model, position));
	} else {
		to = decode_place(model, coder, end_of(from));
	}
	if (is_in_order) {
		known->target_text = function_text(&model->functions, to.function);
		known->target_offset = (uint16_t)to.offset;
	}
	return to;
}

void decode_edge(struct block_model *model, struct coder *coder, uint64_t *cells)
{
	enum { TO_FUNCTION = OFFSET + 1, TO_OFFSET, EDGE_KIND, EDGE_COUNT };
	bool is_in_order = false, is_listed = decode_bit(coder, &model->is_listed[0]);
	const struct listed_block *from = is_listed ? decode_source(model, coder, &is_in_order)
						    : listed_at(model, model->last_from);
	struct block_address branch =
		is_listed ? branch_of(from) : decode_place(model, coder, start_of(from));
	struct block_address to = decode_target(model, coder, from, is_in_order);
	const struct listed_block *target = find_start(model, to);
	uint64_t most = min64(from->taken, target ? target->count : UINT32_MAX);

	cells[FUNCTION] = branch.function;
	cells[OFFSET] = branch.offset;
	cells[TO_FUNCTION] = to.function;
	cells[TO_OFFSET] = to.offset;
	cells[EDGE_KIND] = decode_expected(coder, &model->has_kind, from->kind, &model->odd);
	cells[EDGE_COUNT] = decode_expected(coder, &model->has_count[from->kind][is_in_order], most,
					    &model->edge_counts[magnitude(most)]);
}

/* Reads the gap between a path's block that ends at `end`, which `last` may be, and the next. */
static uint64_t decode_gap(struct block_model *model, struct coder *coder, struct block_address end,
			   const struct listed_block *last)
{
	if (!last)
		return decode_number(coder, &model->odd);

	unsigned outcomes = (last->taken > 0) + 2U * (last->taken < last->count);
	struct block_address target = target_of(model, known_at(model, start_of(last)));

	if (decode_bit(coder, &model->falls_through[outcomes]))
		return 0;
	return decode_expected(coder, &model->is_at_path_target, target.offset - end.offset,
			       &model->gap);
}

/* Whether a path can go on from this block: it ends at a taken branch that is no jump forwards. */
static unsigned path_context(struct block_model *model, const struct listed_block *block)
{
	if (!block)
		return 0;

	bool goes_back = known_at(model, start_of(block))->target_offset <= block->offset;

	return 1U + (block->taken > 0) + 2U * (block->taken < block->count) + 4U * goes_back;
}

static struct block_address decode_path_start(struct block_model *model, struct coder *coder)
{
	if (!decode_bit(coder, &model->is_listed[2]))
		return decode_place(model, coder, start_of(listed_at(model, model->last_path)));
	return start_of(listed_at(model, decode_near(coder, &model->path_start, model->last_path)));
}

unsigned decode_path(struct block_model *model, struct coder *coder, uint64_t *cells)
{
	enum { PATH_INSTRUCTIONS = FUNCTION + 1, PATH_COUNT, FIRST_GAP };
	struct block_address at = decode_path_start(model, coder);
	uint64_t bytes = 0, least = UINT32_MAX;
	unsigned cell = FIRST_GAP;

	cells[FUNCTION] = at.function;
	cells[FIRST_GAP] = at.offset;
	for (uint16_t newest = 0;;) {
		const struct listed_block *block = find_start(model, at);

		cells[cell + 1] =
			block ? decode_expected(coder, &model->has_bytes, block->bytes, &model->odd)
			      : decode_number(coder, &model->odd);
		at.offset += cells[cell + 1];
		bytes += cells[cell + 1];
		least = min64(least, block ? block->count : least);
		newest = (uint16_t)max64(newest, position_of(model, block));
		cell += 2;
		if (cell + 2 > ROW_MAX_CELLS ||
		    !decode_bit(
			    coder,
			    &model->goes_on[block ? block->kind : 0][path_context(model, block)])) {
			model->last_path = newest;
			break;
		}
		cells[cell] = decode_gap(model, coder, at, block);
		at.offset += cells[cell];
		if (block && block->taken && block->taken < block->count)
			least = min64(least,
				      cells[cell] ? block->taken : block->count - block->taken);
	}
	cells[PATH_INSTRUCTIONS] =
		decode_expected(coder, &model->has_instructions, bytes / WORD, &model->odd);
	cells[PATH_COUNT] = decode_expected(coder, &model->has_least[magnitude(least)], least,
					    &model->path_counts[magnitude(least)]);
	return cell;
}
