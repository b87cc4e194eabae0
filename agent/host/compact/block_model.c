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

/* Codes whether a number is `expected`, and returns it; or else codes it with `otherwise`. */
static uint64_t code_expected(struct coder *coder, struct bit_model *model, uint64_t number,
			      uint64_t expected, struct number_model *otherwise)
{
	return code_bit(coder, model, number == expected) ? expected
							  : code_number(coder, otherwise, number);
}

static struct block_address code_place(struct block_model *model, struct coder *coder,
				       struct block_address place, struct block_address near)
{
	place.function = code_near(coder, &model->function, place.function, near.function);
	place.offset = place.function == near.function
			       ? code_near(coder, &model->offset[0], place.offset, near.offset)
			       : code_number(coder, &model->offset[1], place.offset);
	return place;
}

/* Codes a block's start: the last block's target, or the end of a recent block, or neither. */
static struct block_address code_start(struct block_model *model, struct coder *coder,
				       struct block_address start, uint64_t *likely_count,
				       unsigned *way)
{
	enum { AT_TARGET, FALLS_THROUGH, ELSEWHERE };
	const struct listed_block *last = listed_at(model, model->listed);
	const struct known_block *known = known_at(model, start_of(last));
	struct block_address target = target_of(model, known);

	*likely_count = last->taken;
	*way = AT_TARGET;
	if (known->target_text && last->taken &&
	    code_bit(coder, &model->is_at_target[last->kind], is_same(start, target)))
		return target;

	uint16_t before = model->by_end[slot_of(start)];
	uint64_t back = is_same(end_of(listed_at(model, before)), start)
				? 1 + (model->listed - before + 0U) % LISTED_BLOCKS
				: 0;

	back = code_number(coder, &model->back[last->taken ? last->kind : BRANCH_NONE], back);
	*way = back ? FALLS_THROUGH : ELSEWHERE;
	if (!back)
		return code_place(model, coder, start, end_of(last));
	last = listed_at(model, model->listed + 1 - back);
	*likely_count = last->count - (branch_is_call(last->kind) ? 0 : last->taken);
	return end_of(last);
}

enum { FUNCTION, OFFSET, BYTES, INSTRUCTIONS, LAST_SIZE, KIND, IS_CONDITIONAL, COUNT, TAKEN };

static void code_shape(struct block_model *model, struct coder *coder, uint64_t *cells)
{
	struct known_block *known =
		known_at(model, (struct block_address){ cells[FUNCTION], cells[OFFSET] });
	uint64_t ending = cells[KIND] << 1 | cells[IS_CONDITIONAL];

	if (!code_bit(coder, &model->is_plain,
		      cells[BYTES] == cells[INSTRUCTIONS] * WORD && cells[LAST_SIZE] == WORD &&
			      cells[INSTRUCTIONS] <= UINT16_MAX && cells[KIND] < BRANCH_KINDS &&
			      cells[IS_CONDITIONAL] <= 1)) {
		for (unsigned cell = BYTES; cell <= IS_CONDITIONAL; cell++)
			cells[cell] =
				code_number(coder, &model->odd_shape[cell - BYTES], cells[cell]);
		return;
	}
	if (!known->bytes || !code_bit(coder, &model->is_known,
				       known->bytes == cells[BYTES] && known->ending == ending)) {
		cells[BYTES] = code_number(coder, &model->bytes, cells[INSTRUCTIONS]) * WORD;
		known->bytes = (uint16_t)cells[BYTES];
		known->ending = (uint8_t)code_number(coder, &model->ending, ending);
	} else {
		cells[BYTES] = known->bytes;
	}
	cells[INSTRUCTIONS] = cells[BYTES] / WORD;
	cells[LAST_SIZE] = WORD;
	cells[KIND] = known->ending >> 1;
	cells[IS_CONDITIONAL] = known->ending & 1;
}

