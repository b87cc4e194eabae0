#include "tests/generator/armv7_encoder.h"

#include <string.h>

enum {
	I_SYNC = 0x08,
	TIMESTAMP = 0x42,
	WAYPOINT_UPDATE = 0x72, /* PTM */
	EXCEPTION_EXIT = 0x76,
	ATOMS = 0x80,
	CONTINUES = 0x80,
	ASID_BITS = 8,
};

struct gen_armv7_registers gen_armv7_registers_for(enum gen_armv7_protocol protocol,
						   const struct gen_trace_options *options)
{
	uint32_t etmcr = (options->branch_broadcast ? 1U << 8 : 0) |
			 (options->cycle_counts ? 1U << 12 : 0) |
			 (options->thread_id != GEN_TID_NOT_TRACED ? 3U << 14 : 0) |
			 (options->timestamps ? 1U << 28 : 0);

	if (protocol == GEN_PTM)
		return (struct gen_armv7_registers){ etmcr | (options->return_stack ? 1U << 29 : 0),
						     0x34c01ac2, 0x411cf312 };
	return (struct gen_armv7_registers){ etmcr, 0x344008f2,
					     0x410cf250 | (options->variety % 2 ? 1U << 20 : 0) };
}

static void put(struct gen_armv7_encoder *encoder, uint64_t value, size_t width)
{
	gen_put_number(&encoder->common->out, value, width);
	encoder->bytes_since_sync += width;
}

/* True once in so many times, and never without variety. */
static bool varies(struct gen_armv7_encoder *encoder, unsigned times)
{
	struct gen_encoder *common = encoder->common;

	if (!common->random.state)
		common->random.state = common->options.variety;
	return common->options.variety && !gen_random_below(&common->random, times);
}

/* The cycles that no packet has had yet. With no counter, each instruction takes one. */
static uint64_t take_cycles(struct gen_armv7_encoder *encoder)
{
	struct gen_cycle_counter *cycles = encoder->common->cycles;
	uint64_t count = cycles ? cycles->now - cycles->counted : encoder->plain + 1;

	if (cycles)
		cycles->counted = cycles->now;
	return count;
}

/* A PTM's count, of which the first byte has `header` in its spare bits. */
static void put_ptm_cycles(struct gen_armv7_encoder *encoder, unsigned header, uint64_t count)
{
	if (encoder->protocol != GEN_PTM || !encoder->common->options.cycle_counts)
		return;
	put(encoder, header | (count & 0xf) << 2 | (count >> 4 ? 0x40 : 0), 1);
	for (count >>= 4; count; count >>= 7)
		put(encoder, (count & 0x7f) | (count >> 7 ? CONTINUES : 0), 1);
}

void gen_armv7_flush(struct gen_armv7_encoder *encoder)
{
	if (encoder->atom_count && encoder->protocol == GEN_PTM)
		put(encoder, ATOMS | (1U << encoder->atom_count | encoder->atoms) << 1, 1);
	else if (encoder->atom_count)
		put(encoder, ATOMS | encoder->atom_count << 2, 1);
	encoder->atoms = encoder->atom_count = 0;
}

static void put_ptm_atom(struct gen_armv7_encoder *encoder, bool taken)
{
	if (encoder->common->options.cycle_counts) {
		put_ptm_cycles(encoder, ATOMS | (taken ? 0 : 2), take_cycles(encoder));
		return;
	}
	encoder->atoms = encoder->atoms << 1 | !taken;
	if (++encoder->atom_count == 5)
		gen_armv7_flush(encoder);
}

/* In cycle-accurate trace, these packets also give each instruction a cycle. */
static void put_etm3_atom(struct gen_armv7_encoder *encoder, bool passes)
{
	enum { ONE_FAILS = 0x40, TWO = 0x02, SECOND_FAILS = 0x04 };
	bool counts_cycles = encoder->common->options.cycle_counts;

	if (passes) {
		if (++encoder->atom_count == (counts_cycles ? 7U : 15U))
			gen_armv7_flush(encoder);
		return;
	}
	if (encoder->atom_count == 1 && !counts_cycles && varies(encoder, 2))
		put(encoder, ATOMS | TWO | SECOND_FAILS, 1);
	else
		put(encoder, ATOMS | ONE_FAILS | encoder->atom_count << 2, 1);
	encoder->atom_count = 0;
}

/*
 * Gives the plain instructions their atoms, after the cycles that they and `more` others stalled.
 */
static void put_etm3_plain(struct gen_armv7_encoder *encoder, unsigned more)
{
	enum { WAITS = 0x20, MOST_WAITS = 8 };
	uint64_t cycles = encoder->common->cycles ? take_cycles(encoder) : 0;

	while (encoder->common->options.cycle_counts && cycles > encoder->plain + more) {
		uint64_t waits = cycles - encoder->plain - more;

		waits = waits < MOST_WAITS ? waits : MOST_WAITS;
		gen_armv7_flush(encoder);
		put(encoder, ATOMS | WAITS | (waits - 1) << 2, 1);
		cycles -= waits;
	}
	for (; encoder->plain; encoder->plain--)
		put_etm3_atom(encoder, !varies(encoder, 5));
}

