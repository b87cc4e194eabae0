/* Reads a segment, given the shape that the layout (decode/fast/run_scan.h) found for it. */
#ifndef DECODE_FAST_RUN_FORMAT_H
#define DECODE_FAST_RUN_FORMAT_H

#include "decode/fast/run_cache.h"
#include "decode/fast/run_scan.h"

/* Its size is a power of two. */
struct shape {
	struct address_form address;
	uint32_t atoms_mask;
	uint32_t history_step; /* in bytes */
};

extern struct shape shapes[SHAPE(SEGMENT_MAX_SIZE + 1, 0)];

/* Fills `shapes`. Any thread may call it, as often as it likes. */
void shapes_prepare(void);

/* An address packet with no atoms after it has a shape too, but is no segment. */
static inline bool shape_is_segment(size_t number)
{
	return shapes[number].atoms_mask;
}

static inline size_t shape_size(size_t number)
{
	return number / ADDRESS_FORMS;
}

/*
 * There is no branch on the kind of packet here. Which kind comes next is as good as random, and
 * one misprediction costs more than a whole segment. The atoms are 0 if it is no segment.
 */
static inline struct segment_key shape_read(const struct shape *shape, const uint8_t *packet,
					    const uint64_t *newest, uint64_t state)
{
	return (struct segment_key){ address_apply(&shape->address, newest, packet), state,
				     load32(packet + shape->address.size) & shape->atoms_mask };
}

#endif
