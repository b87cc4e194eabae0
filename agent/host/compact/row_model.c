#include "agent/host/compact/row_model.h"

#include <stdlib.h>

#include "agent/host/compact/block_model.h"
#include "decode/base/bytes.h"

enum array {
	ARRAY_OTHER,
	ARRAY_FUNCTIONS,
	ARRAY_BLOCKS,
	ARRAY_EDGES,
	ARRAY_PATHS,
	ARRAY_CALLS,
	ARRAY_CALL_EXTRAS,
	ARRAYS
};

enum { COLUMNS = 12, CALL_CELLS = 5, CALLEE_SLOTS = 1 << 16 };

/* For cells that have no coding of their own. */
struct column {
	struct bit_model is_present, is_text, is_same;
	struct number_model number;
	uint64_t last;
};

struct call_model {
	uint64_t stack[ROW_MAX_CELLS]; /* of the last row, and deeper ones from rows before it */
	unsigned depth;
	uint16_t callees[CALLEE_SLOTS]; /* texts, by the caller and the callee before */
	uint16_t each_call[MAX_TEXTS];  /* a function's instructions for each call, last time */
	uint64_t calls[ROW_MAX_CELLS];  /* of each frame */
	struct bit_model has_frame[3], is_as_before, is_expected[2][2], has_calls, is_in_step[2];
	struct number_model shared, frame, entries[MAGNITUDES], self[MAGNITUDES];
};

struct row_model {
	enum array array;
	uint64_t window, texts;
	struct bit_model has_checksum, has_array, has_row[ARRAYS], is_usual[ARRAYS], is_new_text;
	struct number_model window_step, name, index_step;
	struct column columns[ARRAYS][COLUMNS];
	struct call_model calls;
	struct block_model blocks;
};

struct row_model *row_model_new(void)
{
	return calloc(1, sizeof(struct row_model));
}

void row_model_reset(struct row_model *model)
{
	memset(model, 0, sizeof(*model));
}

uint64_t decode_line_start(struct row_model *model, struct coder *coder, bool *has_checksum)
{
	model->window = decode_near(coder, &model->window_step, model->window);
	*has_checksum = decode_bit(coder, &model->has_checksum);
	return model->window;
}

static uint64_t decode_text(struct row_model *model, struct coder *coder, struct number_model *old,
			    uint64_t near)
{
	return decode_bit(coder, &model->is_new_text) ? model->texts++
						      : decode_near(coder, old, near);
}

bool decode_array(struct row_model *model, struct coder *coder, uint64_t *name)
{
	if (!decode_bit(coder, &model->has_array))
		return false;
	*name = decode_text(model, coder, &model->name, 0);
	return true;
}

void row_model_enter(struct row_model *model, const char *name, size_t size)
{
	static const char *const names[ARRAYS] = {
		"",          "\"functions\"", "\"blocks\"",     "\"edges\"",
		"\"paths\"", "\"calls\"",     "\"call_extras\""
	};

	for (model->array = ARRAYS - 1; model->array != ARRAY_OTHER; model->array--)
		if (size == strlen(names[model->array]) && !memcmp(name, names[model->array], size))
			return;
}

static uint64_t decode_in_column(struct coder *coder, struct column *column)
{
	if (!decode_bit(coder, &column->is_same))
		column->last = decode_near(coder, &column->number, 0);
	return column->last;
}

/* Reads the cells from `first` on, and how many there are. */
static void decode_rest(struct row_model *model, struct coder *coder, struct compact_row *row,
			unsigned first)
{
	unsigned at = first;

	for (; at < ROW_MAX_CELLS; at++) {
		struct column *column = &model->columns[model->array][min_size(COLUMNS - 1, at)];

		if (!decode_bit(coder, &column->is_present))
			break;
		row->is_text[at] = decode_bit(coder, &column->is_text);
		if (row->is_text[at])
			column->last = decode_text(model, coder, &column->number, column->last);
		row->cells[at] = row->is_text[at] ? column->last : decode_in_column(coder, column);
	}
	row->count = at;
}