/* Only the low bytes that have changed are sent. The ninth, if any, has eight bits. */
static void put_timestamp(struct gen_armv7_encoder *encoder, bool is_whole)
{
	if (!encoder->common->options.timestamps)
		return;

	uint64_t now = *encoder->common->clock;
	uint64_t change = is_whole ? UINT64_MAX : now ^ encoder->timestamp;
	unsigned shift = 0;

	gen_armv7_flush(encoder);
	put(encoder, TIMESTAMP, 1);
	for (; shift < 56 && change >> (shift + 7); shift += 7)
		put(encoder, now >> shift | CONTINUES, 1);
	put(encoder, now >> shift & (shift < 56 ? 0x7f : 0xff), 1);
	put_ptm_cycles(encoder, 0, 0);
	encoder->timestamp = now;
}

static bool sync_is_due(const struct gen_armv7_encoder *encoder)
{
	unsigned period = encoder->common->options.sync_period;

	return !encoder->synced || (period && encoder->bytes_since_sync >= period);
}

void gen_armv7_start(struct gen_armv7_encoder *encoder, const struct gen_place *place,
		     bool is_periodic)
{
	enum { PERIODIC, TRACE_ON, OVERFLOW, REASON_SHIFT = 5, NONSECURE = 0x09 };
	unsigned reason = is_periodic ? PERIODIC : encoder->overflowed ? OVERFLOW : TRACE_ON;
	uint64_t address = place->address | (place->isa == GEN_T32);
	size_t id_size = encoder->common->options.thread_id == GEN_TID_NOT_TRACED ? 0 : 4;
	bool aligns = is_periodic || sync_is_due(encoder);

	if (place->isa == GEN_A64)
		gen_die("an Armv7 core cannot run A64");
	gen_armv7_flush(encoder);
	if (aligns) {
		encoder->bytes_since_sync = 0;
		put(encoder, UINT64_C(0x80) << 40, 6);
	}
	put(encoder, I_SYNC, 1);
	if (encoder->protocol == GEN_PTM)
		put(encoder, address, 4);
	else
		put(encoder, place->tid << ASID_BITS, id_size);
	put(encoder, reason << REASON_SHIFT | NONSECURE, 1);
	if (!is_periodic)
		put_ptm_cycles(encoder, 0, take_cycles(encoder) & 0xffffff);
	if (encoder->protocol == GEN_PTM)
		put(encoder, place->tid << ASID_BITS, id_size);
	else
		put(encoder, address, 4);
	put_timestamp(encoder, aligns);
	encoder->synced = true;
	encoder->overflowed = false;
	encoder->plain = encoder->return_count = 0;
	encoder->given = *place;
}

/* In as few bytes as the last address allows. `info` is an exception's byte, or 0. */
static void put_address(struct gen_armv7_encoder *encoder, const struct gen_place *place,
			unsigned info)
{
	enum { A32 = 0x08, THUMB = 0x10, HAS_INFO = 0x40, FULL = 5 };
	bool has_flag = encoder->protocol == GEN_PTM || encoder->common->options.variety % 2;
	unsigned shift = place->isa == GEN_T32 ? 1 : 2;
	uint64_t bits = place->address >> shift, change = bits ^ encoder->given.address >> shift;
	unsigned size = place->isa != encoder->given.isa ? FULL : !info ? 1 : has_flag ? 2 : FULL;

	while (size < FULL && change >> (7 * size - 1 - (has_flag && size > 1)))
		size++;
	gen_armv7_flush(encoder);
	put(encoder, (bits & 0x3f) << 1 | 1 | (size > 1 ? CONTINUES : 0), 1);
	bits >>= 6;
	for (unsigned i = 2; i < size; i++, bits >>= 7)
		put(encoder, bits | CONTINUES, 1);
	if (size == FULL)
		put(encoder, bits | (place->isa == GEN_T32 ? THUMB : A32) | (info ? HAS_INFO : 0),
		    1);
	else if (size > 1)
		put(encoder, (bits & (has_flag ? 0x3f : 0x7f)) | (info ? HAS_INFO : 0), 1);
	if (info)
		put(encoder, info, 1);
	encoder->given = *place;
}

/* The original form, which leads to A32 code, and tells only interrupts from other exceptions. */
static void put_old_exception(struct gen_armv7_encoder *encoder, const struct gen_place *handler,
			      bool is_irq, bool cancels)
{
	enum { IRQ = 1 << 3, CANCELS = 0x40 };
	uint64_t bits = handler->address >> 2;

	gen_armv7_flush(encoder);
	put(encoder, (bits & 0x3f) << 1 | 1 | CONTINUES, 1);
	for (unsigned shift = 6; shift < 27; shift += 7)
		put(encoder, bits >> shift | CONTINUES, 1);
	put(encoder, bits >> 27 | CONTINUES | (is_irq ? IRQ : 0) | (cancels ? CANCELS : 0), 1);
	encoder->given = *handler;
}

