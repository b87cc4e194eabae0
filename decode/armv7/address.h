/* The compressed address with which a branch packet of ETMv3 or PTM begins. */
#ifndef DECODE_ARMV7_ADDRESS_H
#define DECODE_ARMV7_ADDRESS_H

#include "decode/arch/aarch32.h"
#include "decode/base/bytes.h"

enum { ARMV7_FULL_ADDRESS = 5 };

/*
 * A full address's last byte. Without the first, it has an instruction set and perhaps the second.
 */
enum { FIFTH_OLD_EXCEPTION = 0x80, FIFTH_HAS_INFO = 0x40, FIFTH_JAZELLE = 0x20 };

struct armv7_address {
	uint32_t place; /* with THUMB_BIT */
	uint32_t size;
	bool is_plain; /* it is of A32 or Thumb code, and the packet says nothing more */
};

static inline bool armv7_is_branch(uint8_t header)
{
	return header & 1;
}

/*
 * Reads from five readable bytes. A short address replaces the low bits of `last`. With
 * `short_has_flag`, the last of two to four bytes gives up a bit to say whether more follows.
 */
static inline struct armv7_address armv7_read_address(const uint8_t *bytes, uint32_t last,
						      bool short_has_flag)
{
	uint32_t word = load32(bytes), ends = ~word & 0x80808080;
	uint32_t bits = (word >> 1 & 0x3f) | (word >> 2 & 0x1fc0) | (word >> 3 & 0xfe000) |
			(word >> 4 & 0x7f00000);

	if (LIKELY(ends)) {
		uint32_t size = (uint32_t)__builtin_ctz(ends) / 8 + 1;
		uint32_t has_flag = short_has_flag & (size > 1), width = 7 * size - 1 - has_flag;
		uint32_t shift = 2 - (last & THUMB_BIT), given = ((1U << width) - 1) << shift;

		return (struct armv7_address){ (last & ~given) | (bits << shift & given), size,
					       !(bits >> width & has_flag) };
	}

	uint32_t fifth = bytes[ARMV7_FULL_ADDRESS - 1];

	if ((fifth & 0xb0) == 0x10)
		return (struct armv7_address){ fifth << 28 | bits << 1 | THUMB_BIT,
					       ARMV7_FULL_ADDRESS, !(fifth & FIFTH_HAS_INFO) };
	return (struct armv7_address){ fifth << 29 | bits << 2, ARMV7_FULL_ADDRESS,
				       fifth >> 3 == 1 };
}

#endif