/* Rows of calls come depth first, so a frame is told by its caller and by its elder sibling. */
static uint64_t decode_frame(struct row_model *model, struct coder *coder, unsigned depth,
			     bool starts_line)
{
	struct call_model *calls = &model->calls;
	const struct function_map *functions = &model->blocks.functions;
	bool has_sibling = depth < calls->depth;
	uint64_t caller = depth ? calls->stack[depth - 1] : 0;
	uint64_t sibling = has_sibling ? calls->stack[depth] : 0;

	if (starts_line && has_sibling && decode_bit(coder, &calls->is_as_before))
		return sibling;

	uint64_t hash = hash_mix(hash_mix(0, function_text(functions, caller)),
				 has_sibling ? function_text(functions, sibling) : UINT64_MAX);
	uint16_t *callees = &calls->callees[hash % (CALLEE_SLOTS / 2) * 2];
	unsigned guess = 0;

	while (guess < 2 &&
	       !(callees[guess] && decode_bit(coder, &calls->is_expected[has_sibling][guess])))
		guess++;

	uint64_t frame =
		guess < 2 ? functions->index_of[callees[guess] % MAX_TEXTS]
			  : decode_near(coder, &calls->frame, has_sibling ? sibling : caller);

	if (guess)
		callees[1] = callees[0];
	callees[0] = function_text(functions, frame);
	calls->depth = depth;
	return frame;
}

static unsigned decode_call(struct row_model *model, struct coder *coder, uint64_t *cells)
{
	enum { PID, CPU, SELF, CALLS, SHARED };
	struct call_model *calls = &model->calls;
	unsigned cell = CALL_CELLS;

	cells[PID] = decode_in_column(coder, &model->columns[ARRAY_CALLS][PID]);
	cells[CPU] = decode_in_column(coder, &model->columns[ARRAY_CALLS][CPU]);
	cells[SHARED] = calls->depth - decode_number(coder, &calls->shared);

	unsigned depth = (unsigned)min64(cells[SHARED], calls->depth);

	for (; cell < ROW_MAX_CELLS && depth < ROW_MAX_CELLS &&
	       decode_bit(coder, &calls->has_frame[min_size(2, cell - CALL_CELLS)]);
	     cell++, depth++)
		cells[cell] = calls->stack[depth] =
			decode_frame(model, coder, depth, !cells[SHARED]);
	calls->depth = depth;

	unsigned innermost = depth - (depth > 0);
	uint64_t likely = calls->calls[innermost - (innermost > 0)];
	uint16_t *each =
		&calls->each_call[function_text(&model->blocks.functions, calls->stack[innermost]) %
				  MAX_TEXTS];

	cells[CALLS] = calls->calls[innermost] = decode_expected(
		coder, &calls->has_calls, likely, &calls->entries[magnitude(likely)]);
	likely = *each * cells[CALLS];
	cells[SELF] = decode_expected(coder, &calls->is_in_step[cells[CALLS] > 1], likely,
				      &calls->self[magnitude(likely)]);
	if (cells[CALLS])
		*each = (uint16_t)(cells[SELF] / cells[CALLS]);
	return cell;
}

/* Reads the leading cells that the array has a coding for, and returns how many. */
static unsigned decode_usual(struct row_model *model, struct coder *coder, uint64_t *cells)
{
	uint64_t *last_index = &model->columns[ARRAY_FUNCTIONS][0].last;

	switch (model->array) {
	case ARRAY_FUNCTIONS:
		*last_index = cells[0] = decode_near(coder, &model->index_step, *last_index);
		return 1;
	case ARRAY_BLOCKS:
		decode_block(&model->blocks, coder, cells);
		return BLOCK_CELLS;
	case ARRAY_EDGES:
		decode_edge(&model->blocks, coder, cells);
		return EDGE_CELLS;
	case ARRAY_PATHS:
		return decode_path(&model->blocks, coder, cells);
	case ARRAY_CALLS:
		return decode_call(model, coder, cells);
	default:
		return 0;
	}
}

static void declare_function(struct function_map *functions, const struct compact_row *row)
{
	enum { INDEX = 0, TEXT = 3 };

	if (row->count > TEXT && row->is_text[TEXT]) {
		functions->text_of[row->cells[INDEX] % MAX_TEXTS] = row->cells[TEXT] % MAX_TEXTS;
		functions->index_of[row->cells[TEXT] % MAX_TEXTS] = (uint32_t)row->cells[INDEX];
	}
}

bool decode_row(struct row_model *model, struct coder *coder, struct compact_row *row)
{
	if (!decode_bit(coder, &model->has_row[model->array]))
		return false;

	bool is_usual = decode_bit(coder, &model->is_usual[model->array]);
	unsigned done = is_usual ? decode_usual(model, coder, row->cells) : 0;

	memset(row->is_text, false, done);
	decode_rest(model, coder, row, done);
	if (model->array == ARRAY_FUNCTIONS)
		declare_function(&model->blocks.functions, row);
	return true;
}