void gen_armv7_plain(struct gen_armv7_encoder *encoder, unsigned count,
		     const struct gen_place *last)
{
	encoder->plain += count;
	encoder->last_plain = *last;
}

/* Whether a PTM's return stack predicts a taken branch. A call is pushed afterwards. */
static bool use_return_stack(struct gen_armv7_encoder *encoder, enum gen_kind kind,
			     const struct gen_place *after, const struct gen_place *next)
{
	const struct gen_trace_options *options = &encoder->common->options;
	struct gen_place *returns = encoder->returns;

	if (encoder->protocol != GEN_PTM || !options->return_stack || options->branch_broadcast)
		return false;

	bool pops = kind >= GEN_INDIRECT_JUMP && kind <= GEN_RETURN && encoder->return_count &&
		    returns[encoder->return_count - 1].address == next->address &&
		    returns[encoder->return_count - 1].isa == next->isa;

	encoder->return_count -= pops;
	if (kind != GEN_CALL && kind != GEN_INDIRECT_CALL)
		return pops;
	if (encoder->return_count == GEN_RETURN_STACK_DEPTH)
		memmove(returns, returns + 1, --encoder->return_count * sizeof(*returns));
	returns[encoder->return_count++] = *after;
	return pops;
}

static void put_etm3_block(struct gen_armv7_encoder *encoder, bool taken)
{
	if (encoder->plain && sync_is_due(encoder) && varies(encoder, 2)) {
		encoder->plain--;
		put_etm3_plain(encoder, 2);
		gen_armv7_start(encoder, &encoder->last_plain, true);
		encoder->plain = 1;
	}
	put_etm3_plain(encoder, 1);
	put_etm3_atom(encoder, taken);
}

void gen_armv7_waypoint(struct gen_armv7_encoder *encoder, enum gen_kind kind, bool taken,
			const struct gen_place *after, const struct gen_place *next)
{
	bool is_indirect = kind >= GEN_INDIRECT_JUMP && kind <= GEN_EXCEPTION_RETURN;
	bool has_address = taken && kind != GEN_BARRIER &&
			   !use_return_stack(encoder, kind, after, next) &&
			   (is_indirect || encoder->common->options.branch_broadcast ||
			    (encoder->protocol == GEN_ETM3 && next->isa != after->isa));

	/* In PTM an address stands for a taken atom as well. */
	if (encoder->protocol == GEN_ETM3)
		put_etm3_block(encoder, taken);
	else if (!has_address)
		put_ptm_atom(encoder, taken);
	if (has_address) {
		put_address(encoder, next, 0);
		put_ptm_cycles(encoder, 0, take_cycles(encoder));
	}
	encoder->plain = 0;
	if (taken && kind == GEN_EXCEPTION_RETURN)
		put(encoder, EXCEPTION_EXIT, 1);
	if (sync_is_due(encoder))
		gen_armv7_start(encoder, next, true);
	else if (taken && (kind == GEN_EXCEPTION_RETURN || kind == GEN_BARRIER))
		put_timestamp(encoder, false);
}

void gen_armv7_exception(struct gen_armv7_encoder *encoder, enum gen_exception type,
			 const struct gen_place *handler)
{
	enum { UNDEFINED = 9, SVC = 10 }; /* the other numbers are as in ETMv4 */
	enum { NONSECURE = 0x01, CANCELS = 0x20 };
	const struct gen_place vectors = { .address = 0xffff0000, .isa = GEN_A32 };
	unsigned number = type == GEN_EXCEPTION_CALL   ? SVC
			  : type == GEN_EXCEPTION_TRAP ? UNDEFINED
						       : type;
	/* The instruction at fault has begun, and so may one that is interrupted. */
	bool cancels = encoder->protocol == GEN_ETM3 &&
		       (type == GEN_EXCEPTION_DATA_FAULT || type == GEN_EXCEPTION_TRAP ||
			(type == GEN_EXCEPTION_IRQ && varies(encoder, 2)));

	if (encoder->protocol == GEN_ETM3) {
		put_etm3_plain(encoder, cancels);
		if (cancels)
			put_etm3_atom(encoder, true);
	} else if (encoder->plain) {
		gen_armv7_flush(encoder);
		put(encoder, WAYPOINT_UPDATE, 1);
		put_address(encoder, &encoder->last_plain, 0);
	}
	if (encoder->has_old_exceptions)
		put_old_exception(encoder, &vectors, type == GEN_EXCEPTION_IRQ, cancels);
	else
		put_address(encoder, handler ? handler : &vectors,
			    number << 1 | NONSECURE | (cancels ? CANCELS : 0));
	put_ptm_cycles(encoder, 0, take_cycles(encoder) - !encoder->common->cycles);
	put_timestamp(encoder, false);
	encoder->plain = 0;
}
