/*
 * Codes the rows of `detail` lines, by what the rows before them lead it to expect. It remembers
 * each text, each block's shape and target, and each function's callees, so that after the first
 * time little more than their counts is left to say.
 *
 * A row of any other array, or of an unexpected form, is coded cell by cell. So the model affects
 * only the size: every row comes out as it went in. Any change to it is a new format version.
 */
#ifndef AGENT_HOST_COMPACT_ROW_MODEL_H
#define AGENT_HOST_COMPACT_ROW_MODEL_H

#include "agent/host/compact/coder.h"
#include "agent/host/compact/compact_row.h"

struct row_model;

/* A model takes about 2 MiB. Returns NULL if memory is short. Free the model with free(). */
struct row_model *row_model_new(void);

/* Forgets all rows. */
void row_model_reset(struct row_model *model);

/* Codes a line's window number, and whether the line ends in a checksum. */
void code_line_start(struct row_model *model, struct coder *coder, uint64_t *window,
		     bool *has_checksum);

/*
 * Codes whether the line has another array, and if so the text that is its name. Then give that
 * name, with its quotes, to row_model_enter().
 */
bool code_array(struct row_model *model, struct coder *coder, bool has_array, uint64_t *name);

/* Says which array the next rows are in. */
void row_model_enter(struct row_model *model, const char *name, size_t size);

/*
 * Codes whether the array has another row, and if so that row, which must be initialised even when
 * decoding. Whatever the bytes, a decoded row has at most ROW_MAX_CELLS cells.
 */
bool code_row(struct row_model *model, struct coder *coder, bool has_row, struct compact_row *row);

#endif
