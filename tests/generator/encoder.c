#include "tests/generator/encoder.h"

#include <string.h>

enum header {
	EXTENSION = 0x00,
	TRACE_INFO = 0x01,
	TIMESTAMP = 0x02,
	TRACE_ON = 0x04,
	EXCEPTION = 0x06,
	EXCEPTION_RETURN = 0x07,
	CYCLE_COUNT_2 = 0x0c,
	CYCLE_COUNT_1 = 0x0e,
	CYCLE_COUNT_3 = 0x10,
	COMMIT = 0x2d,
	CANCEL = 0x2e,
	EVENT = 0x70,
	CONTEXT = 0x81,
	ADDRESS_32_WITH_CONTEXT = 0x82, /* each address header is followed by its T32 form */
	ADDRESS_64_WITH_CONTEXT = 0x85,
	ADDRESS_MATCH = 0x90,
	ADDRESS_SHORT = 0x95,
	ADDRESS_32 = 0x9a,
	ADDRESS_64 = 0x9d,
	ATOM_RUN = 0xc0,
	ATOM_SINGLE = 0xf6,
};

#define LONGEST_ATOM_RUN 24
#define CYCLE_THRESHOLD 256
#define ATOM_PACKETS_PER_TIMESTAMP 32
#define ATOM_PACKETS_PER_CYCLE_COUNT 5

struct gen_registers gen_registers_for(const struct gen_trace_options *options)
{
	static const uint32_t thread_bits[] = { [GEN_TID_IN_CONTEXT_ID] = 1 << 6,
						[GEN_TID_IN_VMID] = 1 << 7 | 1 << 15,
						[GEN_TID_NOT_TRACED] = 0 };
	struct gen_registers registers = {
		.configr = 1 | thread_bits[options->thread_id] |
			   (options->branch_broadcast ? 1U << 3 : 0) |
			   (options->cycle_counts ? 1U << 4 : 0) |
			   (options->timestamps ? 1U << 11 : 0) |
			   (options->return_stack ? 1U << 12 : 0),
		.idr0 = 0x28000ea1,
		.idr1 = 0x4100f403,
		.idr2 = 0x00000488,
		.idr8 = options->speculation ? 32 : 0,
		.authstatus = 0xcc,
	};

	if (options->ete) {
		registers.idr1 = 0x4100fff0;
		registers.idr2 = 0xc0001088;
		registers.devarch = 0x47705a13;
	} else if (options->thread_id == GEN_TID_IN_VMID) {
		/* ETMv4.2, as on a Neoverse N1: a VMID of 32 bits. */
		registers.idr1 = 0x4100f424;
		registers.idr2 = 0x20001088;
	}
	return registers;
}

static void put(struct gen_encoder *encoder, uint64_t value, size_t width)
{
	gen_put_number(&encoder->out, value, width);
	encoder->bytes_since_sync += width;
}

/* Seven bits a byte, the top bit saying that more follow. */
static void put_continued(struct gen_encoder *encoder, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		put(encoder, value | 0x80, 1);
	put(encoder, value, 1);
}

/* True one time in `odds` if the options ask for variety. */
static bool vary(struct gen_encoder *encoder, unsigned odds)
{
	if (!encoder->options.variety)
		return false;
	if (!encoder->random.state)
		encoder->random.state = encoder->options.variety;
	return !gen_random_below(&encoder->random, odds);
}

static void put_cycle_count(struct gen_encoder *encoder)
{
	uint64_t cycles = gen_hash(&encoder->atom_packets, sizeof(encoder->atom_packets));

	switch (encoder->atom_packets / ATOM_PACKETS_PER_CYCLE_COUNT % 4) {
	case 0:
		put(encoder, CYCLE_COUNT_3 | (cycles & 3), 1);
		break;
	case 1:
		put(encoder, CYCLE_COUNT_2 | (cycles & 15) << 8, 2);
		break;
	case 2:
		put(encoder, CYCLE_COUNT_1, 1);
		put_continued(encoder, (cycles & 0xfffff) >> (cycles >> 60));
		break;
	default:
		put(encoder, CYCLE_COUNT_1 | 1, 1); /* the count is unknown */
	}
}

static void commit(struct gen_encoder *encoder, unsigned elements)
{
	if (!encoder->options.speculation)
		return;
	put(encoder, COMMIT | elements << 8, 2);
	if (encoder->atom_packets % 3 == 0) {
		put(encoder, ATOM_SINGLE, 1);
		put(encoder, CANCEL | 1 << 8, 2);
	}
}

