/*
 * A64 address packets, each of which replaces some bits of an earlier address.
 *
 * Addresses are kept "packed", laid out as in the longest packet, so that applying one needs no
 * shifts: seven bits in each of the first two bytes, and the rest in place. Bit 7 is always set, so
 * that 0 can mean "no address".
 */
#ifndef DECODE_ETM4_ADDRESS_H
#define DECODE_ETM4_ADDRESS_H

#include "decode/arch/aarch32.h"
#include "decode/base/bytes.h"

enum { ADDRESS_HISTORY = 3, PACKED_ZERO = 0x80 };

/* Packed; the newest is last. */
struct address_history {
	uint64_t packed[ADDRESS_HISTORY];
};

/* An exact match of one of the last three addresses, or a packet with so many low bits. */
enum address_form_number {
	FORM_NONE,
	FORM_SAME_0,
	FORM_SAME_1,
	FORM_SAME_2,
	FORM_9,
	FORM_17,
	FORM_32,
	FORM_64,
	ADDRESS_FORMS
};

struct address_form {
	uint64_t kept, given; /* masks: of the earlier address, and of the payload */
	uint16_t carried;     /* a payload bit that belongs one place higher */
	int8_t earlier;       /* which address, from the newest: 0, -1 or -2 */
	uint8_t is_address;
	uint8_t size; /* of the packet */
};

extern const struct address_form address_forms[ADDRESS_FORMS];

/* The packed address in `packet`, which has nine readable bytes. `newest` is in a history. */
static inline uint64_t address_apply(const struct address_form *form, const uint64_t *newest,
				     const uint8_t *packet)
{
	uint64_t payload = load64(packet + 1);

	return (newest[form->earlier] & form->kept) + (payload & form->given) +
	       (payload & form->carried);
}

/* The older addresses lie just below the result. */
static inline const uint64_t *address_newest(const struct address_history *history)
{
	return &history->packed[ADDRESS_HISTORY - 1];
}

/* Drops the two low bits, which no A64 address has. */
static inline uint64_t address_pack(uint64_t address)
{
	return (address >> 2 & 0x7f) | (address >> 1 & 0x7f00) | (address & ~UINT64_C(0xffff)) |
	       PACKED_ZERO;
}

/* Undoes address_pack(). */
static inline uint64_t address_unpack(uint64_t packed)
{
	return (packed & 0x7f) << 2 | (packed & 0x7f00) << 1 | (packed & ~UINT64_C(0xffff));
}

/* Makes `packed` the newest, and drops the oldest. */
static inline void address_remember(struct address_history *history, uint64_t packed)
{
	*history = (struct address_history){ { history->packed[1], history->packed[2], packed } };
}

#endif
