/*
 * What turns one protocol's commonest packets into items (decode/fast/item_list.h). There is one
 * for A64 and one for AArch32 under ETMv4 and ETE, and one each for PTM and ETMv3.
 */
#ifndef DECODE_FAST_RUN_PARSER_H
#define DECODE_FAST_RUN_PARSER_H

#include "decode/etm4/parser.h"
#include "decode/fast/item_list.h"
#include "decode/fast/run_scan.h"
#include "decode/fast/sequence_cache.h"

/* A place in the trace, and all that the meaning of the next bytes depends on. */
struct run_position {
	const uint8_t *next;
	/* The parser's own, but the last is the address of the latest run that had one, spelled. */
	uint64_t state[READER_STATE_WORDS];
	uint64_t pending; /* a spelled address that no run has taken, or 0 */
	uint64_t timestamp;
};

struct run_source {
	const struct run_scan *scan; /* an item must start before its end */
	const uint8_t *end;          /* RUN_MAX_SIZE more bytes of trace follow this */
	/*
	 * For reading cycle counts and timestamps. With NULL, they are left like any other packet.
	 */
	const struct etm4_parser *times;
};

struct run_parser {
	struct spelling spelling;
	uint64_t (*spell)(uint64_t place);
	/*
	 * Fills in items up to `limit`, and returns the end of those. It stops early at the scan's
	 * end, and at any packet that it leaves to the reader.
	 */
	struct item *(*parse)(const struct run_source *source, struct run_position *at,
			      struct item *item, struct item *limit);
	bool needs_formats; /* the scan's, and not only its extent */
	/*
	 * A run takes the address packet after its atoms too, and leaves that address pending. Such
	 * a parser may look one byte further, and must not use the first word of the state.
	 */
	bool takes_next_address;
};

/* A mask of the bytes below the lowest that has its top bit set. No other bit may be set. */
static inline uint32_t bytes_before(uint32_t top_bits)
{
	return ((top_bits & -top_bits) >> 7) - 1;
}

/* How many bytes such a mask has. */
static inline uint32_t bytes_in(uint32_t mask)
{
	return (mask & 0x01010101) * 0x01010101 >> 24;
}

#endif