void code_block(struct block_model *model, struct coder *coder, uint64_t *cells)
{
	uint64_t likely;
	unsigned way;
	struct block_address start =
		code_start(model, coder, (struct block_address){ cells[FUNCTION], cells[OFFSET] },
			   &likely, &way);

	cells[FUNCTION] = start.function;
	cells[OFFSET] = start.offset;
	code_shape(model, coder, cells);

	uint64_t count = code_expected(coder, &model->is_expected[way], cells[COUNT], likely,
				       &model->counts[magnitude(likely)]);
	struct bit_model *is_taken = model->is_taken[cells[IS_CONDITIONAL] & 1];

	cells[COUNT] = count;
	cells[TAKEN] = code_bit(coder, &is_taken[0], cells[TAKEN] == count)
			       ? count
			       : code_expected(coder, &is_taken[1], cells[TAKEN], 0,
					       &model->taken[magnitude(count)]);
	model->listed = (model->listed + 1U) % LISTED_BLOCKS;

	struct listed_block *block = &model->list[model->listed];

	*block = (struct listed_block){ (uint16_t)start.function,  (uint16_t)start.offset,
					(uint16_t)cells[BYTES],    cells[KIND] % BRANCH_KINDS,
					(uint8_t)cells[LAST_SIZE], (uint32_t)count,
					(uint32_t)cells[TAKEN] };
	model->by_start[slot_of(start_of(block))] = model->by_end[slot_of(end_of(block))] =
		model->listed;
}

/* Several blocks may end with one branch. The next edge is most likely from the next of them. */
static const struct listed_block *find_branch(const struct block_model *model,
					      struct block_address branch)
{
	for (unsigned step = 1; step <= LOOK_AHEAD; step++)
		if (is_same(branch_of(listed_at(model, model->last_from + step)), branch))
			return listed_at(model, model->last_from + step);
	for (unsigned size = WORD; size; size -= WORD / 2) {
		struct block_address end = { branch.function, branch.offset + size };
		const struct listed_block *block = listed_at(model, model->by_end[slot_of(end)]);

		if (is_same(branch_of(block), branch))
			return block;
	}
	return NULL;
}

/* Counts the blocks with a taken branch from the last edge's to `block`; 0 if that is far off. */
static uint64_t branches_up_to(const struct block_model *model, const struct listed_block *block)
{
	uint64_t branches = 0;

	for (unsigned step = 1; step <= LOOK_AHEAD; step++) {
		const struct listed_block *next = listed_at(model, model->last_from + step);

		branches += next->taken > 0;
		if (next == block)
			return next->taken ? branches : 0;
	}
	return 0;
}

static const struct listed_block *code_source(struct block_model *model, struct coder *coder,
					      const struct listed_block *from, bool *is_in_order)
{
	uint64_t branches = code_number(coder, &model->branches[model->was_in_order],
					branches_up_to(model, from));
	uint64_t position = model->last_from;

	*is_in_order = model->was_in_order = branches;
	if (!branches)
		position = code_near(coder, &model->from, position_of(model, from), model->last_to);
	for (unsigned step = 0; branches && step < LOOK_AHEAD; step++)
		branches -= listed_at(model, ++position)->taken > 0;
	model->last_from = position % LISTED_BLOCKS;
	return listed_at(model, position);
}

static struct block_address code_target(struct block_model *model, struct coder *coder,
					struct block_address to, const struct listed_block *from,
					bool is_in_order)
{
	struct known_block *known = known_at(model, start_of(from));
	struct block_address expected = target_of(model, known);
	const struct listed_block *block = find_start(model, to);

	if (is_in_order && known->target_text &&
	    code_bit(coder, &model->hits_target[from->kind], is_same(to, expected)))
		return expected;
	if (code_bit(coder, &model->is_listed[1], block)) {
		uint64_t position = code_near(coder, &model->to[is_in_order][from->kind],
					      position_of(model, block),
					      is_in_order ? model->last_from : model->last_to);

		model->last_to = position % LISTED_BLOCKS;
		to = start_of(listed_at(model, position));
	} else {
		to = code_place(model, coder, to, end_of(from));
	}
	if (is_in_order) {
		known->target_text = function_text(&model->functions, to.function);
		known->target_offset = (uint16_t)to.offset;
	}
	return to;
}