/* Writes the packet that holds the most of the oldest `limit` atoms, and returns how many. */
static unsigned put_atom_packet(struct gen_encoder *encoder, unsigned limit)
{
	static const struct {
		uint8_t header, count, atoms;
	} patterns[] = {
		{ 0xf5, 5, 0x1e }, { 0xd5, 5, 0x00 }, { 0xd6, 5, 0x0a }, { 0xd7, 5, 0x15 },
		{ 0xdc, 4, 0x0e }, { 0xdd, 4, 0x00 }, { 0xde, 4, 0x0a }, { 0xdf, 4, 0x05 },
	};
	static const uint8_t literal_headers[] = { 0, ATOM_SINGLE, 0xd8, 0xf8 };
	uint64_t atoms = encoder->atoms;
	unsigned count = (unsigned)__builtin_ctzll(~atoms) + 1;

	count = count < limit ? count : limit;
	if (count >= 4) {
		put(encoder, ATOM_RUN | (atoms >> (count - 1) & 1 ? 0 : 0x20) | (count - 4), 1);
		return count;
	}
	for (size_t i = 0; i < GEN_LENGTH(patterns); i++) {
		count = patterns[i].count;
		if (count <= limit && (atoms & ((1U << count) - 1)) == patterns[i].atoms) {
			put(encoder, patterns[i].header, 1);
			return count;
		}
	}
	count = limit < 3 ? limit : 3;
	put(encoder, literal_headers[count] | (atoms & ((1U << count) - 1)), 1);
	return count;
}

static void put_oldest_atoms(struct gen_encoder *encoder)
{
	unsigned limit = encoder->atom_count;

	if (vary(encoder, 4))
		limit = 1 + gen_random_below(&encoder->random, limit);

	unsigned count = put_atom_packet(encoder, limit);

	encoder->atoms >>= count;
	encoder->atom_count -= count;
	encoder->atom_packets++;
	commit(encoder, count);
	if (encoder->options.cycle_counts &&
	    encoder->atom_packets % ATOM_PACKETS_PER_CYCLE_COUNT == 0)
		put_cycle_count(encoder);
	if (vary(encoder, 200))
		put(encoder, EVENT | 1, 1);
}

static void flush_atoms(struct gen_encoder *encoder)
{
	while (encoder->atom_count)
		put_oldest_atoms(encoder);
}

static bool same_address(const struct gen_place *a, const struct gen_place *b)
{
	return a->address == b->address && (a->isa == GEN_T32) == (b->isa == GEN_T32);
}

static bool same_context(const struct gen_place *a, const struct gen_place *b)
{
	return a->exception_level == b->exception_level && a->tid == b->tid &&
	       (a->isa == GEN_A64) == (b->isa == GEN_A64);
}

/* As on real cores, the thread ID is left out while it stays the same. */
static void put_context_fields(struct gen_encoder *encoder, const struct gen_place *place)
{
	static const unsigned present[] = {
		[GEN_TID_IN_CONTEXT_ID] = 0x80, [GEN_TID_IN_VMID] = 0x40, [GEN_TID_NOT_TRACED] = 0
	};
	const unsigned non_secure = 0x20, aarch64 = place->isa == GEN_A64 ? 0x10 : 0;
	bool changed = !encoder->context_known || encoder->context.tid != place->tid;
	unsigned tid = changed || vary(encoder, 4) ? present[encoder->options.thread_id] : 0;

	put(encoder, place->exception_level | aarch64 | non_secure | tid, 1);
	if (tid)
		put(encoder, place->tid, 4);
	encoder->context = *place;
	encoder->context_known = true;
}

static void remember_address(struct gen_encoder *encoder, const struct gen_place *place)
{
	memmove(encoder->history + 1, encoder->history, 2 * sizeof(*place));
	encoder->history[0] = *place;
	if (encoder->history_count < GEN_LENGTH(encoder->history))
		encoder->history_count++;
}

/* The bits in which an address differs from the last one. */
static uint64_t address_change(const struct gen_encoder *encoder, const struct gen_place *place)
{
	return encoder->history_count ? place->address ^ encoder->history[0].address : UINT64_MAX;
}

static void put_long_address(struct gen_encoder *encoder, const struct gen_place *place,
			     enum header narrow_header, enum header wide_header)
{
	bool thumb = place->isa == GEN_T32;
	bool wide = address_change(encoder, place) >> 32 || vary(encoder, 4);

