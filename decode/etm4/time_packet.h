/* Reads timestamps and cycle counts. It is inline, because some trace is mostly made of them. */
#ifndef DECODE_ETM4_TIME_PACKET_H
#define DECODE_ETM4_TIME_PACKET_H

#include "decode/etm4/parser.h"

/* The most bytes in a field of seven bits a byte. */
enum { WORD_FIELD = 5, CYCLES_FIELD = 3 };

struct etm4_time {
	uint64_t ticks;  /* of the latest timestamp, which may be this packet */
	uint32_t cycles; /* as in struct etm4_packet */
	uint32_t commits;
	uint8_t size;
	bool is_stamp, has_cycles;
};

/*
 * Reads up to `max_bytes` of a field at `bytes + *size`, and adds to that size. Returns false if
 * it goes on beyond those.
 */
static inline bool etm4_read_sevens(const uint8_t *bytes, uint8_t *size, unsigned max_bytes,
				    uint64_t *value)
{
	uint32_t pair = load16(bytes + *size), has_second = pair >> 7 & 1;

	/* Most have one byte or two, and which of the two is as good as random. */
	pair &= 0xff | -has_second;
	*value = (pair & 0x7f) | (pair >> 1 & 0x3f80);
	*size += (uint8_t)(1 + has_second);
	for (unsigned count = 2, byte = pair >> 8; UNLIKELY(byte & FIELD_CONTINUES); count++) {
		if (count == max_bytes)
			return false;
		byte = bytes[(*size)++];
		*value |= (uint64_t)(byte & 0x7f) << 7 * count;
	}
	return true;
}

/* The same for a field of 32 bits at the most, which is 0 if it is too long. */
static inline bool etm4_read_field(const uint8_t *bytes, uint8_t *size, unsigned max_bytes,
				   uint32_t *value)
{
	uint64_t wide;
	bool has_ended = etm4_read_sevens(bytes, size, max_bytes, &wide);

	*value = has_ended ? (uint32_t)wide : 0;
	return has_ended;
}

/* Closes up the low seven bits of eight bytes. */
static inline uint64_t etm4_join_sevens(uint64_t word)
{
	word = (word & UINT64_C(0x007f007f007f007f)) | (word >> 1 & UINT64_C(0x3f803f803f803f80));
	word = (word & UINT64_C(0x00003fff00003fff)) | (word >> 2 & UINT64_C(0x0fffc0000fffc000));
	return (word & 0xfffffff) | (word >> 4 & UINT64_C(0xfffffff0000000));
}

/* The packet replaces the low bits of the last timestamp. Its ninth byte has eight of them. */
static inline bool etm4_parse_timestamp(const struct etm4_parser *parser, const uint8_t *bytes,
					struct etm4_time *time)
{
	enum { SHORT_BYTES = 8 };
	uint64_t given;

	if (LIKELY(!(bytes[1] & FIELD_CONTINUES))) {
		time->ticks = bytes[time->size++] | (time->ticks & ~UINT64_C(0x7f));
	} else if (!(~load64(bytes + 1) & UINT64_C(0x8080808080808080))) {
		time->ticks = etm4_join_sevens(load64(bytes + 1)) | (uint64_t)bytes[9]
									    << 7 * SHORT_BYTES;
		time->size += SHORT_BYTES + 1;
	} else {
		etm4_read_sevens(bytes, &time->size, SHORT_BYTES, &given);
		time->ticks = given | (time->ticks & UINT64_MAX << 7 * (time->size - 1));
	}
	time->is_stamp = true;
	time->has_cycles = bytes[0] == HEADER_TIMESTAMP_AND_CYCLES;
	if (time->has_cycles && !etm4_read_field(bytes, &time->size, CYCLES_FIELD, &time->cycles))
		return false;
	time->cycles &= parser->cycle_mask;
	return true;
}

static inline bool etm4_parse_cycle_count(const struct etm4_parser *parser, const uint8_t *bytes,
					  struct etm4_time *time)
{
	enum { MOST_IN_FORMAT_2 = 15 };
	uint32_t commits = 0, cycles = 0;
	bool is_good = true;

	time->has_cycles = bytes[0] != HEADER_CYCLES_1_UNKNOWN;
	if (bytes[0] >= HEADER_CYCLES_3) {
		commits = bits_of(bytes[0], 3, 2) + 1;
		cycles = bits_of(bytes[0], 1, 0);
	} else if (bytes[0] >= HEADER_CYCLES_1) {
		if (parser->commits_in_cycle_counts)
			is_good = etm4_read_field(bytes, &time->size, WORD_FIELD, &commits);
		if (time->has_cycles)
			is_good &= etm4_read_field(bytes, &time->size, CYCLES_FIELD, &cycles);
	} else {
		time->size = 2;
		commits =
			bits_of(bytes[1], 7, 4) +
			(bytes[0] == HEADER_CYCLES_2 ? 1
						     : parser->max_speculation - MOST_IN_FORMAT_2);
		cycles = bits_of(bytes[1], 3, 0);
	}
	time->commits = parser->commits_in_cycle_counts ? commits : 0;
	time->cycles = time->has_cycles ? parser->cycle_threshold + cycles : 0;
	return is_good;
}

/*
 * Returns false unless `bytes` begin a good packet of either kind. `ticks` is the last timestamp.
 */
static inline bool etm4_parse_time(const struct etm4_parser *parser, const uint8_t *bytes,
				   uint64_t ticks, struct etm4_time *time)
{
	*time = (struct etm4_time){ .ticks = ticks, .size = 1 };
	if (bytes[0] == HEADER_TIMESTAMP || bytes[0] == HEADER_TIMESTAMP_AND_CYCLES)
		return etm4_parse_timestamp(parser, bytes, time);
	return bytes[0] >= HEADER_CYCLES_2 && bytes[0] <= HEADER_CYCLES_3_LAST &&
	       etm4_parse_cycle_count(parser, bytes, time);
}

#endif