void code_edge(struct block_model *model, struct coder *coder, uint64_t *cells)
{
	enum { TO_FUNCTION = OFFSET + 1, TO_OFFSET, EDGE_KIND, EDGE_COUNT };
	struct block_address branch = { cells[FUNCTION], cells[OFFSET] };
	const struct listed_block *from = find_branch(model, branch);
	bool is_in_order = false;

	if (code_bit(coder, &model->is_listed[0], from)) {
		from = code_source(model, coder, from, &is_in_order);
		branch = branch_of(from);
	} else {
		from = listed_at(model, model->last_from);
		branch = code_place(model, coder, branch, start_of(from));
	}

	struct block_address to = code_target(
		model, coder, (struct block_address){ cells[TO_FUNCTION], cells[TO_OFFSET] }, from,
		is_in_order);
	const struct listed_block *target = find_start(model, to);
	struct bit_model *has_count = &model->has_count[from->kind][is_in_order];
	uint64_t most = min64(from->taken, target ? target->count : UINT32_MAX);

	cells[FUNCTION] = branch.function;
	cells[OFFSET] = branch.offset;
	cells[TO_FUNCTION] = to.function;
	cells[TO_OFFSET] = to.offset;
	cells[EDGE_KIND] =
		code_expected(coder, &model->has_kind, cells[EDGE_KIND], from->kind, &model->odd);
	cells[EDGE_COUNT] = code_expected(coder, has_count, cells[EDGE_COUNT], most,
					  &model->edge_counts[magnitude(most)]);
}

/* Codes the gap between a path's block that ends at `end`, which `last` may be, and the next. */
static uint64_t code_gap(struct block_model *model, struct coder *coder, uint64_t gap,
			 struct block_address end, const struct listed_block *last)
{
	if (!last)
		return code_number(coder, &model->odd, gap);

	unsigned outcomes = (last->taken > 0) + 2U * (last->taken < last->count);
	struct block_address target = target_of(model, known_at(model, start_of(last)));

	if (code_bit(coder, &model->falls_through[outcomes], !gap))
		return 0;
	return code_expected(coder, &model->is_at_path_target, gap, target.offset - end.offset,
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

unsigned code_path(struct block_model *model, struct coder *coder, uint64_t *cells, unsigned count)
{
	enum { PATH_INSTRUCTIONS = FUNCTION + 1, PATH_COUNT, FIRST_GAP };
	struct block_address at = { cells[FUNCTION], cells[FIRST_GAP] };
	const struct listed_block *block = find_start(model, at);
	uint64_t bytes = 0, least = UINT32_MAX;
	unsigned cell = FIRST_GAP;

	if (code_bit(coder, &model->is_listed[2], block)) {
		uint64_t position = code_near(coder, &model->path_start, position_of(model, block),
					      model->last_path);

		at = start_of(listed_at(model, position));
	} else {
		at = code_place(model, coder, at, start_of(listed_at(model, model->last_path)));
	}
	cells[FUNCTION] = at.function;
	cells[FIRST_GAP] = at.offset;
	for (uint16_t newest = 0;;) {
		block = find_start(model, at);
		cells[cell + 1] = block ? code_expected(coder, &model->has_bytes, cells[cell + 1],
							block->bytes, &model->odd)
					: code_number(coder, &model->odd, cells[cell + 1]);
		at.offset += cells[cell + 1];
		bytes += cells[cell + 1];
		least = min64(least, block ? block->count : least);
		newest = (uint16_t)max64(newest, position_of(model, block));
		cell += 2;
		if (cell + 2 > ROW_MAX_CELLS ||
		    !code_bit(coder,
			      &model->goes_on[block ? block->kind : 0][path_context(model, block)],
			      cell < count)) {
			model->last_path = newest;
			break;
		}
		cells[cell] = code_gap(model, coder, cells[cell], at, block);
		at.offset += cells[cell];
		if (block && block->taken && block->taken < block->count)
			least = min64(least,
				      cells[cell] ? block->taken : block->count - block->taken);
	}
	cells[PATH_INSTRUCTIONS] =
		code_expected(coder, &model->has_instructions, cells[PATH_INSTRUCTIONS],
			      bytes / WORD, &model->odd);
	cells[PATH_COUNT] =
		code_expected(coder, &model->has_least[magnitude(least)], cells[PATH_COUNT], least,
			      &model->path_counts[magnitude(least)]);
	return cell;
}