	put(encoder, (wide ? wide_header : narrow_header) + thumb, 1);
	put(encoder, place->address >> (thumb ? 1 : 2) & 0x7f, 1);
	put(encoder, thumb ? place->address >> 8 : place->address >> 9 & 0x7f, 1);
	put(encoder, place->address >> 16, wide ? 6 : 2);
}

static bool put_matched_address(struct gen_encoder *encoder, const struct gen_place *place)
{
	for (unsigned i = 0; i < encoder->history_count; i++) {
		if (same_address(&encoder->history[i], place) && !vary(encoder, 8)) {
			put(encoder, ADDRESS_MATCH + i, 1);
			return true;
		}
	}
	return false;
}

static bool put_short_address(struct gen_encoder *encoder, const struct gen_place *place)
{
	bool thumb = place->isa == GEN_T32;
	unsigned shift = thumb ? 1 : 2;
	uint64_t change = address_change(encoder, place) >> shift;
	bool second_byte = change >> 7 || vary(encoder, 8);

	if (change >> 15 || vary(encoder, 8))
		return false;
	put(encoder, ADDRESS_SHORT + thumb, 1);
	put(encoder, (place->address >> shift & 0x7f) | (second_byte ? 0x80 : 0), 1);
	if (second_byte)
		put(encoder, place->address >> (shift + 7), 1);
	return true;
}

static void put_address(struct gen_encoder *encoder, const struct gen_place *place)
{
	if (!put_matched_address(encoder, place) && !put_short_address(encoder, place))
		put_long_address(encoder, place, ADDRESS_32, ADDRESS_64);
	remember_address(encoder, place);
}

static void put_address_and_context(struct gen_encoder *encoder, const struct gen_place *place)
{
	if (vary(encoder, 3)) {
		put(encoder, CONTEXT, 1);
		put_context_fields(encoder, place);
		put_address(encoder, place);
		return;
	}
	put_long_address(encoder, place, ADDRESS_32_WITH_CONTEXT, ADDRESS_64_WITH_CONTEXT);
	put_context_fields(encoder, place);
	remember_address(encoder, place);
}

static void put_target(struct gen_encoder *encoder, const struct gen_place *place)
{
	if (same_context(&encoder->context, place))
		put_address(encoder, place);
	else
		put_address_and_context(encoder, place);
}

void gen_encode_flush(struct gen_encoder *encoder)
{
	flush_atoms(encoder);
	if (encoder->target_due)
		put_target(encoder, &encoder->target);
	encoder->target_due = false;
}

/* Only the low bytes that have changed are sent. The ninth, if any, has eight bits. */
void gen_encode_timestamp(struct gen_encoder *encoder)
{
	if (!encoder->options.timestamps || !encoder->synced)
		return;

	uint64_t now = *encoder->clock;
	uint64_t change = encoder->timestamp_known ? now ^ encoder->timestamp : UINT64_MAX;
	unsigned shift = 0;

	gen_encode_flush(encoder);
	put(encoder, TIMESTAMP | encoder->options.cycle_counts, 1);
	for (; shift < 56 && change >> (shift + 7); shift += 7)
		put(encoder, now >> shift | 0x80, 1);
	put(encoder, now >> shift & (shift < 56 ? 0x7f : 0xff), 1);
	if (encoder->options.cycle_counts)
		put_continued(encoder, now % 1000);
	encoder->timestamp = now;
	encoder->timestamp_known = true;
	encoder->atom_packets += ATOM_PACKETS_PER_TIMESTAMP;
	encoder->atom_packets -= encoder->atom_packets % ATOM_PACKETS_PER_TIMESTAMP;
}

static bool sync_is_due(const struct gen_encoder *encoder)
{
	return !encoder->synced || (encoder->options.sync_period &&
				    encoder->bytes_since_sync >= encoder->options.sync_period);
}

static void put_sync(struct gen_encoder *encoder)
{
	gen_encode_flush(encoder);
	encoder->bytes_since_sync = 0;
	put(encoder, EXTENSION, 8);
	put(encoder, 0x80000000, 4);
	put(encoder, TRACE_INFO, 1);
	if (encoder->options.cycle_counts) {
		put(encoder, 0x0109, 2); /* two sections: counting is on, and its threshold */
		put_continued(encoder, CYCLE_THRESHOLD);
	} else {
		put(encoder, 0x0001, 2);
	}
	encoder->synced = true;
	encoder->context_known = encoder->timestamp_known = false;
	encoder->history_count = encoder->return_count = 0;
}

