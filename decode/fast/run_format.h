/* How to read a run, given the format that the scan (decode/fast/run_scan.h) found for it. */
#ifndef DECODE_FAST_RUN_FORMAT_H
#define DECODE_FAST_RUN_FORMAT_H

#include <stdbool.h>

#include "decode/fast/run_scan.h"

/* How to read one format. Its size is a power of two, which makes indexing a shift. */
struct run_format {
	struct address_form address;
	uint32_t atoms_mask;
	uint32_t history_step; /* in bytes */
};

extern struct run_format run_formats[RUN_FORMAT(RUN_MAX_SIZE + 1, 0)];

/* Fills `run_formats`. Any thread may call it, as often as it likes. */
void run_formats_prepare(void);

/* An address packet with no atoms after it has a format too, but is no run. */
static inline bool run_format_is_run(size_t number)
{
	return run_formats[number].atoms_mask;
}

/* The bytes in a run of this format. */
static inline size_t run_format_size(size_t number)
{
	return number / ADDRESS_FORMS;
}

#endif
