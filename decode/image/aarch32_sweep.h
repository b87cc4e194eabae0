/*
 * The form of decode/image/code_sweep.h for A32 and Thumb. Nothing says which of the two a stretch
 * is, so that is judged from its bits; and the constants among the code are found by their loads.
 */
#ifndef DECODE_IMAGE_AARCH32_SWEEP_H
#define DECODE_IMAGE_AARCH32_SWEEP_H

#include "decode/image/symbols.h"

/* Adds unnamed functions that cover `code`, which starts with a function. */
void aarch32_sweep(struct symbols *symbols, int fd, const struct extent *code);

#endif
