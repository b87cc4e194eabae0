#include "tests/generator/armv7_encoder.h"

enum {
	I_SYNC = 0x08,
	WAYPOINT_UPDATE = 0x72, /* PTM */
	ATOMS = 0x80,
	CONTINUES = 0x80,
	ASID_BITS = 8,
};

struct gen_armv7_registers gen_armv7_registers_for(enum gen_armv7_protocol protocol)
{
	const uint32_t four_byte_context_id = 3 << 14;

	if (protocol == GEN_PTM)
		return (struct gen_armv7_registers){ four_byte_context_id, 0x34c01ac2, 0x411cf312 };
	return (struct gen_armv7_registers){ four_byte_context_id, 0x344008f2, 0x410cf250 };
}

static void put(struct gen_armv7_encoder *encoder, uint64_t value, size_t width)
{
	gen_put_number(encoder->out, value, width);
}

void gen_armv7_start(struct gen_armv7_encoder *encoder, const struct gen_place *place,
		     bool is_periodic)
{
	enum { PERIODIC, TRACE_ON, OVERFLOW, REASON_SHIFT = 5, NONSECURE = 0x09 };
	unsigned reason = is_periodic ? PERIODIC : encoder->overflowed ? OVERFLOW : TRACE_ON;
	uint64_t address = place->address | (place->isa == GEN_T32);

	if (place->isa == GEN_A64)
		gen_die("an Armv7 core cannot run A64");
	if (is_periodic || !encoder->synced)
		put(encoder, UINT64_C(0x80) << 40, 6);
	put(encoder, I_SYNC, 1);
	put(encoder, encoder->protocol == GEN_PTM ? address : place->tid << ASID_BITS, 4);
	put(encoder, reason << REASON_SHIFT | NONSECURE, 1);
	put(encoder, encoder->protocol == GEN_PTM ? place->tid << ASID_BITS : address, 4);
	encoder->synced = true;
	encoder->overflowed = false;
	encoder->plain = 0;
	encoder->given = *place;
}

/* One byte for an address near the last, or else all five. `exception` is 0 if there is none. */
static void put_address(struct gen_armv7_encoder *encoder, const struct gen_place *place,
			unsigned exception)
{
	enum { A32 = 0x08, THUMB = 0x10, HAS_EXCEPTION = 0x40, NONSECURE = 1 };
	unsigned shift = place->isa == GEN_T32 ? 1 : 2;
	uint64_t bits = place->address >> shift;
	bool is_near = !exception && place->isa == encoder->given.isa &&
		       bits >> 6 == encoder->given.address >> shift >> 6;

	encoder->given = *place;
	put(encoder, (bits & 0x3f) << 1 | 1 | (is_near ? 0 : CONTINUES), 1);
	if (is_near)
		return;
	for (unsigned at = 6; at < 27; at += 7)
		put(encoder, bits >> at | CONTINUES, 1);
	put(encoder,
	    bits >> 27 | (place->isa == GEN_T32 ? THUMB : A32) | (exception ? HAS_EXCEPTION : 0),
	    1);
	if (exception)
		put(encoder, exception << 1 | NONSECURE, 1);
}

/* ETMv3: so many instructions passed their condition, and then perhaps one failed its. */
static void put_etm3_atoms(struct gen_armv7_encoder *encoder, unsigned passed, bool then_fails)
{
	enum { MOST = 15, FAILS = 0x40 };

	for (; passed > MOST; passed -= MOST)
		put(encoder, ATOMS | MOST << 2, 1);
	if (passed || then_fails)
		put(encoder, ATOMS | passed << 2 | (then_fails ? FAILS : 0), 1);
}

void gen_armv7_plain(struct gen_armv7_encoder *encoder, uint64_t address)
{
	encoder->plain++;
	encoder->last_plain = address;
}

void gen_armv7_waypoint(struct gen_armv7_encoder *encoder, enum gen_kind kind, bool taken,
			const struct gen_place *next)
{
	enum { PTM_NOT_TAKEN = 0x02, PTM_ONE_ATOM = 0x04 };
	bool is_indirect = kind != GEN_JUMP && kind != GEN_CONDITIONAL && kind != GEN_CALL;

	/* In PTM an address stands for a taken atom as well. */
	if (encoder->protocol == GEN_ETM3)
		put_etm3_atoms(encoder, encoder->plain + taken, !taken);
	else if (!is_indirect)
		put(encoder, ATOMS | PTM_ONE_ATOM | (taken ? 0 : PTM_NOT_TAKEN), 1);
	if (is_indirect)
		put_address(encoder, next, 0);
	encoder->plain = 0;
}

void gen_armv7_exception(struct gen_armv7_encoder *encoder, enum gen_exception type)
{
	enum { SVC = 10 }; /* the other numbers are as in ETMv4 */
	const struct gen_place vectors = { .address = 0xffff0000, .isa = GEN_A32 };
	struct gen_place last = { .address = encoder->last_plain, .isa = encoder->given.isa };

	if (encoder->protocol == GEN_ETM3) {
		put_etm3_atoms(encoder, encoder->plain, false);
	} else if (encoder->plain) {
		put(encoder, WAYPOINT_UPDATE, 1);
		put_address(encoder, &last, 0);
	}
	put_address(encoder, &vectors, type == GEN_EXCEPTION_CALL ? SVC : type);
	encoder->plain = 0;
}
