/*
 * Reads the rows of `detail` lines in version 2, by what the rows before them lead it to expect. It
 * remembers each text, each block's shape and target, and each function's callees, as the writer
 * did. A row of any other array, or of an unexpected form, comes cell by cell.
 *
 * The model is the format: with any change to it, recordings of version 2 no longer open.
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

/* Reads a line's window number, and whether the line ends in a checksum. */
uint64_t decode_line_start(struct row_model *model, struct coder *coder, bool *has_checksum);

/*
 * Reads whether the line has another array, and if so the text that is its name. Then give that
 * name, with its quotes, to row_model_enter().
 */
bool decode_array(struct row_model *model, struct coder *coder, uint64_t *name);

/* Says which array the next rows are in. */
void row_model_enter(struct row_model *model, const char *name, size_t size);

/*
 * Reads whether the array has another row, and if so that row. Whatever the bytes, it has at most
 * ROW_MAX_CELLS cells.
 */
bool decode_row(struct row_model *model, struct coder *coder, struct compact_row *row);

#endif