void gen_encode_sync(struct gen_encoder *encoder, const struct gen_place *place)
{
	put_sync(encoder);
	put_address_and_context(encoder, place);
	gen_encode_timestamp(encoder);
}

void gen_encode_start(struct gen_encoder *encoder, const struct gen_place *place)
{
	gen_encode_flush(encoder);
	if (sync_is_due(encoder))
		put_sync(encoder);
	put(encoder, TRACE_ON, 1);
	encoder->return_count = 0;
	put_address_and_context(encoder, place);
	gen_encode_timestamp(encoder);
}

static bool pop_return(struct gen_encoder *encoder, const struct gen_place *target)
{
	if (!encoder->return_count || !same_context(&encoder->context, target) ||
	    !same_address(&encoder->returns[encoder->return_count - 1], target))
		return false;
	encoder->return_count--;
	return true;
}

static void push_return(struct gen_encoder *encoder, const struct gen_place *place)
{
	if (encoder->return_count == GEN_RETURN_STACK_DEPTH)
		memmove(encoder->returns, encoder->returns + 1,
			--encoder->return_count * sizeof(*place));
	encoder->returns[encoder->return_count++] = *place;
}

static bool needs_address(struct gen_encoder *encoder, enum gen_kind kind,
			  const struct gen_place *target)
{
	switch (kind) {
	case GEN_JUMP:
	case GEN_CONDITIONAL:
	case GEN_CALL:
		return encoder->options.branch_broadcast;
	case GEN_INDIRECT_JUMP:
	case GEN_INDIRECT_CALL:
	case GEN_RETURN:
		return !pop_return(encoder, target);
	default:
		return kind == GEN_EXCEPTION_RETURN;
	}
}

void gen_encode_waypoint(struct gen_encoder *encoder, enum gen_kind kind, bool taken,
			 const struct gen_place *after, const struct gen_place *next)
{
	const struct gen_trace_options *options = &encoder->options;
	unsigned period = encoder->atom_packets / ATOM_PACKETS_PER_TIMESTAMP;

	if (encoder->target_due)
		gen_encode_flush(encoder);
	encoder->atoms |= (uint64_t)taken << encoder->atom_count;
	if (++encoder->atom_count == LONGEST_ATOM_RUN)
		put_oldest_atoms(encoder);
	if (kind == GEN_EXCEPTION_RETURN && !options->ete) {
		flush_atoms(encoder);
		put(encoder, EXCEPTION_RETURN, 1);
	}
	encoder->target = *next;
	encoder->target_due = taken && needs_address(encoder, kind, next);
	if (options->return_stack && !options->branch_broadcast &&
	    (kind == GEN_CALL || kind == GEN_INDIRECT_CALL))
		push_return(encoder, after);

	if (sync_is_due(encoder))
		gen_encode_sync(encoder, next);
	else if (period != encoder->atom_packets / ATOM_PACKETS_PER_TIMESTAMP)
		gen_encode_timestamp(encoder);
}

void gen_encode_exception(struct gen_encoder *encoder, enum gen_exception type,
			  const struct gen_place *return_place, const struct gen_place *handler)
{
	bool merged = encoder->options.merge_exception_address && encoder->target_due &&
		      same_address(&encoder->target, return_place) &&
		      same_context(&encoder->context, return_place);

	encoder->target_due &= !merged;
	gen_encode_flush(encoder);
	put(encoder, EXCEPTION, 1);
	put(encoder, type << 1 | (merged ? 0x40 : 0x01), 1);
	put_address(encoder, return_place);
	commit(encoder, 1);
	if (handler)
		put_target(encoder, handler);
	gen_encode_timestamp(encoder);
}

void gen_encode_context(struct gen_encoder *encoder, const struct gen_place *place)
{
	gen_encode_flush(encoder);
	put(encoder, CONTEXT, 1);
	put_context_fields(encoder, place);
	gen_encode_timestamp(encoder);
}

void gen_encode_overflow(struct gen_encoder *encoder)
{
	gen_encode_disable(encoder);
	put(encoder, EXTENSION | 0x05 << 8, 2);
}

void gen_encode_raw(struct gen_encoder *encoder, const void *bytes, size_t size)
{
	gen_encode_flush(encoder);
	gen_put(&encoder->out, bytes, size);
}

void gen_encode_disable(struct gen_encoder *encoder)
{
	gen_encode_flush(encoder);
	encoder->synced = false;
}
